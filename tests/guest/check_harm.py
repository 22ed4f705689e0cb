"""Probing opens no event that does harm, unless the user names it."""

from guest import TRACEFS, Guest, is_usable
from tally import Tally

COMMANDS = ("doctor", "snapshot", "list --all", "list --exhaustive ftrace:", "find function calls")
NEAR_MISSES = ("check 'ftrace:*'", "fit 'ftrace:func*'", "count -e 'ftrace:*' true", "check ftrace:functio")


def function_tracer(guest: Guest, tally: Tally) -> None:
    """The kernel remembers each function that was ever hooked."""
    guest.set_tracefs("open")

    def touched() -> int:
        return int(guest.must(f"wc -l <{TRACEFS}/touched_functions"))

    before = touched()
    for command in (*COMMANDS, *NEAR_MISSES):
        result = guest.shell(f"lspmu {command} >/dev/null")
        tally.equal((result.status < 2, touched()), (True, before), f"the functions hooked after `{command}`", result)
    [entry] = guest.lspmu("list", "^tracepoint::ftrace:function$")["events"]
    probe = entry["probe"]
    tally.equal((is_usable(probe), probe["evidence"]), (True, "inferred"), "the mark of the function tracer", probe)
    tally.expect("patches every function" in probe["notes"][0], "the mark says why it was not opened", probe)
    # Otherwise the file would prove nothing.
    guest.must(f"cd {TRACEFS} && echo do_exit >set_ftrace_filter && echo function >current_tracer")
    guest.must(f"cd {TRACEFS} && echo nop >current_tracer && echo >set_ftrace_filter")
    tally.equal(touched(), before + 1, "the functions hooked after one has been traced")
