"""The manual's program runs as it is shown."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

PAGE = Path(__file__).parent / "../../docs/python.md"


class Manual(unittest.TestCase):
    def test_its_program_runs(self) -> None:
        [program] = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
        printed = subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.PIPE, text=True).stdout
        self.assertIn("0x3f24", printed.splitlines())
