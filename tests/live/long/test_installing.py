"""From a clone of the last commit to a demo, with the clone gone."""

import json
import shutil
import subprocess

import pytest
from harness.kernels import check_demo
from harness.paths import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    script = f"""git clone --quiet file://{ROOT} clone
        clone/scripts/package.sh
        cmake --install clone/build --prefix cmake/usr
        dpkg-deb --extract clone/build/whylag_*.deb deb"""
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True)
    shutil.rmtree(directory / "clone")
    return directory


@pytest.mark.parametrize("way", ["cmake", "deb"])
def test_the_demo_runs(installed, way):
    assert (installed / way / "usr/share/man/man1/whylag.1.gz").exists()
    output = subprocess.check_output([installed / way / "usr/bin/whylag", "demo", "--format", "json"], cwd="/")
    check_demo(json.loads(output))
