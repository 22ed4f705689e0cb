"""The functions that count nothing."""

import pickle
import unittest
from pathlib import Path
from typing import Any

import pandas

import lspmu

SNAPSHOT = Path(__file__).parents[2] / "tests/formats/snapshot-1-with-metrics.json"


class Questions(unittest.TestCase):
    def test_config_words_are_integers(self) -> None:
        event = lspmu.resolve("br_inst_retired.cond:u", cpuid="icelakex")
        self.assertEqual((event.encodings[0].config, event.encodings[0].exclude_kernel), (0x11C4, True))
        self.assertIn("config=0x11c4", repr(event))
        group = lspmu.resolve("{cycles,r1c4}", cpuid="icelakex")
        self.assertEqual([member.encodings[0].config for member in group.members or ()], [0, 0x1C4])

    def test_a_refused_name_has_suggestions(self) -> None:
        with self.assertRaises(ValueError) as caught:
            lspmu.resolve("br_inst_retired.cnod", cpuid="icelakex")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertIsInstance(error, lspmu.EventNameError)
        self.assertIn("cond", error.suggestions[0].lower())

    def test_a_snapshot_gives_marks_causes_and_fixes(self) -> None:
        [event] = lspmu.events("l2_rqsts:miss", snapshot=SNAPSHOT)
        self.assertEqual((event.name, event.probe.status, event.usable), ("cpu::l2_rqsts:miss", "sample", True))
        checked = lspmu.check("power/energy-pkg/", snapshot=SNAPSHOT)
        assert checked.probe.reason and checked.probe.remedy
        self.assertEqual((checked.usable, checked.probe.reason.code), (False, "paranoid"))
        self.assertIn("paranoid=0", checked.probe.remedy.commands[0])
        self.assertFalse(checked)
        self.assertTrue(lspmu.check("ipc", snapshot=SNAPSHOT))
        self.assertFalse(lspmu.check("ipc,power", snapshot=SNAPSHOT).usable)
        self.assertFalse(lspmu.check("cycles", kernel=True, snapshot=SNAPSHOT).usable)
        self.assertEqual(lspmu.events("energy-pkg", usable=True, snapshot=SNAPSHOT), [])

    def test_finding_and_translating(self) -> None:
        self.assertEqual(lspmu.find("4k aliasing", cpuid="skylakex")[0].name, "cpu::ld_blocks_partial:address_alias")
        [same] = lspmu.translate("br_misp_retired.all_branches", from_cpu="skylakex", cpuid="amdzen4")
        self.assertEqual((same.match, same.name), ("same", "cpu::ex_ret_brn_misp"))

    def test_results_go_into_a_data_frame(self) -> None:
        events = lspmu.events(topic="tlb", cpuid="amdzen4")
        self.assertEqual(list(pandas.DataFrame(events)["name"]), [event.name for event in events])
        self.assertIn("cpu::ls_l1_d_tlb_miss:all", [event.name for event in events])

    def test_bad_arguments_name_the_cause(self) -> None:
        with self.assertRaisesRegex(ValueError, "not a regular expression"):
            lspmu.events("(")
        with self.assertRaisesRegex(ValueError, "whole machine"):
            lspmu.events(cpuid="amdzen4", snapshot=SNAPSHOT)
        with self.assertRaises(FileNotFoundError):
            lspmu.events(snapshot="/no/such/file")
        with self.assertRaisesRegex(ValueError, "from 0 to 3"):
            lspmu.check("cycles", precise=4)
        wrong: Any = 3
        for argument in "cpuid", "sysfs", "snapshot", "topic", "pmu":
            with self.assertRaisesRegex(TypeError, f"^{argument} takes"):
                lspmu.events(**{argument: wrong})

    def test_an_empty_answer_warns_of_its_reason(self) -> None:
        with self.assertWarnsRegex(UserWarning, "is known to measure") as caught:
            self.assertEqual(lspmu.find("4k aliasing", cpuid="neoverse-n1"), [])
        self.assertEqual(caught.filename, __file__)
        with self.assertWarnsRegex(UserWarning, "tracepoints were not searched"):
            self.assertEqual(lspmu.events("sched:", snapshot=SNAPSHOT), [])
        with self.assertWarnsRegex(UserWarning, "not tried"):
            self.assertEqual(lspmu.events("l2_rqsts:miss", cpuid="skx", usable=True), [])

    def test_every_declared_member_that_cannot_be_none_is_there(self) -> None:
        checked = lspmu.check("power/energy-pkg/", snapshot=SNAPSHOT)
        with lspmu.count("page-faults", metrics="cpus-utilized") as counts:
            pass
        event = lspmu.events("l2_rqsts:miss", snapshot=SNAPSHOT)[0]
        records: list[lspmu.Record | None] = [event, event.encodings[0], checked]
        records += [checked.probe, checked.probe.reason, checked.probe.remedy]
        records += [lspmu.metrics(snapshot=SNAPSHOT)[0], lspmu.find("cycles")[0], lspmu.resolve("cycles")]
        records += [*lspmu.translate("cycles", from_cpu="skx", cpuid="amdzen4"), *counts]
        for record in records:
            assert record is not None
            for base in type(record).__mro__:
                declared = vars(base).get("__annotations__", {}).items()
                missing = [
                    name for name, kind in declared if name[0] != "_" and "None" not in kind and name not in record
                ]
                self.assertEqual(missing, [], record)
        self.assertFalse(hasattr(event, "no_such_member"))
