"""How much to simulate, and on what."""

import os
from dataclasses import dataclass

from mcrelay.errors import SettingError
from mcrelay.scenario import Scenario
from mcrelay.settings import SEEDS, OrNone, Settings, Switch, Whole, checked, setting

THREADS = Whole(1, 4096)
_MOST_STATE_BYTES = 2**30


@dataclass(frozen=True, kw_only=True)
class Options(Settings):
    """With the scenario and the policy, these fix a simulation's counts."""

    slots: int = setting(10**6, Whole(1, 10**13), "slots to count, for each policy")
    seed: int = setting(0, SEEDS, "the seed of all randomness")
    replicas: int | None = setting(
        None, OrNone(Whole(1, 2**17)), "independent networks that share the slots"
    )
    warmup: int | None = setting(
        None, OrNone(Whole(0, 10**10)), "uncounted slots that each replica plays first"
    )
    trace: bool = setting(False, Switch(), "store each slot's link states, action, outcome, fills")

    def check_fits(self, scenario: Scenario) -> None:
        most = _MOST_STATE_BYTES // replica_bytes(scenario)
        if min(self.replicas or 0, self.slots) > most:
            problem = f"must be at most {most:,} with buffers this large, to stay within 1 GiB"
            raise SettingError("replicas", self.replicas, problem)


def replica_bytes(scenario: Scenario) -> int:
    """About how much memory one replica takes."""
    packets = scenario.buffer if scenario.relaying == "af" else 0
    return 4 * scenario.relays * (packets + 10) + 128


def thread_count(threads: int | None) -> int:
    """`threads`, or by default the cores that this process may use."""
    if threads is not None:
        return int(checked("threads", threads, THREADS))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
