"""Prints the seconds that an open region takes to enter and leave, and those of the bare system calls for the same."""

import ctypes
import os
import statistics
import struct
import timeit
from fcntl import ioctl

import lspmu

# On x86-64.
PERF_EVENT_OPEN, ENABLE, DISABLE, RESET = 298, 0x2400, 0x2401, 0x2403
SOFTWARE, PAGE_FAULTS, WITH_TIMES, DISABLED_AND_INHERITED = 1, 2, 3, 3
TIMES = 20_000

attr = struct.pack("IIQQQQQ16x", SOFTWARE, 64, PAGE_FAULTS, 0, 0, WITH_TIMES, DISABLED_AND_INHERITED)
descriptor = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN, ctypes.create_string_buffer(attr), 0, -1, -1, 0)
counts = lspmu.count("page-faults")


def region() -> None:
    with counts:
        pass


def bare() -> None:
    ioctl(descriptor, RESET, 0)
    ioctl(descriptor, ENABLE, 0)
    ioctl(descriptor, DISABLE, 0)
    os.read(descriptor, 24)


rounds = [[timeit.timeit(work, number=TIMES) / TIMES for work in (region, bare)] for _ in range(9)]
print(*(statistics.median(times) for times in zip(*rounds, strict=True)))
