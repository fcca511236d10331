"""mcrelay's speed beside its peers and its targets. Run: python bench/speed.py [SECTION ...]

It needs gcc and the `bench` extra. A row gives the median over rounds in which the two sides take
turns, its range, the target, and each side's own median. BENCH_ROUNDS=1 makes a quick trial.

The exit status is 1 if a check fails, as when a peer's results differ. A missed target is only
reported, since a busy machine can cause one.
"""

import sys

from harness import chosen_sections, seconds, verdicts
from races import compiled, interpreted, learning, models, overheads, variants

SECTIONS = [
    *(compiled.engine, compiled.avx2, compiled.threads),
    *(interpreted.python, interpreted.numpy, interpreted.jax),
    *(variants.schemes, variants.channels, variants.growth, variants.rules),
    models.own_model,
    *(learning.tables, learning.networks, learning.training),
    *(overheads.startup, overheads.default_run, overheads.memory, overheads.sweep),
]


def summarise(outcome, group):
    print(f"{sum(verdict.passed for verdict in group)} of {len(group)} {outcome}")
    for verdict in group:
        if not verdict.passed:
            print(f"  not: {verdict.title}")


def main():
    for section in chosen_sections(SECTIONS, __doc__):
        print(f"# {section.__name__}", flush=True)
        print(f"({seconds(section):.0f} s)\n")
    checks = [verdict for verdict in verdicts if verdict.is_check]
    summarise("targets met", [verdict for verdict in verdicts if not verdict.is_check])
    summarise("checks passed", checks)
    return int(not all(verdict.passed for verdict in checks))


if __name__ == "__main__":
    sys.exit(main())
