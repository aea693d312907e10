"""From a clone of the last commit to a demo, on Debian 12 and in a bare Debian 13."""

import json
import shutil
import subprocess

import pytest
from harness import archives
from harness.kernels import check_demo
from harness.paths import ROOT, TOOLS
from test_lookups import java_properties, no_longer_fetching

DEMO = ["demo", "--format", "json"]


def bare(release, directory):
    subprocess.run(["cp", "--archive", TOOLS / release, directory / release], check=True)
    return directory / release


def output_in(root, *command):
    return subprocess.check_output(archives.in_root(root, *command), text=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The clone is gone afterwards."""
    directory = tmp_path_factory.mktemp("built")
    script = f"""git clone --quiet file://{ROOT} clone
        clone/scripts/package.sh
        cmake --install clone/build --prefix usr
        mv clone/build/whylag_*.deb whylag.deb
        mv clone/build/whylag-*.rpm whylag.rpm"""
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True)
    shutil.rmtree(directory / "clone")
    return directory


@pytest.fixture(scope="module")
def debian_13(tmp_path_factory):
    root = bare("trixie", tmp_path_factory.mktemp("debian-13"))
    subprocess.run(["git", "clone", "--quiet", f"file://{ROOT}", root / "clone"], check=True)
    return root


def test_cmake_installs_a_demo_that_runs(built):
    assert (built / "usr/share/man/man1/whylag.1.gz").exists()
    assert (built / "usr/bin/kubectl-whylag").exists()
    check_demo(json.loads(subprocess.check_output([built / "usr/bin/whylag", *DEMO], cwd="/")))


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_the_deb_installs_with_nothing_else_and_its_demo_runs(built, release, tmp_path):
    root = bare(release, tmp_path)
    shutil.copy(built / "whylag.deb", root)
    output_in(root, "dpkg", "--install", "/whylag.deb")
    check_demo(json.loads(output_in(root, "whylag", *DEMO)))
    output_in(root, "dpkg", "--purge", "whylag")
    assert list(root.glob("usr/*/*whylag")) == []


def test_the_rpm_installs_and_its_demo_runs(built, tmp_path):
    """Debian's shell is in no database of rpm's, so that one need is not checked."""
    root = bare("bookworm", tmp_path)
    rpm = ["rpm", "--root", root, "--dbpath", "/var/lib/rpm"]
    subprocess.run([*rpm, "--install", "--nodeps", built / "whylag.rpm"], check=True)
    check_demo(json.loads(output_in(root, "whylag", *DEMO)))
    subprocess.run([*rpm, "--erase", "whylag"], check=True)
    assert list(root.glob("usr/*/*whylag")) == []


def test_the_demo_script_on_debian_13(debian_13):
    check_demo(json.loads(output_in(debian_13, "/clone/scripts/demo.sh", *DEMO[1:])))


def test_an_archive_from_debian_13_runs_here_and_logs_in_with_scram(debian_13, stage):
    output_in(debian_13, "/clone/scripts/package.sh")
    program = archives.unpack(debian_13 / "clone" / "build", stage.directory) / "bin" / "whylag"
    stage.begin(no_longer_fetching([]))
    command = [program, "report", "--pid", str(stage.consumer.pid), "--duration", "4s", "--format", "json"]
    outcome = stage.outcome(
        json.loads(subprocess.check_output([*command, *java_properties(stage, "scram.ScramLoginModule", "PKCS12")]))
    )
    assert "lookup_failed" not in outcome.notes
    assert outcome.consumer["partitions"][0]["end"] == 1500
