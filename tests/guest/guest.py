"""A booted guest that runs one command at a time."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]

HERE = Path(__file__).parent
CORE_PMU = "armv8_pmuv3"
TRACEFS = "/sys/kernel/tracing"
DEBUGFS = "/sys/kernel/debug"

# Who runs a command: root, or an ordinary user with no capability or with the one named.
ROOT, USER, PERFMON, SYS_ADMIN = "root", "none", "CAP_PERFMON", "CAP_SYS_ADMIN"
USERS = (ROOT, USER, PERFMON)
USER_GROUP = 2000  # as in helpers/as-user.c
LEVELS = (3, 2, 1, 0, -1)


class GuestError(Exception):
    """Something went wrong that leaves the checks after it with no meaning."""


@dataclass(frozen=True)
class Result:
    command: str
    out: str
    err: str
    status: int

    def __str__(self) -> str:
        return f"$ {self.command}\n{self.out[:2000]}{self.err[:2000]}(exit status {self.status})"

    def json(self) -> Json:
        try:
            parsed: Json = json.loads(self.out)
        except ValueError as error:
            raise GuestError(f"not JSON: {self}") from error
        return parsed


def is_usable(probe: Json) -> bool:
    return probe["status"] in ("sample", "count")


def cause(probe: Json) -> str | None:
    return str(probe["reason"]["code"]) if probe["reason"] else None


class Guest:
    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self._commands, self._answers = commands, answers

    def run(self, *words: str, user: str = ROOT) -> Result:
        return self.shell(shlex.join(words if user == ROOT else ("as-user", user, *words)))

    def shell(self, line: str) -> Result:
        self._commands.write(f"{line}\n".encode())
        self._commands.flush()
        out, err, status = (self._field(line) for _ in range(3))
        return Result(line, out, err, int(status))

    def must(self, line: str) -> str:
        result = self.shell(line)
        if result.status != 0:
            raise GuestError(str(result))
        return result.out

    def set_paranoid(self, level: int) -> None:
        self.must(f"echo {level} >/proc/sys/kernel/perf_event_paranoid")

    def set_tracefs(self, state: str) -> None:
        """Leaves tracefs `open` to all, `forbidden` to all but root, `unmounted`, or only under `debugfs`."""
        # All mounts share one superblock, which remembers the last group and mode, so always set both.
        access = f"mode=750,gid={USER_GROUP}" if state == "open" else "mode=700,gid=0"
        steps = [f"mount -t tracefs nodev {TRACEFS}", f"mount -o remount,{access} {TRACEFS}"]
        if state in ("unmounted", "debugfs"):
            steps.append(f"umount {TRACEFS}")
        if state == "debugfs":
            steps.append(f"mount -t debugfs nodev {DEBUGFS}")
        self.must(f"umount {TRACEFS} {DEBUGFS}/tracing {DEBUGFS}; {' && '.join(steps)}")

    def check(self, *arguments: str, user: str = ROOT) -> tuple[Result, list[Json]]:
        """Runs `lspmu check`, and gives each event's probe."""
        result = self.run("lspmu", "check", "--json", *arguments, user=user)
        return result, [each["probe"] for each in result.json()["results"]]

    def _field(self, line: str) -> str:
        field = bytearray()
        while (byte := self._answers.read(1)) != b"\0":
            if not byte:
                raise GuestError(f"the guest stopped during: {line}")
            field += byte
        return field.decode(errors="replace")


@contextmanager
def boot(cpu: str = "neoverse-n1", smp: int = 2) -> Iterator[Guest]:
    command = [str(HERE / "boot"), "--cpu", cpu, "--smp", str(smp), str(HERE / "inside" / "serve")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        try:
            yield Guest(process.stdin, process.stdout)
        finally:
            process.communicate(b"\n")
