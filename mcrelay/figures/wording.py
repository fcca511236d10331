"""What settings and metrics are called in a figure."""

from collections.abc import Sequence
from typing import Any

from mcrelay.relay.scenario import Scenario
from mcrelay.study.axes import axis_text

_TITLES = {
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
    "cop": "Connection outage probability",
    "sop": "Secrecy outage probability",
    "drop": "Dropped packets per slot",
    "waste": "Waste (share of slots)",
    "throughput": "Throughput (packets per slot)",
    "delay": "Mean delay (slots)",
    "sop_per_transmission": "Secrecy outages per transmission",
    "secure_throughput": "Secure throughput (packets per slot)",
    "delay_p50": "Median delay (slots)",
    "delay_p90": "90th percentile of delay (slots)",
    "delay_p99": "99th percentile of delay (slots)",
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


def title_of(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def phrase(name: str, value: Any) -> str:
    if special := _PHRASES_OF_VALUES.get((name, value)):
        return special
    words = name.replace("_", " ")
    if isinstance(value, bool):
        return words if value else f"no {words}"
    return _PHRASES.get(name, words + " {}").format(axis_text(value))


def _is_stated(name: str, scenario: Scenario) -> bool:
    """Whether a setting has an effect, and is either a major one or not at its default."""
    has_own_powers = None not in (scenario.source_snr_db, scenario.relay_snr_db)
    by_capacity = scenario.secrecy_test == "capacity"
    if (name == "rate" and by_capacity) or (name == "snr_db" and has_own_powers):
        return False
    major = ("relays", "buffer", "snr_db", "secrecy_rate" if by_capacity else "rate", "relaying")
    return name in major or getattr(scenario, name) != getattr(Scenario, name)


def shared_settings(scenarios: Sequence[Scenario], x: str = "") -> list[str]:
    """A sentence on what the scenarios share, leaving out minor settings at their defaults."""
    phrases = []
    for name in Scenario.names():
        values = {getattr(scenario, name) for scenario in scenarios}
        if name == "stall_limit":
            # It can decide which policy wins, so it is stated even if labels could hide it.
            limits = dict.fromkeys(s.stall_limit for s in scenarios if s.relaying == "af")
            if limits and (x != name or len(limits) == 1):
                is_mixed = any(scenario.relaying != "af" for scenario in scenarios)
                listed = " or ".join(map(axis_text, limits))
                phrases.append(f"stall limit {listed}{' under af' * is_mixed}")
        elif len(values) == 1 and any(_is_stated(name, scenario) for scenario in scenarios):
            phrases.append(phrase(name, values.pop()))
    return [", ".join(phrases) + "."] if phrases else []
