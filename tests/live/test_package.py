"""The archive and the packages, unpacked outside the checkout."""

import json
import re
import subprocess

import pytest
from harness import archives
from harness.kernels import check_demo
from harness.paths import ROOT, WHYLAG

COMMANDS = ["report", "top", "serve", "fleet", "compare", "demo", "doctor"]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return archives.bundle(tmp_path_factory.mktemp("packages"))


@pytest.fixture(scope="module")
def root(packages):
    (package,) = packages.glob("whylag_*.deb")
    assert output_of("dpkg-deb", "--field", package, "Depends").strip() == ""
    output_of("dpkg-deb", "--extract", package, packages / "root")
    return packages / "root"


def test_the_archive_runs_in_a_root_that_holds_nothing_else(packages, tmp_path):
    """Nor does it go by the kernel's version, which is here said to be 2.6."""
    programs = f"/any where:/{archives.unpack(packages, tmp_path / 'any where:').name}/bin"
    doctor = output_of("setarch", "--uname-2.6", *archives.in_root(tmp_path, f"{programs}/whylag", "doctor"))
    assert "Linux 2.6" in doctor and "whylag can run here" in doctor and "refused" not in doctor
    assert "--nodes" in output_of(*archives.in_root(tmp_path, f"{programs}/kubectl-whylag", "--help"))


@pytest.mark.thorough
def test_the_archives_demo(packages, tmp_path):
    folder = archives.unpack(packages, tmp_path)
    check_demo(
        json.loads(output_of(*archives.in_root(tmp_path, f"/{folder.name}/bin/whylag", "demo", "--format", "json")))
    )


def test_each_bundled_library_has_its_licence(root):
    libraries = [f"*-linux-gnu/{each.name}" for each in (root / "usr/lib/whylag").glob("*.so*")]
    for line in output_of("dpkg-query", "--search", *libraries).splitlines():
        assert (root / "usr/share/doc/whylag/licences" / line.split(":")[0]).stat().st_size > 100


def test_the_rpm_has_the_files_of_the_deb(packages, root):
    (package,) = packages.glob("whylag-*.rpm")
    listed = {root / line[1:] for line in output_of("rpm", "--query", "--list", package).splitlines()}
    assert {each for each in listed if not each.is_dir()} == {each for each in root.rglob("*") if not each.is_dir()}
    assert "lib" not in output_of("rpm", "--query", "--requires", package).replace("rpmlib", "")


def test_the_installed_docs_links_hold(root):
    """Those into the source apart."""
    pages = (root / "usr/share/doc/whylag").rglob("*.md")
    link = re.compile(r"\]\((?!https:|\.\./tests|\.\./userspace)([^#)]+)")
    targets = {page.parent / target for page in pages for target in link.findall(page.read_text())}
    assert len(targets) > 20
    assert [target for target in targets if not target.exists()] == []


def test_the_manuals_name_every_flag(root):
    flags = {flag for each in COMMANDS for flag in re.findall(r"--[a-z-]+", output_of(WHYLAG, each, "--help"))}
    page = output_of("man", "--warnings", "--no-hyphenation", "-l", root / "usr/share/man/man1/whylag.1.gz")
    docs = "".join(each.read_text() for each in (ROOT / "docs").glob("*.md"))
    assert [flag for flag in flags - {"--help"} if flag not in page or flag not in docs] == []


@pytest.mark.parametrize(
    ("typed", "offered"), [("se", "serve"), ("serve --ret", "--retention"), ("report --format h", "html")]
)
def test_completions(root, typed, offered):
    program = root / "usr/bin/whylag"
    bash = f"""source {root}/usr/share/bash-completion/completions/whylag
        COMP_WORDS=({program} {typed}); COMP_CWORD={len(typed.split())}; _whylag {program}; echo "${{COMPREPLY[@]}}" """
    assert output_of("bash", "-c", bash).split() == [offered]
    zsh = f"""compadd() {{ print -- $@ }}; words=({program} {typed}); CURRENT=$#words; PREFIX=$words[-1]
        source {root}/usr/share/zsh/vendor-completions/_whylag"""
    assert offered in output_of("zsh", "-c", zsh).split()


def test_the_unit_is_sound_and_hardened(root, tmp_path):
    unit = tmp_path / "whylag.service"
    unit.write_text((root / "usr/lib/systemd/system/whylag.service").read_text().replace("=whylag ", f"={WHYLAG} "))
    assert output_of("systemd-analyze", "verify", "--man=no", unit, stderr=subprocess.STDOUT) == ""
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=45", unit)
