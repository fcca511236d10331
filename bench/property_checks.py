"""Seconds for `mcrelay.testing.check` to pass, with its defaults.

python bench/property_checks.py

For the first run's times, set NUMBA_CACHE_DIR to an empty folder.
"""

import runpy
from pathlib import Path

from harness import seconds

from mcrelay import Scenario, testing

if __name__ == "__main__":
    harvest = runpy.run_path(str(Path(__file__).parents[1] / "examples/harvest.py"))
    checks = {
        "Harvesting(), forward_first": (harvest["Harvesting"](), harvest["forward_first"]),
        'Scenario(), "balance"': (Scenario(), "balance"),
        'scenarios(), "balance"': (testing.scenarios(), "balance"),
    }
    for title, arguments in checks.items():
        print(f"{title:30} {seconds(testing.check, *arguments):5.1f} s")
