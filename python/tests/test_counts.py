"""Regions, counted by the real kernel. A new page is one fault."""

import mmap
import os
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import pandas

import lspmu

PAGES = 2000


def touch_pages() -> None:
    with mmap.mmap(-1, PAGES * mmap.PAGESIZE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(PAGES):
            memory[page * mmap.PAGESIZE] = 1


class Regions(unittest.TestCase):
    def assert_touched(self, counts: lspmu.Counts, times: int) -> None:
        self.assertAlmostEqual(counts["page-faults"].value or 0, times * PAGES, delta=PAGES / 4)

    def test_each_region_counts_from_zero(self) -> None:
        counts = lspmu.count("page-faults", metrics=["cpus-utilized"])
        self.assertEqual(repr(counts), "Counts(none yet)")
        for _ in range(2):
            with counts:
                touch_pages()
            touch_pages()
            self.assert_touched(counts, 1)
        self.assertGreater(counts["cpus-utilized"].value or 0, 0)
        self.assertEqual(
            list(pandas.DataFrame(counts)["name"]), ["perf::page-faults", "perf::task-clock", "cpus-utilized"]
        )
        self.assertRegex(repr(counts), r"^Counts\(page-faults=\d+, cpus-utilized=")

    def test_only_the_threads_that_it_starts_are_included(self) -> None:
        counts, go = lspmu.count("page-faults"), threading.Event()

        def wait_and_touch() -> None:
            go.wait()
            touch_pages()

        earlier, inside = threading.Thread(target=wait_and_touch), threading.Thread(target=touch_pages)
        earlier.start()
        with counts:
            go.set()
            inside.start()
            inside.join()
            earlier.join()
        self.assert_touched(counts, 1)

    def test_a_decorated_function_is_counted_once_if_it_recurses(self) -> None:
        counts = lspmu.count("page-faults")

        @counts
        def work(times: int) -> int:
            touch_pages()
            return 1 if times == 1 else 1 + work(times - 1)

        self.assertEqual(work(3), 3)
        self.assert_touched(counts, 3)
        with self.assertRaises(TypeError):
            counts(lambda: (yield))

    def test_each_thread_reads_its_own_region_and_any_other_the_last(self) -> None:
        counts, turn = lspmu.count("page-faults"), threading.Barrier(2)

        def work(times: int) -> None:
            with counts:
                for _ in range(times):
                    touch_pages()
            turn.wait()
            self.assert_touched(counts, times)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(work, [1, 3]))
        turn = threading.Barrier(1)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(work, 2).result()
        self.assert_touched(counts, 2)

    def test_a_task_that_was_started_before_an_entry_is_left_out(self) -> None:
        counts = lspmu.count("page-faults")
        for starts_inside in False, True:
            with ThreadPoolExecutor(1) as pool:
                with counts:
                    if starts_inside:
                        pool.submit(int).result()
                pool.submit(int).result()
                with counts:
                    touch_pages()
                    pool.submit(touch_pages).result()
            self.assert_touched(counts, 1)

    def test_the_counters_of_threads_that_have_ended_are_closed(self) -> None:
        work = lspmu.count("page-faults")(int)
        before = len(os.listdir("/proc/self/fd"))
        for _ in range(50):
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        self.assertLess(len(os.listdir("/proc/self/fd")), before + 10)

    def test_an_exception_ends_the_region_and_goes_on(self) -> None:
        counts = lspmu.count("page-faults")
        with self.assertRaises(KeyError), counts:
            touch_pages()
            counts["no-such-event"]
        touch_pages()
        self.assert_touched(counts, 1)

    def test_a_forked_child_does_not_stop_the_count(self) -> None:
        with lspmu.count("page-faults") as counts:
            child = os.fork()
            if child == 0:
                counts.__exit__(None, None, None)
                os._exit(0)
            os.waitpid(child, 0)
            before = counts["page-faults"].value or 0
            touch_pages()
        self.assertGreaterEqual(counts["page-faults"].value or 0, before + PAGES)

    def test_what_cannot_be_counted_has_its_cause(self) -> None:
        absent = "4000000:1"
        with self.assertRaises(OSError) as caught:
            lspmu.count(absent)
        error = caught.exception
        assert isinstance(error, lspmu.UnusableError)
        self.assertEqual((error.event, error.cause, error.fix), (absent, "not-implemented", None))
        with lspmu.count(absent, "page-faults", lenient=True) as counts:
            touch_pages()
        self.assertIsNone(counts[absent].value)
        self.assert_touched(counts, 1)
        with self.assertRaises(lspmu.EventNameError):
            lspmu.count("page-fualts")
        with self.assertRaisesRegex(lspmu.EventNameError, r'count\(metrics="cpus-utilized"\)'):
            lspmu.count("cpus-utilized")
