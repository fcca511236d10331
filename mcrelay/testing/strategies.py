"""Hypothesis strategies for the paper's network: its settings, its SNRs and its buffers."""

import math
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st
from numpy.typing import NDArray

from mcrelay.errors import SettingError
from mcrelay.kernels.links import RELAYING_MODES, threshold_snr
from mcrelay.relay.scenario import Scenario

_HIGHEST_SNR = 1e17
"""Beyond any draw of the engine's."""
_LONGEST_WAIT = 200
"""In slots: between two packets' arrivals, and of a stall that has no limit."""
_CLEARS_IN_FLOAT32 = 1 + 2.0**-20


def _variants(relays: int) -> st.SearchStrategy[dict[str, Any]]:
    """One at a time, as most of them need code of their own."""
    gains = st.tuples(*[st.integers(20, 40)] * relays)
    each: list[dict[str, st.SearchStrategy[Any]]] = [
        {},
        {"gain_sr_db": gains, "gain_rd_db": gains},
        {"eavesdropper": st.just(False)},
        {"eavesdropper_hears_source": st.just(True), "gain_se_db": st.integers(10, 30)},
        {"eavesdropper_known": st.just(False)},
        {"secrecy_test": st.just("capacity")},
        {"nakagami_m": st.sampled_from([2, 0.5, 4])},
        {"rician_k": st.sampled_from([1, 10])},
        {"correlation": st.sampled_from([0.9, 0.5, 0])},
    ]
    return st.one_of([st.fixed_dictionaries(variant) for variant in each])


def _built(kind: type[Scenario], drawn: dict[str, Any], given: dict[str, Any]) -> Scenario:
    """What was drawn gives way where it does not go with what was given."""
    try:
        return kind(**drawn | given)
    except SettingError as error:
        if error.name in drawn and error.name not in given:
            return _built(kind, {n: drawn[n] for n in drawn if n != error.name}, given)
    kind(**given)  # raises, if those are at fault
    return reject()


def scenarios(
    kind: type[Scenario] = Scenario, *, variants: bool = True, **settings: Any
) -> st.SearchStrategy[Scenario]:
    """Small networks whose SNRs straddle their thresholds, so that every outcome is common.

    Each of `settings` is a value or a strategy. Without `variants`, the channels are the paper's.
    """
    if not (isinstance(kind, type) and issubclass(kind, Scenario)):
        problem = "must be Scenario or a subclass; for another model, use Hypothesis's `builds`"
        raise SettingError("kind", kind, problem)
    for name in settings.keys() - kind.names():
        raise SettingError(name, settings[name], f"is no setting of {kind.__name__}")

    @st.composite
    def scenario(draw: st.DrawFn) -> Scenario:
        given = {n: draw(s) if isinstance(s, st.SearchStrategy) else s for n, s in settings.items()}
        drawn: dict[str, Any] = {}

        def pick(name: str, values: st.SearchStrategy[Any]) -> Any:
            drawn[name] = kind.clean(name, given[name]) if name in given else draw(values)
            return drawn[name]

        relays, rate = pick("relays", st.integers(1, 4)), pick("rate", st.integers(1, 7))
        pick("buffer", st.integers(1, 4))
        if pick("relaying", st.sampled_from(RELAYING_MODES)) == "af":
            pick("stall_limit", st.integers(1, 5))
        pick("secrecy_rate", st.sampled_from([rate / 4, rate / 8, rate * 7 / 8, 0]))
        at_threshold = round(10 * math.log10(threshold_snr(rate)) - Scenario().mean_snr_db("sr")[0])
        pick("snr_db", st.integers(-5, 20).map(lambda db: Scenario.snr_db + at_threshold + db))
        pick("gain_re_db", st.integers(10, 30))
        return _built(kind, drawn | draw(_variants(relays)) if variants else drawn, given)

    return scenario()


def snrs(scenario: Scenario | None = None) -> st.SearchStrategy[float]:
    """A linear SNR from 0 to 1e17. With a scenario, most are near its thresholds, or on them."""
    anywhere = st.floats(0, _HIGHEST_SNR)
    if scenario is None:
        return anywhere
    limits = [snr for snr in (scenario.threshold_snr, scenario.leak_snr) if 0 <= snr < math.inf]
    edges = [math.nextafter(snr, towards) for snr in limits for towards in (snr, 0, math.inf)]
    near = st.builds(
        lambda snr, db: snr * 10 ** (db / 10), st.sampled_from(limits), st.integers(-10, 20)
    )
    return st.one_of(near, st.sampled_from(edges), anywhere)


def channels(scenario: Scenario) -> st.SearchStrategy[NDArray[np.float64]]:
    """One slot's SNRs: rows for source-relay, relay-destination and relay-eavesdropper links."""
    row = st.tuples(*[snrs(scenario)] * scenario.relays)
    overheard = row if scenario.eavesdropper else st.just((0.0,) * scenario.relays)
    return st.tuples(row, row, overheard).map(np.array)


def buffers(scenario: Scenario) -> st.SearchStrategy[dict[str, Any]]:
    """The relays in any state: their `packets`, oldest first, and their heads' `stalls`.

    Each packet has an `snr` that met the threshold, and was `born` before slot 0.
    """
    least = scenario.threshold_snr * _CLEARS_IN_FLOAT32
    arrivals = st.tuples(snrs(scenario), st.integers(1, _LONGEST_WAIT))
    longest_stall = (scenario.stall_limit or _LONGEST_WAIT) - 1 if scenario.relaying == "af" else 0

    @st.composite
    def state(draw: st.DrawFn) -> dict[str, Any]:
        queues, stalls = [], []
        for _ in range(scenario.relays):
            fill, born = draw(st.integers(0, scenario.buffer)), 0
            packets: list[dict[str, Any]] = []
            stalls.append(draw(st.integers(0, longest_stall)) if fill else 0)
            for place in reversed(range(fill)):
                snr, wait = draw(arrivals)
                born -= wait + (stalls[-1] if place == 0 else 0)
                packets.insert(0, {"snr": snr if snr >= least else least + snr, "born": born})
            queues.append(packets)
        return {"packets": queues, "stalls": stalls}

    return state()
