"""A booted guest that runs one command at a time."""

import json
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from machine import Machine

Json = dict[str, Any]

HERE = Path(__file__).parent
TRACEFS = "/sys/kernel/tracing"
DEBUGFS = "/sys/kernel/debug"

# Who runs a command: root, or an ordinary user with no capability or with the one named.
ROOT, USER, PERFMON, SYS_ADMIN = "root", "none", "CAP_PERFMON", "CAP_SYS_ADMIN"
USERS = (ROOT, USER, PERFMON)
USER_GROUP = 2000  # as in helpers/as-user.c
LEVELS = (3, 2, 1, 0, -1)
# Many times what a boot, or the slowest command, takes on a busy host.
DEADLINE_SECONDS = 180


class GuestError(Exception):
    """Something went wrong that leaves the checks after it with no meaning."""


class GuestStopped(GuestError):
    """The guest gave no answer: it crashed, or hung until its deadline."""


@dataclass(frozen=True)
class Result:
    command: str
    out: str
    err: str
    status: int

    def __str__(self) -> str:
        return f"$ {self.command}\n{shorten(self.out)}{shorten(self.err)}(exit status {self.status})"

    def json(self) -> Json:
        try:
            parsed: Json = json.loads(self.out)
        except ValueError as error:
            raise GuestError(f"not JSON: {self}") from error
        return parsed


def shorten(text: str, limit: int = 800) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"


def is_usable(probe: Json) -> bool:
    return probe["status"] in ("sample", "count")


def cause(probe: Json) -> str | None:
    return str(probe["reason"]["code"]) if probe["reason"] else None


def on_cpu(cpu: int | None) -> tuple[str, ...]:
    """What to put before a command to keep it on that CPU."""
    return () if cpu is None else ("taskset", "-c", str(cpu))


class Guest:
    def __init__(self, machine: Machine, commands: IO[bytes], answers: IO[bytes], kill: Callable[[], None]) -> None:
        self.machine = machine
        self._commands, self._answers, self._kill = commands, answers, kill
        self._tracefs: str | None = None  # its state, if that is known

    def run(self, *words: str, user: str = ROOT) -> Result:
        return self.shell(shlex.join(words if user == ROOT else ("as-user", user, *words)))

    def shell(self, line: str, data: bytes = b"") -> Result:
        """The command must read all of `data`, from descriptor 3."""
        deadline = threading.Timer(DEADLINE_SECONDS, self._kill)
        deadline.start()
        try:
            with suppress(BrokenPipeError):
                self._commands.write(f"{line}\n".encode() + data)
                self._commands.flush()
            header = [self._answers.readline() for _ in range(3)]
        finally:
            deadline.cancel()
        if not all(header):
            raise GuestStopped(f"the guest stopped during: {line}")
        status, *sizes = map(int, header)
        out, err = (self._answers.read(size).decode(errors="replace") for size in sizes)
        return Result(line, out, err, status)

    def write(self, path: str, data: bytes) -> None:
        result = self.shell(f"head -c {len(data)} <&3 >{path}", data)
        if result.status != 0:
            raise GuestError(str(result))

    def must(self, line: str) -> str:
        result = self.shell(line)
        if result.status != 0:
            raise GuestError(str(result))
        return result.out

    def follow(self, command: str) -> None:
        """Runs a command that lspmu printed, as the ordinary user would with sudo."""
        if "mount" in command:
            self._tracefs = None
        # The user's own shell would expand $(id -g), before sudo runs.
        self.must(f'id() {{ as-user {USER} id "$@"; }}; sudo() {{ "$@"; }}; {command}')

    def reset(self) -> None:
        """The state that each section starts from."""
        self.set_paranoid(2)
        self.set_tracefs("unmounted")
        # IBM Z has no watchdog.
        self.must("test ! -e /proc/sys/kernel/nmi_watchdog || sysctl -w kernel.nmi_watchdog=1")

    def set_paranoid(self, level: int) -> None:
        self.must(f"echo {level} >/proc/sys/kernel/perf_event_paranoid")

    def set_tracefs(self, state: str) -> None:
        """Leaves tracefs `open` to all, `forbidden` to all but root, `unmounted`, or only under `debugfs`."""
        if state == self._tracefs:
            return
        # All mounts share one superblock, which remembers the last group and mode, so always set both.
        access = f"mode=750,gid={USER_GROUP}" if state == "open" else "mode=700,gid=0"
        steps = [f"mount -t tracefs nodev {TRACEFS}", f"mount -o remount,{access} {TRACEFS}"]
        if state in ("unmounted", "debugfs"):
            steps.append(f"umount {TRACEFS}")
        if state == "debugfs":
            steps.append(f"mount -t debugfs nodev {DEBUGFS}")
        self.must(f"umount -l {TRACEFS} {DEBUGFS}; {' && '.join(steps)}")
        self._tracefs = state

    def check(self, *arguments: str, user: str = ROOT) -> tuple[Result, list[Json]]:
        """Runs `lspmu check`, and gives each event's probe."""
        result = self.run("lspmu", "check", "--json", *arguments, user=user)
        answers = result.json()["results"]
        if any("probe" not in answer for answer in answers):
            raise GuestError(f"a name was refused: {result}")
        return result, [answer["probe"] for answer in answers]

    def lspmu(self, command: str, *arguments: str, user: str = ROOT) -> Json:
        return self.run("lspmu", command, "--json", *arguments, user=user).json()

    def count(self, *arguments: str, cpu: int | None = None, user: str = ROOT) -> list[Json]:
        """Runs `lspmu count`, if asked on one CPU only, and gives each event's count."""
        result = self.run(*on_cpu(cpu), "lspmu", "count", "--json", *arguments, user=user)
        # The report goes to standard error, before any warnings.
        report, _, warnings = result.err.partition("\nwarning")
        counts: list[Json] = replace(result, out=report, err=warnings).json()["counts"]
        return counts


@contextmanager
def boot(machine: Machine, extra_files: Sequence[Path] = ()) -> Iterator[Guest]:
    options = ["--kernel", machine.kernel, *(f"--add={file}" for file in extra_files)]
    command = [str(HERE / "boot"), *options, str(machine.path), str(HERE / "inside" / "serve")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as process:
        assert process.stdin and process.stdout

        def kill() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)

        try:
            yield Guest(machine, process.stdin, process.stdout, kill)
        finally:
            try:
                process.communicate(b"\n", timeout=DEADLINE_SECONDS)
            except subprocess.TimeoutExpired:
                kill()
