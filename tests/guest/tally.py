"""Counts checks, and explains those that fail."""

import json
import textwrap


class Tally:
    def __init__(self) -> None:
        self.passed = self.failed = 0

    def expect(self, holds: bool, claim: str, *evidence: object) -> None:
        if holds:
            self.passed += 1
            return
        self.failed += 1
        print(f"FAILED: {claim}")
        for item in evidence:
            print(textwrap.indent(json.dumps(item) if isinstance(item, dict) else str(item), "    "))

    def equal(self, got: object, wanted: object, claim: str, *evidence: object) -> None:
        self.expect(got == wanted, f"{claim}: wanted {wanted!r}, got {got!r}", *evidence)

    def near(self, got: float, wanted: float, tolerance: float, claim: str) -> None:
        """`tolerance` is a share of `wanted`."""
        holds = wanted > 0 and abs(got - wanted) <= tolerance * wanted
        self.expect(holds, f"{claim}: wanted {wanted} within {tolerance:.0%}, got {got}")
