"""The top-down tree adds up and agrees with perf's, and the command that it ends with works."""

import shlex

from check_count_options import CGROUPS
from check_metrics import MULTIPLEXED_TOLERANCE, TOP_DOWN, WITH_IMPORT, by_perf, count, import_metrics
from events import LONG_WORKLOAD
from guest import ROOT, USER, Guest, Json, cause, on_cpu
from sysfs import core_pmus
from tally import Tally

# What AMD's metrics call the nodes. Intel's have `tma_` before the same name.
AMD_NAMES = {
    "heavy-operations": "retiring_microcode",
    "branch-mispredicts": "bad_speculation_mispredicts",
    "fetch-latency": "frontend_bound_latency",
    "memory-bound": "backend_bound_memory",
}


def check_tree(report: Json, tally: Tally, claim: str) -> None:
    nodes = [node for node in report["metrics"] if node["value"] is not None]
    for top in (node for node in nodes if node["level"] == 1):
        shares = [node["value"] for node in nodes if (node["parent"], node["pmu"]) == (top["name"], top["pmu"])]
        if shares:
            tally.expect(abs(sum(shares) - top["value"]) < 0.01, f"the children of {top['name']} add up {claim}", nodes)
    path = [node for node in nodes if node["bottleneck"]]
    tally.equal([node["parent"] for node in path], [None, *(node["name"] for node in path)][: len(path)], claim, path)
    tally.equal(report["next"] is None, not path, f"a bottleneck has a next step {claim}", report["next"])


def check_next_step(guest: Guest, report: Json, tally: Tally, user: str, before: tuple[str, ...] = ()) -> None:
    """The real perf takes the command as it is. The guests write no PEBS records, so samples take an imprecise event."""
    if report["next"]:
        perf, record, option, event, *rest = shlex.split(report["next"]["command"])
        for name, wanted in ((event, "Captured and wrote"), (event.rstrip("p"), " samples)")):
            file = f"/tmp/next-{user}.data"
            recorded = guest.run(*before, perf, record, "-o", file, option, name, *rest, user=user)
            tally.expect(wanted in recorded.err, f"{name} in `{report['next']['command']}` as {user}", recorded.err)


def trees(guest: Guest, tally: Tally) -> None:
    for pmu in core_pmus(guest):
        for user, options in ((ROOT, ("--exact",)), (USER, ("-r", "2")), (ROOT, ("-C", str(pmu.first_cpu)))):
            before = on_cpu(pmu.first_cpu)
            report = count(guest, "--topdown", *options, *LONG_WORKLOAD, before=before, user=user)
            claim = f"on {pmu.name} as {user} with {options}"
            own = [node for node in report["metrics"] if node["pmu"] in (None, pmu.name)]
            tally.equal([node["name"] for node in own if node["level"] == 1], TOP_DOWN, f"level 1 {claim}")
            absent = [node["name"] for node in own if node["value"] is None]
            tally.equal(absent, ["memory-bound"] if pmu.name == "cpu_atom" else [], f"what has no value {claim}", own)
            check_tree(report, tally, claim)
            check_next_step(guest, report, tally, user, before)


def other_targets(guest: Guest, tally: Tally) -> None:
    """A running process and a cgroup each have a tree, and a command that samples them."""
    guest.must(f"grep -q cgroup2 /proc/mounts || mount -t cgroup2 none {CGROUPS}")
    guest.must(f"echo +pids >{CGROUPS}/cgroup.subtree_control; mkdir -p {CGROUPS}/busy")
    pid = guest.must("taskset -c 1 workload 100000000000 >/dev/null 2>&1 3<&- & echo $!").strip()
    try:
        guest.must(f"echo {pid} >{CGROUPS}/busy/cgroup.procs")
        for target in (("-p", pid), ("-a", "-G", "busy")):
            report = count(guest, "--topdown", *target, "sleep", "0.5")
            tally.expect(all(node["value"] is not None for node in report["metrics"]), f"a tree for {target}", report)
            check_tree(report, tally, f"for {target}")
            tally.expect(shlex.join(target) in report["next"]["command"], "the command has the target", report["next"])
            check_next_step(guest, report, tally, ROOT)
    finally:
        guest.run("kill", pid)


def against_perf(guest: Guest, tally: Tally) -> None:
    """The made-up rates can make a vendor's child larger than its parent, or below 0, which lspmu's never is."""
    import_metrics(guest)
    report = count(guest, "--topdown=4", "--exact", *LONG_WORKLOAD, before=WITH_IMPORT)
    nodes = {node["name"]: node for node in report["metrics"]}
    check_tree(report, tally, "with an import")
    check_next_step(guest, report, tally, ROOT)
    is_amd = guest.machine.last("table").startswith("amd")
    if not is_amd:
        tally.equal((nodes["tma_dram_bound"]["level"], nodes["tma_dram_bound"]["parent"]), (3, "memory-bound"), "DRAM")
        tally.equal(nodes["tma_mem_latency"]["parent"], "tma_dram_bound", "the tree goes on to level 4")
    for name, on_amd in AMD_NAMES.items():
        node, theirs = nodes[name], on_amd if is_amd else "tma_" + name.replace("-", "_")
        wanted = min(max(by_perf(guest, [theirs])[theirs], 0), nodes[node["parent"]]["value"])
        tally.note(f"{name} is {node['value']:.2f}, and {wanted:.2f} by perf")
        # From Ice Lake on, Intel's formula for fetch latency has a correction that its parent here has not.
        if name != "fetch-latency" or "top-down" not in guest.machine.traits:
            tally.expect(abs(node["value"] - wanted) <= MULTIPLEXED_TOLERANCE * wanted + 0.1, f"{name} by perf", node)


def filtered_nodes(guest: Guest, tally: Tally) -> None:
    """What a hypervisor keeps from counting has no value, and no command samples it."""
    report = count(guest, "--topdown", "-e", "task-clock", *LONG_WORKLOAD)
    for node in report["metrics"]:
        tally.note(f"{node['name']}: {node['value']} {node['probe'] and cause(node['probe'])}")
        tally.equal(node["value"] is None, node["reason"] is not None, f"{node['name']} has a value or a reason", node)
    check_tree(report, tally, "in a virtual machine")
    check_next_step(guest, report, tally, ROOT)
