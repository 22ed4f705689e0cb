"""Boots Linux under QEMU's software emulation, with no network, and runs SCRIPT there as root with busybox's sh.

perf is on the script's PATH, and so is what `build` made. The script gets this command's standard streams, and its
exit status is this command's; 125 means that the guest gave none. Run `setup` and `build` first.
"""

import argparse
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import VERSIONS, Machine, MachineError, load

HERE = Path(__file__).resolve().parent
BUILT = HERE.parent.parent / "target" / "guest"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("LSPMU_GUEST_CACHE") or USER_CACHE / "lspmu-guest")  # as in common.sh
NO_STATUS = 125
DEVICE_MEMORY = 0x2000_0000  # as in x86-64/uncore.h
# What QEMU calls each architecture, and its console.
OTHER_TARGETS = {"ppc64el": ("ppc64", "hvc0"), "riscv64": ("riscv64", "ttyS0"), "s390x": ("s390x", "ttysclp0")}

# Address randomisation and page-table isolation defeat the caches that make emulation bearable.
KERNEL_OPTIONS = "panic=-1 nokaslr norandmaps mitigations=off cryptomgr.notests"


def arm64_emulator(machine: Machine) -> list[str]:
    return [
        *("qemu-system-aarch64", "-machine", "virt,gic-version=3", "-cpu", ",".join(machine.values("cpu"))),
        *("-icount", "shift=0,sleep=off"),  # without it the PMU has no instructions event
        *("-append", f"console=ttyAMA0 {KERNEL_OPTIONS}"),
    ]


def unpacked_qemu(machine: Machine, target: str) -> list[str]:
    """This QEMU is for a newer Debian, so it runs on its own libraries."""
    usr = CACHE / machine.architecture / "packages" / "usr"
    libraries = usr / "lib" / "x86_64-linux-gnu"
    return [
        *("env", f"QEMU_MODULE_DIR={libraries}/qemu", f"{libraries}/ld-linux-x86-64.so.2"),
        *("--library-path", str(libraries), f"{usr}/bin/qemu-system-{target}"),
        *("-L", f"{usr}/share/qemu", "-L", f"{usr}/share/seabios"),
    ]


def other_emulator(machine: Machine) -> list[str]:
    target, console = OTHER_TARGETS[machine.architecture]
    firmware = CACHE / "riscv64/packages/usr/lib/riscv64-linux-gnu/opensbi/generic/fw_dynamic.bin"
    return [
        *unpacked_qemu(machine, target),
        *(("-bios", str(firmware)) if machine.architecture == "riscv64" else ()),
        *machine.words("qemu"),
        *("-cpu", ",".join(machine.values("cpu")), "-append", f"console={console} {KERNEL_OPTIONS}"),
    ]


def x86_emulator(machine: Machine, work: Path) -> list[str]:
    (work / "machine").write_text("".join(f"{line}\n" for line in machine.lines))
    cpu = ",".join(["max,x2apic=off,la57=off,svm=off,hypervisor=off", *machine.values("cpu")])
    tables, reserved = [], ""
    if machine.values("device-memory"):
        # 32 MiB stand in for devices' memory. An MCFG table says that the first four are PCI buses 0 to 3.
        (work / "mcfg").write_bytes(struct.pack("<8xQHBB4x", DEVICE_MEMORY, 0, 0, 3))
        tables, reserved = ["-acpitable", f"sig=MCFG,data={work}/mcfg"], f"memmap=32M${DEVICE_MEMORY:#x}"
    return [
        *unpacked_qemu(machine, "x86_64"),
        *("-cpu", cpu, "-plugin", f"{BUILT}/x86-64/pmu.so,machine={work}/machine", *tables),
        # The kernel's test of its timer gives up too soon when the host is busy.
        # It may also give up on the time-stamp counter, after which reading the clock takes a system call.
        *("-append", f"console=ttyS0 no_timer_check tsc=reliable {reserved} {KERNEL_OPTIONS}"),
    ]


def emulator(machine: Machine, work: Path) -> list[str]:
    if machine.architecture in OTHER_TARGETS:
        return other_emulator(machine)
    return arm64_emulator(machine) if machine.architecture == "arm64" else x86_emulator(machine, work)


def ports(machine: Machine, work: Path) -> list[str]:
    """Virtio ports keep the script's streams apart from the kernel's log. inside/init has their other ends."""
    backends = ("stdio", "file,path=/dev/stdout", f"file,path={work}/stderr", f"file,path={work}/status")
    [*_, bus] = ["virtio-serial-pci", *machine.values("serial")]
    options = ["-device", f"{bus},max_ports=5,ioeventfd=off"]
    for number, backend in enumerate(backends, start=1):
        options += ["-chardev", f"{backend},id=port{number}"]
        options += ["-device", f"virtserialport,chardev=port{number},nr={number},name=port{number}"]
    return options


def write_initrd(machine: Machine, script: Path, extra_files: list[Path], work: Path) -> Path:
    root = work / "root"
    files = {root / "init": HERE / "inside" / "init", root / "script": script}
    for file in [*(BUILT / machine.architecture / "bin").glob("*"), *extra_files]:
        files[root / ("lib" if ".so" in file.suffixes else "bin") / file.name] = file
    for copy, file in files.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        copy.chmod(0o755)

    # The kernel unpacks one archive over the other.
    with (work / "initrd").open("wb", buffering=0) as initrd:
        for layer in ("root.cpio", f"{machine.kernel}.cpio"):
            initrd.write((CACHE / machine.architecture / layer).read_bytes())
        subprocess.run("find . | cpio --quiet -o -H newc -R 0:0", shell=True, cwd=root, stdout=initrd, check=True)
    return work / "initrd"


def run(machine: Machine, initrd: Path, seconds: int, work: Path) -> int:
    command = [
        *("timeout", "--foreground", "-k", "5", str(seconds)),
        *emulator(machine, work),
        *("-accel", "tcg", "-smp", machine.last("smp"), "-m", "2048" if machine.architecture == "ppc64el" else "1024"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", f"file:{work}/console"),
        *("-kernel", f"{CACHE}/{machine.architecture}/{machine.kernel}.vmlinuz", "-initrd", str(initrd)),
        *ports(machine, work),
    ]
    for name in ("stderr", "status", "console"):
        (work / name).touch()
    # QEMU opens its output by name, which would truncate a file, so that goes through a pipe.
    with subprocess.Popen(command, stdout=subprocess.PIPE) as qemu:
        subprocess.run(["cat"], stdin=qemu.stdout, check=False)

    sys.stderr.write((work / "stderr").read_text(errors="replace"))
    if status := (work / "status").read_text():
        return int(status)
    print(*(work / "console").read_text(errors="replace").splitlines()[-40:], sep="\n", file=sys.stderr)
    print(f"boot: {machine} crashed, or ran for more than {seconds} s", file=sys.stderr)
    return NO_STATUS


def main() -> int:
    parser = argparse.ArgumentParser(prog="boot", description=__doc__)
    parser.add_argument("machine", metavar="MACHINE", help="a name in machines/, or a file")
    parser.add_argument("script", metavar="SCRIPT", type=Path)
    parser.add_argument("--kernel", choices=VERSIONS, help="by default the newest that the architecture has")
    add_help = "put FILE in /bin, or if it is a library in /lib; may be repeated"
    parser.add_argument("--add", metavar="FILE", type=Path, action="append", default=[], help=add_help)
    parser.add_argument("--timeout", metavar="SECONDS", type=int, default=1200)
    arguments = parser.parse_args()
    os.umask(0o022)
    try:
        machine = load(arguments.machine, arguments.kernel)
        with tempfile.TemporaryDirectory() as work:
            initrd = write_initrd(machine, arguments.script, arguments.add, Path(work))
            return run(machine, initrd, arguments.timeout, Path(work))
    except (MachineError, OSError) as error:
        print(f"boot: {error}", file=sys.stderr)
        return NO_STATUS


if __name__ == "__main__":
    sys.exit(main())
