"""Other rules, channels and sizes, against mcrelay's own main path."""

import user_rules
from harness import Target, compare

from mcrelay.relay.rules.finding import SCHEMES
from races.compiled import SCALAR
from races.rates import HALF, RATE, SLOTS, against_max_link, rate, steady_rate

DRAINED_BY_DROPS = ("max-max", "hybrid")


def schemes():
    for name in (*SCHEMES, "usable:max-link"):
        if name in DRAINED_BY_DROPS:
            against_max_link(f"{name}, df", rate(name, relaying="df"))
        elif name != "max-link":
            against_max_link(name, rate(name))


def channels():
    for relaying in ("df", "af-memoryless"):
        against_max_link(relaying, rate(relaying=relaying))
    for field, value in (("nakagami_m", 2), ("rician_k", 3), ("correlation", 0.9)):
        ours = rate(slots=SLOTS / 2, **{field: value})
        against_max_link(f"{field} = {value}", ours, Target(">=", 0.25))


def growth():
    for field, value, slots, most in [
        ("relays", 30, SLOTS / 5, 12),
        ("buffer", 100, SLOTS, 3),
        ("buffer", 1000, SLOTS, 3),
    ]:
        title, grown = f"cost of a slot, {field} = {value} / 3", rate(slots=slots, **{field: value})
        compare(title, rate(), grown, RATE, rounds=3, target=Target("<=", most))
    # Long buffers settle slowly, so most of the last row is pilot and warm-up.
    steady = steady_rate("max-link", 2 * SLOTS, buffer=1000)
    compare("cost of a slot, buffer = 1000 once settled / 3", rate(), steady, RATE, rounds=3)


def rules():
    for rule, target in [
        (user_rules.plain, Target(">=", 0.8)),
        (user_rules.with_log, HALF),
        (user_rules.with_log2, HALF),
        (user_rules.with_exp, HALF),
        (user_rules.with_sqrt, HALF),
    ]:
        title = f"a user's rule, {rule.__name__} / balance"
        compare(title, rate(rule, SLOTS / 2), rate("balance", SLOTS / 2), RATE, 5, target)
    ours, theirs = rate(user_rules.whole_network, SLOTS / 5), SCALAR.rate(SLOTS / 10)
    compare("a user's rule, whole_network / scalar.c", ours, theirs, RATE, 5, Target(">=", 1))
