"""Intel's uncore from Alder Lake and Sapphire Rapids on, and a hybrid CPU with one core type switched off."""

import json

from events import LONG_WORKLOAD
from guest import ROOT, USER, Guest, cause, is_usable
from sysfs import DEVICES, read_pmus
from tally import Tally


def memory_bandwidth(guest: Guest, tally: Tally) -> None:
    result = guest.run("lspmu", "count", "--json", "-a", "-M", "memory-bandwidth", "sleep", "1")
    [metric] = json.loads(result.err)["metrics"]
    tally.near(metric["value"], float(guest.machine.last("bandwidth")), 0.03, "the bandwidth in GB/s", result)


def uncore_names(guest: Guest, tally: Tally) -> None:
    """Each kind of box is a family, whether or not the kernel has a name for it."""
    pmus = read_pmus(guest)
    unnamed = {name for name in pmus if name.startswith("uncore_type_")}
    shown = {each["name"]: each for each in guest.lspmu("pmus")["pmus"]}
    kinds = {"_".join(name.split("_")[:3]) for name in unnamed}
    tally.equal({name for name in shown if name.startswith("uncore_type")}, kinds, "the families of unnamed boxes")
    tally.expect(bool(unnamed) or "unnamed-boxes" not in guest.machine.traits, "the machine has unnamed boxes")

    memory = sorted(name for name in pmus if name.startswith(("uncore_hbm_", "uncore_type_14_")))
    for name in ("unc_mchbm_cas_count.all", "uncore_mchbm/event=0x5,umask=0xff/"):
        [answer] = guest.lspmu("check", name)["results"]
        got = [on["pmu"] for on in answer["encodings"]], is_usable(answer["probe"])
        tally.equal(got, (memory, True), f"{name} is counted on the high-bandwidth memory's boxes", answer)

    # Old kernels program CXL's boxes as generic ones, which they are not. No kernel has this machine's M2HBM.
    _, [cxl, absent] = guest.check("unc_cxlcm_clockticks", "unc_m2hbm_clockticks")
    tally.equal(cause(cxl), None if "uncore_cxlcm" in pmus else "old-kernel", "the cause for CXL", cxl)
    tally.equal(cause(absent), "no-pmu", "the cause for a box that the machine lacks", absent)

    alias = guest.must(f"cat {DEVICES}/uncore_imc_1/alias").strip()
    [answer] = guest.lspmu("resolve", f"{alias}/event=0x1/")["results"]
    tally.equal([on["pmu"] for on in answer["encodings"]], ["uncore_imc_1"], f"the PMU for {alias}", answer)


def uncore_needs_newer_kernel(guest: Guest, tally: Tally) -> None:
    """Whether or not the kernel sees the device through which a newer one finds the boxes."""
    for _ in range(2):
        _, [probe] = guest.check("unc_m_cas_count_sch0.rd")
        remedy = probe["remedy"] and probe["remedy"]["message"]
        tally.equal((cause(probe), remedy), ("old-kernel", "run a newer kernel: Linux 6.8 or later"), "the fix", probe)
        removal = "grep -qx 0x09a7 $device/device && echo 1 >$device/remove"
        guest.shell(f"rmmod intel_uncore; for device in /sys/bus/pci/devices/*; do {removal}; done")


def missing_cores(guest: Guest, tally: Tally) -> None:
    """The driver has a PMU for the efficient cores, with no CPU."""
    tally.equal(read_pmus(guest)["cpu_atom"].files["cpus"], "", "the CPUs of cpu_atom")
    # `ghz` takes kernel mode.
    guest.set_paranoid(1)
    for user in (ROOT, USER):
        result = guest.run("lspmu", "count", "--json", "-M", "ipc,ghz,topdown", *LONG_WORKLOAD, user=user)
        metrics = {each["name"]: each for each in json.loads(result.err)["metrics"]}
        tally.near(metrics["ipc"]["value"], 0.5, 0.02, "ipc", result)
        tally.equal([name for name, each in metrics.items() if not each["value"]], [], "metrics with no value", result)
    result = guest.run("lspmu", "check", "cycles", "inst_retired.any", "portable::l2-misses", "cpu/event=0xc0/")
    tally.expect(result.status == 0 and "cpu_atom" not in result.out, "names are for the cores that exist", result)
    _, [probe] = guest.check("cpu_atom/cycles/")
    tally.equal((cause(probe), probe["remedy"]), ("no-pmu", None), "an event of the missing cores", probe)
