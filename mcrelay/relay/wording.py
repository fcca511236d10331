"""The paper's settings in words."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from mcrelay.relay.scenario import Scenario
from mcrelay.settings import as_word, span

COLUMNS = (
    "COP and SOP are the shares of slots with a connection or a secrecy outage, drop is packets "
    "dropped per slot, and waste is their sum. Throughput is in packets per slot (at most 0.5), "
    "and delay is a packet's mean wait in slots."
)
TITLES = {
    "snr_db": "SNR (dB)",
    "relays": "Relays, K",
    "buffer": "Buffer size, L (packets)",
    "gain_sr_db": "Source-relay gain (dB)",
    "gain_rd_db": "Relay-destination gain (dB)",
    "gain_re_db": "Relay-eavesdropper gain (dB)",
    "rate": "Target rate (bit/s/Hz)",
    "secrecy_rate": "Target secrecy rate (bit/s/Hz)",
    "stall_limit": "Stall limit (slots)",
    "nakagami_m": "Nakagami fading parameter, m",
    "rician_k": "Rician K-factor",
    "correlation": "Correlation of known and true channels",
    "source_snr_db": "Source's SNR (dB)",
    "relay_snr_db": "Relays' SNR (dB)",
    "eavesdropper_snr_db": "Eavesdropper's mean SNR (dB)",
    "gain_se_db": "Source-eavesdropper gain (dB)",
    "eavesdropper_hears_source": "Eavesdropper hears the source",
    "eavesdropper_known": "Eavesdropper's channel is known",
}
_PHRASES = {
    "snr_db": "SNR {} dB",
    "relays": "K = {}",
    "buffer": "L = {}",
    "gain_sr_db": "S-R gain {} dB",
    "gain_rd_db": "R-D gain {} dB",
    "gain_re_db": "R-E gain {} dB",
    "relaying": "{} relaying",
    "nakagami_m": "Nakagami m = {}",
    "rician_k": "Rician factor {}",
    "correlation": "channel correlation {}",
    "source_snr_db": "source SNR {} dB",
    "relay_snr_db": "relay SNR {} dB",
    "eavesdropper_snr_db": "eavesdropper SNR {} dB",
    "gain_se_db": "S-E gain {} dB",
}
_PHRASES_OF_VALUES = {
    ("source_snr_db", None): "source at the common SNR",
    ("relay_snr_db", None): "relays at the common SNR",
    ("eavesdropper_snr_db", None): "eavesdropper SNR from its gain",
    ("eavesdropper_hears_source", True): "eavesdropper hears both hops",
    ("eavesdropper_hears_source", False): "eavesdropper hears only the relays",
    ("eavesdropper_known", True): "eavesdropper's channel known",
    ("eavesdropper_known", False): "eavesdropper's channel unknown",
    ("secrecy_test", "paper"): "secrecy by SNR thresholds",
    ("secrecy_test", "capacity"): "secrecy by capacity difference",
}
_CHANNEL_FIELDS = (
    *("nakagami_m", "rician_k", "correlation", "source_snr_db", "relay_snr_db"),
    *("eavesdropper_snr_db", "eavesdropper_known", "secrecy_test"),
)
_ENDS = {
    "se": "source-eavesdropper",
    "sr": "source-relay",
    "rd": "relay-destination",
    "re": "relay-eavesdropper",
}


def plainly(name: str, value: Any) -> str:
    words = name.replace("_", " ")
    if isinstance(value, bool):
        return words if value else f"no {words}"
    return f"{words} {as_word(value)}"


def phrase(name: str, value: Any) -> str:
    if special := _PHRASES_OF_VALUES.get((name, value)):
        return special
    return _PHRASES[name].format(as_word(value)) if name in _PHRASES else plainly(name, value)


def _is_stated(name: str, scenario: Scenario) -> bool:
    """Whether a setting has an effect, and is either a major one or not at its default."""
    has_own_powers = None not in (scenario.source_snr_db, scenario.relay_snr_db)
    by_capacity = scenario.secrecy_test == "capacity"
    if (name == "rate" and by_capacity) or (name == "snr_db" and has_own_powers):
        return False
    major = ("relays", "buffer", "snr_db", "secrecy_rate" if by_capacity else "rate", "relaying")
    return name in major or getattr(scenario, name) != getattr(Scenario, name)


def shared_phrases(scenarios: Sequence[Scenario], x: str) -> list[str]:
    """What the scenarios share, leaving out minor settings at their defaults."""
    phrases = []
    for name in Scenario.names():
        values = {getattr(scenario, name) for scenario in scenarios}
        if name == "stall_limit":
            # It can decide which policy wins, so it is stated even if labels could hide it.
            limits = dict.fromkeys(s.stall_limit for s in scenarios if s.relaying == "af")
            if limits and (x != name or len(limits) == 1):
                is_mixed = any(scenario.relaying != "af" for scenario in scenarios)
                listed = " or ".join(map(as_word, limits))
                where = " under af" if is_mixed else ""
                phrases.append(f"stall limit {listed}{where}")
        elif len(values) == 1 and any(_is_stated(name, scenario) for scenario in scenarios):
            phrases.append(phrase(name, values.pop()))
    return phrases


def each_once(values: Iterable[float]) -> str:
    """A value for each relay, or just one if they are alike."""
    texts = [f"{value:g}" for value in values]
    return ", ".join(texts) if len(set(texts)) > 1 else texts[0]


def _mean_snrs(scenarios: Sequence[Scenario], hop: str) -> str:
    means = [scenario.mean_snr_db(hop) for scenario in scenarios if hop in scenario.hops]
    return span(itertools.chain(*means)) if len(set(means)) > 1 else each_once(means[0])


def _threshold(scenarios: Sequence[Scenario]) -> str:
    snrs, rates = [4**each.rate - 1 for each in scenarios], span(each.rate for each in scenarios)
    decibels = span((10 * math.log10(snr) for snr in snrs), ".2f")
    gate = f"SNR {decibels} dB ({span(snrs)}), for rate {rates} bit/s/Hz"
    if all(scenario.secrecy_test == "capacity" for scenario in scenarios):
        gate = "none, as the secrecy test compares capacities"
    overheard = [scenario.secrecy_rate for scenario in scenarios if scenario.eavesdropper]
    secrecy = [f"secrecy rate {span(overheard)}"] if overheard else []
    if len(overheard) < len(scenarios):
        secrecy.append("no eavesdropper")
    return f"{gate}; {', or '.join(secrecy)}"


def describe(scenarios: Sequence[Scenario]) -> list[str]:
    """The lines that stand above a table."""
    values = {name: [getattr(each, name) for each in scenarios] for name in Scenario.names()}
    relaying = f"{span(values['relaying'])} relaying"
    if limits := [each.stall_limit for each in scenarios if each.relaying == "af"]:
        relaying += f", stall limit {span(limits, 'd')}"
    hops = max((scenario.hops for scenario in scenarios), key=len)
    lines = [
        f"Scenario   relays {span(values['relays'])}, buffer {span(values['buffer'])}, "
        f"SNR {span(values['snr_db'])} dB, {relaying}",
        f"Mean SNR   {'; '.join(f'{_ENDS[hop]} {_mean_snrs(scenarios, hop)} dB' for hop in hops)}",
        f"Threshold  {_threshold(scenarios)}",
    ]
    changed = [name for name in _CHANNEL_FIELDS if {*values[name]} != {getattr(Scenario, name)}]
    if changed:
        lines.append(f"Channel    {', '.join(f'{n} {span(values[n])}' for n in changed)}")
    return lines
