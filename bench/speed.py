"""mcrelay's speed as ratios to its peers. Run: python bench/speed.py [SECTION ...]

It needs gcc, and for `training` the `bench` extra.
"""

import resource
import subprocess
import sys
import tempfile

from harness import PEERS, SCRATCH, build, c_rate, compare, run, seconds

import mcrelay

SLOTS = 200_000_000
RATE = "million slots/s"
DEFAULT = mcrelay.Scenario()
COMMAND = (sys.executable, "-m", "mcrelay", "run")

BARE_SCRIPT = """
import h5py, numba
numba.njit(cache=True)(lambda x: x + 1)(1)
"""


def rate(policy="max-link", slots=SLOTS, threads=1, **changes):
    """A timer of whole `simulate` calls, with their pilot, warm-up and intervals."""
    scenario = mcrelay.Scenario(**changes)
    mcrelay.simulate(scenario, policy, slots=1000)
    options = {"slots": int(slots), "threads": threads}
    return lambda: slots / seconds(mcrelay.simulate, scenario, policy, **options) / 1e6


def peer(name="lanes", slots=SLOTS, **size):
    return lambda: c_rate(name, slots, **size) / 1e6


def copies_of_lanes(count):
    def run_together():
        command = [build("lanes"), str(SLOTS)]
        for copy in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(count)]:
            copy.wait()

    return lambda: count * SLOTS / seconds(run_together) / 1e6


def engine():
    sop = mcrelay.simulate(DEFAULT, "max-link", slots=SLOTS).sop.value
    peers_sop = float(run(build("lanes"), SLOTS).stdout.split()[1])
    print(f"SOP: {sop:.4g} here, {peers_sop:.4g} in lanes.c")
    compare("max-link / lanes.c", rate(), peer(), RATE, rounds=15)
    compare("max-link / scalar.c", rate(), peer("scalar", SLOTS / 20), RATE)
    for size in ({"relays": 8, "buffer": 8}, {"relays": 2, "buffer": 5}):
        ours, theirs = rate(slots=SLOTS / 2, **size), peer(slots=SLOTS / 2, **size)
        compare(f"max-link / lanes.c, {size}", ours, theirs, RATE)


def threads():
    compare("two threads / one", rate(slots=8 * SLOTS, threads=2), rate(slots=4 * SLOTS), RATE)
    compare("two copies of lanes.c / one", copies_of_lanes(2), copies_of_lanes(1), RATE)


def policies():
    for name in ("max-ratio", "balance"):
        compare(f"{name} / max-link", rate(name), rate(), RATE)
    for name in ("tql", "dql-paper"):
        compare(f"trained {name} / max-link", rate(mcrelay.train(DEFAULT, name)), rate(), RATE)
    dql = rate(mcrelay.train(DEFAULT, "dql"), SLOTS / 5)
    compare("trained dql, under af / lanes.c", dql, peer(), RATE)
    for changes in ({"relaying": "df"}, {"relaying": "af-memoryless"}, {"buffer": 100}):
        compare(f"max-link, {changes} / default", rate(**changes), rate(), RATE)
    compare("max-link, 30 relays / default", rate(slots=SLOTS / 10, relays=30), rate(), RATE)


def training():
    for changes in ({}, {"relays": 8, "buffer": 8}):
        scenario = mcrelay.Scenario(**changes)
        mcrelay.train(scenario, "dql", episodes=1)
        print(f"training dql, {changes}: {seconds(mcrelay.train, scenario, 'dql'):.1f} s")
    mcrelay.train(DEFAULT, "dql-paper", episodes=1)
    compare(
        "Algorithm 1's time: Stable-Baselines3 / mcrelay",
        lambda: float(run(sys.executable, PEERS / "sb3_dqn.py", 20_000).stdout.split()[0]),
        lambda: seconds(mcrelay.train, DEFAULT, "dql-paper"),
        "s",
        rounds=1,
    )


def process():
    (SCRATCH / "bare.py").write_text(BARE_SCRIPT)
    bare, small = (sys.executable, "bare.py"), (*COMMAND, "--policy", "max-link")
    run(*bare), run(*small)
    title = "time of `run --policy max-link` / a bare Numba script"
    compare(title, lambda: seconds(run, *small), lambda: seconds(run, *bare), "s")
    for slots in ("1e6", "1e10"):
        run(*small, "--slots", slots)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"peak memory of any process so far, with --slots {slots}: {peak:.0f} MB")
    for title, command in (("run --policy max-link", small), ("run", COMMAND)):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (seconds(run, *command, NUMBA_CACHE_DIR=cache) for _ in range(2))
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"`{title}`: {cold:.1f} s cold, {warm:.1f} s warm; peak memory so far {peak:.0f} MB")


SECTIONS = {section.__name__: section for section in (process, engine, threads, policies, training)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
