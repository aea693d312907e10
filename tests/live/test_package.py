"""The Debian package, unpacked outside the checkout."""

import re
import subprocess

import pytest
from harness.paths import BUILD, ROOT, WHYLAG

COMMANDS = ["report", "top", "serve", "compare", "demo", "doctor"]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    (package,) = directory.glob("whylag_*.deb")
    assert "libbpf1" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, directory / "root")
    return directory / "root"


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


def test_the_unit_is_sound_and_hardened(root):
    unit = root / "whylag.service"
    unit.write_text((root / "lib/systemd/system/whylag.service").read_text().replace("=whylag ", f"={WHYLAG} "))
    assert output_of("systemd-analyze", "verify", "--man=no", unit, stderr=subprocess.STDOUT) == ""
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=45", unit)
