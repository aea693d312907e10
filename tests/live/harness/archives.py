"""The archive and the packages, as scripts/package.sh makes them."""

import subprocess

from .paths import BUILD, ROOT


def bundle(directory):
    subprocess.run([ROOT / "scripts" / "bundle.sh", BUILD, directory], check=True)
    return directory


def unpack(directory, into):
    """Returns the archive's one folder."""
    (archive,) = directory.glob("whylag-*-linux-*.tar.gz")
    into.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "--extract", "--file", archive, "-C", into], check=True)
    return into / archive.name.removesuffix(".tar.gz")


def in_root(root, *command):
    """The command, in a root that is given only /proc, /sys and /dev. The mounts end with it."""
    mounts = 'for name in proc sys dev; do mkdir -p "$0/$name" && mount --rbind /$name "$0/$name"; done'
    return ["unshare", "--mount", "sh", "-ec", f'{mounts}; exec chroot "$0" "$@"', root, *command]
