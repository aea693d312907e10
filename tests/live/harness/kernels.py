"""Other kernels than this one: a stricter one that is played, and Debian's own in guests with no network."""

import os
import re
import shutil
import subprocess

from .outcome import seconds_of
from .paths import BUILD, TOOLS, WHYLAG
from .processes import running

# With a thread for each CPU, QEMU may run a stale copy of code that the kernel is patching, and the guest panics.
X86 = ["qemu-system-x86_64", "-accel", "tcg,thread=single"]

# The demo brings a broker, a producer, a pricing service and a consumer with three faults.
DEMO_ON_A_WHOLE_HOST = """
WHYLAG_BPF_LOG=1 whylag doctor > doctor 2>&1
httpd -p 127.0.0.1:80 -h /results
while sleep 0.3; do wget -q -O /dev/null http://127.0.0.1/doctor; done &
whylag report --duration 9m --format json > host 2> host.log &
probe=$!
until grep -q watching host.log || ! kill -0 $probe; do sleep 0.2; done
whylag demo --format json > demo 2> demo.log
kill -TERM $probe; wait $probe
"""

# kcat is plain C, so it gets return probes. Its first process is librdkafka's mock broker.
RECORDS = 50
THREE_GROUPS_ON_ONE_LIBRARY = f"""
sleep 600 | kcat -b 127.0.0.1:1 -X test.mock.num.brokers=1 -P -t orders > mock 2>&1 &
until broker=$(grep -o -m 1 '127.0.0.1:[0-9]*$' mock); do sleep 0.2; done
echo first | kcat -b $broker -P -t orders -p 0
for group in one two three; do
  kcat -b $broker -G $group -o beginning -u orders > $group 2> /dev/null &
  scope="$scope --pid $!"
done
has_all() {{ [ $(cat one two three | wc -l) -ge $(($1 * 3)) ]; }}
until has_all 1; do sleep 0.2; done
whylag report $scope --duration 9m --format json > report 2> report.log &
probe=$!
until grep -q watching report.log || ! kill -0 $probe; do sleep 0.2; done
sleep 2
seq {RECORDS} | kcat -b $broker -P -t orders -p 0
until has_all {RECORDS + 1}; do sleep 0.2; done
sleep 2
kill -TERM $probe; wait $probe
"""


def refusing(programs):
    """An environment in which the BPF programs whose names begin so are refused."""
    preload = {
        "LD_PRELOAD": BUILD / "tests" / "libstrict_kernel.so",
    }
    return os.environ | preload | {"REFUSED_PROGRAMS": programs}


def with_libraries(**programs):
    """Where each file goes in a guest or a container."""
    listed = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True).stdout
    libraries = {path[1:]: path for path in re.findall(r"(/\S+) \(0x", listed)}
    return libraries | {f"bin/{name}": path for name, path in programs.items()}


def copy_files(files, root):
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)


def boot_x86(directory, version, script, meanwhile=None, **programs):
    files = with_libraries(whylag=WHYLAG, busybox=shutil.which("busybox"), **programs)
    return boot(directory, X86, TOOLS / "kernels" / version, files, script, meanwhile)


def boot(directory, machine, kernel, files, script, meanwhile=None):
    """Runs the script as init, and returns the files that it leaves in /results. `meanwhile` is given QEMU."""
    root = directory / "root"
    copy_files(files, root)
    (root / "init").write_text(f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /var/tmp /results
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
ip link set lo up
until [ -e /dev/nvme0n1 ]; do sleep 0.1; done; mount -t ext4 /dev/nvme0n1 /var/tmp
cd /results
{script}
dmesg -n 1
for name in *; do echo "<$name>"; cat $name; echo "</$name>"; done
stty sane
poweroff -f
""")
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet --create --format=newc > ../initramfs", shell=True, cwd=root, check=True)
    subprocess.run(["mkfs.ext4", "-q", directory / "disk", "256M"], check=True)
    command = [*machine, "-nic", "none", "-m", "1536", "-smp", "2", "-no-reboot", "-display", "none"]
    command += ["-serial", f"file:{directory}/console", "-append", "console=ttyS0 console=ttyAMA0 quiet panic=-1"]
    command += ["-drive", f"file={directory}/disk,format=raw,if=none,id=disk", "-device", "nvme,drive=disk,serial=1"]
    command += ["-kernel", kernel, "-initrd", directory / "initramfs"]
    (directory / "console").touch()
    try:
        with running(command) as qemu:
            if meanwhile:
                meanwhile(qemu)
            assert qemu.wait(timeout=600) == 0
    finally:
        console = (directory / "console").read_text()
        print(console)
    return dict(re.findall(r"<(\S+)>\n(.*?)</\1>", console, re.DOTALL))


def check_slow_records(report):
    """Returns the demo's consumer."""
    consumer = max(report["consumers"], key=lambda each: each["records"] or 0)
    assert {each["group"] for each in report["consumers"]} == {"billing"}
    stalls = [work for work in consumer["slow_work"] if seconds_of(work["causes"], "call") > 1.9]
    assert [(work["precision"], len(work["trace_ids"])) for work in stalls] == [("record", 1)] * 2
    (file,) = {each["target"] for each in consumer["handler_time"] if each["cause"] == "parse"}
    assert file.endswith("/rates.json")
    # It loads the file for 800 ms, of which a busy disk or CPU may take most.
    (loading,) = (work["causes"] for work in consumer["slow_work"] if seconds_of(work["causes"], "parse", file) > 0)
    parse, disk = (seconds_of(loading, cause, file) for cause in ("parse", "disk"))
    assert parse > min(0.1, seconds_of(loading, "cpu")) and disk > 0
    assert report["probe"]["decode_errors"] == 0
    return consumer


def check_demo(report):
    consumer = check_slow_records(report)
    assert "other_member" in [each["trigger"] for each in consumer["rebalances"]]
    return consumer
