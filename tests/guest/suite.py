"""Boots each machine, and runs on it the sections of checks that apply."""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from subprocess import run as run_program

import check_architectures
import check_browse
import check_cloud
import check_count_flags
import check_count_options
import check_count_stress
import check_cpus
import check_doctor
import check_exact_counts
import check_groups
import check_harm
import check_intel
import check_libpfm
import check_marks
import check_messages
import check_metrics
import check_missing
import check_names
import check_perf_marks
import check_portable
import check_privilege
import check_profilers
import check_rates
import check_remedies
import check_sampling
import check_topdown
import check_uncore
import check_verify
from boot import BUILT
from guest import HERE, Guest, GuestStopped, boot
from machine import VERSIONS, Machine, MachineError, load
from tally import Tally

Section = Callable[[Guest, Tally], None]

MOST_BOOTS = 3

# Each section, and the traits that a machine needs for it.
SECTIONS: dict[Section, str] = {
    check_cpus.table: "table",
    check_cpus.arm_table: "table arm64",
    check_cpus.no_pmu: "no-pmu",
    check_cpus.old_kernel: "too-new",
    check_messages.warnings: "core-pmu",
    check_messages.repeats: "core-pmu",
    check_names.aliases: "core-pmu",
    check_names.copied_sysfs: "core-pmu",
    check_names.made_up_machine: "fixture",
    check_names.bare_aliases: "hybrid",
    check_marks.marks: "x86-64",
    check_marks.levels: "x86-64",
    check_marks.opens: "server",
    check_perf_marks.perf_marks: "exact-counts",
    check_remedies.remedies: "x86-64",
    check_remedies.tracefs_remedies: "x86-64",
    check_remedies.every_remedy: "exact-counts",
    check_privilege.administrators_events: "x86-64",
    check_privilege.held_capabilities: "x86-64",
    check_privilege.mount_namespace: "core-pmu",
    check_privilege.numbered_tracepoints: "core-pmu",
    check_groups.groups: "core-pmu",
    check_groups.fit: "core-pmu",
    check_groups.fewest_groups: "core-pmu",
    check_doctor.doctor: "core-pmu",
    check_doctor.watchdog: "core-pmu",
    check_doctor.held_counters: "core-pmu",
    check_verify.verify: "core-pmu",
    check_verify.silent_events: "silent-events",
    check_exact_counts.instructions: "exact-counts",
    check_exact_counts.multiplexing: "exact-counts",
    check_exact_counts.page_faults: "works",
    check_rates.core_rates: "x86-64",
    check_rates.mixed_groups: "x86-64",
    check_rates.timed_rates: "rate",
    check_rates.shared_counters: "two-sockets",
    check_count_options.count_intervals: "count-options",
    check_count_options.count_by_cpu: "count-options",
    check_count_options.count_tasks: "count-options",
    check_count_options.count_columns: "perf-columns",
    check_count_options.own_counts: "profilers x86-64",
    check_count_options.count_by_socket: "two-sockets",
    check_count_stress.held_core_type: "hybrid count-options",
    check_count_stress.one_core_type: "hybrid count-options",
    check_count_stress.hotplug: "hotplug",
    check_count_stress.setuid_child: "count-options",
    check_count_stress.denied_events: "perf-columns",
    check_count_stress.cgroup_subtree: "perf-columns",
    check_count_stress.consistent_metrics: "agrees-with-perf top-down",
    check_count_flags.exact_counts: "passes",
    check_count_flags.perf_flags: "perf-flags",
    check_portable.portable_sums: "x86-64",
    check_portable.portable_marks: "x86-64",
    check_portable.portable_units: "rate",
    check_metrics.built_in_values: "metrics",
    check_metrics.top_down_bar: "metrics server top-down",
    check_topdown.trees: "metrics",
    check_topdown.other_targets: "agrees-with-perf top-down",
    check_topdown.against_perf: "agrees-with-perf",
    check_topdown.filtered_nodes: "cloud",
    check_browse.browser: "agrees-with-perf top-down",
    check_browse.perfs_words: "agrees-with-perf",
    check_metrics.metric_marks: "metric-marks",
    check_metrics.vendor_metrics: "agrees-with-perf",
    check_metrics.mixed_scopes: "agrees-with-perf top-down",
    check_intel.top_down: "top-down",
    check_intel.other_core_type: "hybrid",
    check_sampling.trace: "trace",
    check_sampling.load_latency: "load-latency",
    check_sampling.ibs: "ibs",
    check_profilers.samples: "profilers",
    check_profilers.own_reads: "profilers",
    check_profilers.sample_features: "profilers",
    check_profilers.fit_scales: "server top-down",
    check_libpfm.libpfm_lister: "libpfm",
    check_libpfm.libpfm_examples: "libpfm x86-64",
    check_libpfm.libpfm_agreement: "libpfm x86-64",
    check_libpfm.papi: "libpfm x86-64",
    check_libpfm.papi_presets: "libpfm unknown-to-papi",
    check_missing.drivers: "driver",
    check_missing.offline_cpu: "x86-64",
    check_cloud.filtered_marks: "cloud",
    check_cloud.filtered_counts: "filtered",
    check_cloud.no_top_down: "filtered-top-down",
    check_cloud.other_formulas: "filtered-fixed",
    check_cloud.cloud_doctor: "hides",
    check_cloud.cloud_refusals: "hides",
    check_cloud.dead_pmu: "dead-pmu",
    check_cloud.filter_trials: "filtered",
    check_cloud.trial_threads: "filtered-fixed",
    check_cloud.bare_metal: "server metrics",
    check_cloud.unlisted_arm_codes: "silent-events arm64",
    check_harm.function_tracer: "server top-down metrics",
    check_uncore.memory_bandwidth: "bandwidth",
    check_uncore.uncore_names: "hbm",
    check_uncore.uncore_needs_newer_kernel: "uncore-too-new",
    check_uncore.missing_cores: "no-e-cores",
    check_architectures.basics: "basics",
    check_architectures.plain_counts: "basics counters",
    check_architectures.no_breakpoints: "no-breakpoints",
    check_architectures.riscv_counters: "riscv64",
    check_architectures.power_features: "ppc64el",
    check_architectures.power_blacklist: "blacklisted",
}

# The slowest first, so that guests which run side by side end together.
GUESTS = [
    ("neoverse-n1-single", "stable"),
    ("skylake-x", "new"),
    ("skylake-x", "old"),
    ("alder-lake", "new"),
    ("alder-lake", "old"),
    ("lunar-lake", "new"),
    ("lunar-lake", "stable"),
    ("lunar-lake", "old"),
    ("sapphire-rapids", "new"),
    ("sapphire-rapids", "stable"),
    ("zen4", "new"),
    ("zen4", "old"),
    ("zen3", "stable"),
    ("two-sockets", "new"),
    ("future-intel", "new"),
    ("zen5", "stable"),
    ("skylake-x-smt", "new"),
    ("neoverse-n1", "stable"),
    ("arm-no-pmu", "stable"),
    ("neoverse-v2", "stable"),
    ("cloud-intel", "new"),
    ("cloud-amd", "new"),
    ("cloud-architectural", "stable"),
    ("cloud-hybrid", "new"),
    ("cloud-dead", "new"),
    ("power9", "new"),
    ("riscv", "new"),
    ("s390", "new"),
    ("sapphire-rapids-unnamed-boxes", "new"),
    ("granite-rapids", "old"),
    ("granite-rapids", "new"),
    ("lunar-lake-uncore", "new"),
    ("alder-lake-no-e-cores", "new"),
    ("arm-unknown", "stable"),
]
# Only with --all. Each is close to one of those above.
MORE_GUESTS = [
    ("cloud-intel", "stable"),
    ("cloud-amd", "old"),
    ("cloud-open", "new"),
    ("sapphire-rapids-uncore", "new"),
    ("sapphire-rapids-uncore", "old"),
    ("granite-rapids-two-sockets", "new"),
    ("alder-lake-uncore", "new"),
    ("alder-lake-no-e-cores", "stable"),
    ("power9-bare", "new"),
    ("power10", "new"),
    ("riscv-u74", "new"),
]


def run_section(section: Section, guest: Guest) -> Tally:
    tally, start = Tally(), time.monotonic()
    try:
        guest.reset()
        section(guest, tally)
        tally.expect(tally.passed + tally.failed > 0, "the section checks something")
    except GuestStopped:
        raise
    except Exception:  # noqa: BLE001 - an unexpected answer fails this section, and the others still run
        tally.expect(False, "the section stopped early", traceback.format_exc(chain=False))
    summary = f"{tally.passed} passed, {tally.failed} failed, {time.monotonic() - start:.0f} s"
    # One write, since another guest may be reporting too.
    sys.stdout.write("\n".join([f"{guest.machine}: {section.__name__}: {summary}", *tally.lines, ""]))
    return tally


def extras_for(sections: list[Section]) -> list[str]:
    """The traits that are also options of `build`, and folders of the programs that it then builds."""
    return [extra for extra in ("libpfm", "profilers") if any(extra in SECTIONS[one].split() for one in sections)]


def run_guest(machine: Machine, sections: list[Section]) -> list[Tally]:
    """QEMU can hang, above all while it boots on a busy host. A hang that lspmu causes comes back, and so fails."""
    tallies: list[Tally] = []
    files = [file for extra in extras_for(sections) for file in (BUILT / machine.architecture / extra).iterdir()]
    for _ in range(MOST_BOOTS):
        try:
            with boot(machine, files) as guest:
                for section in sections[len(tallies) :]:
                    tallies.append(run_section(section, guest))
            return tallies
        except GuestStopped as error:
            print(f"{machine}: {error}; booting again")
    gave_up = Tally()
    gave_up.expect(False, f"{machine} gets through {sections[len(tallies)].__name__} in {MOST_BOOTS} boots")
    print(*gave_up.lines, sep="\n")
    return [*tallies, gave_up]


def applies(section: Section, machine: Machine) -> bool:
    is_chosen = section.__name__ in (machine.words("only") or [section.__name__])
    return is_chosen and set(SECTIONS[section].split()) <= machine.traits


def choose_machines(names: list[str], kernel: str | None, wants_all: bool) -> list[Machine]:
    if names:
        return [load(name, kernel) for name in names]
    return [load(name, own) for name, own in GUESTS + MORE_GUESTS * wants_all if kernel in (None, own)]


def main() -> int:
    names = [section.__name__ for section in SECTIONS]
    parser = argparse.ArgumentParser(prog="run", description=__doc__, epilog=f"The sections: {', '.join(names)}.")
    parser.add_argument("sections", metavar="SECTION", nargs="*", help="run only these")
    parser.add_argument("--machine", action="append", default=[], help="a name in machines/, or a file; may repeat")
    parser.add_argument("--all", action="store_true", help="every guest, and not only those that CI runs")
    parser.add_argument("--kernel", choices=VERSIONS)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="guests to run side by side")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(names):
        parser.error(f"there is no section {unknown.pop()}; see --help")
    try:
        machines = choose_machines(arguments.machine, arguments.kernel, arguments.all)
    except MachineError as error:
        parser.error(str(error))

    wanted = [section for section in SECTIONS if section.__name__ in (arguments.sections or names)]
    plan = {each: [one for one in wanted if applies(one, each)] for each in machines}
    plan = {machine: sections for machine, sections in plan.items() if sections}
    if not plan:
        parser.error("none of those sections applies to those machines")
    architectures = sorted({machine.architecture for machine in plan})
    build_options = [f"--{extra}" for extra in extras_for([one for sections in plan.values() for one in sections])]
    for script, options in (("setup", []), ("build", build_options)):
        if run_program([HERE / script, *options, *architectures], check=False).returncode:
            return 2

    with ThreadPoolExecutor(arguments.jobs) as pool:
        tallies = [tally for results in pool.map(run_guest, plan, plan.values()) for tally in results]
    failed = sum(tally.failed for tally in tallies)
    print(f"guest: {sum(tally.passed for tally in tallies)} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
