"""The paper's claims, and what the measurements make of each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcrelay.paper.plan import DQL, PAPER, TQL, Experiment
from mcrelay.paper.rules import Sample, Verdict, about, below, everywhere, falling, somewhere
from mcrelay.relay.scenario import Scenario
from mcrelay.results.studies import Result

Readings = Mapping[tuple[Scenario, str], Result]
"""Each policy's result at each point of the figures."""
Curve = Sequence[Sample]


@dataclass(frozen=True)
class Claim:
    """About one metric of the paper's DQL along one axis."""

    text: str
    figure: str
    metric: str
    axis: str

    @property
    def policies(self) -> tuple[str, ...]:
        return (DQL,)

    def scenarios(self, plan: Experiment) -> list[Scenario]:
        return plan.scenarios(self.axis)

    def steps(self, *curves: Curve) -> list[Verdict | None]:
        """The verdict at each point, given a curve for each of `policies`."""
        raise NotImplementedError

    def verdict(self, *curves: Curve) -> Verdict:
        return everywhere(filter(None, self.steps(*curves)))

    def curves(self, plan: Experiment, readings: Readings) -> list[Curve]:
        def sample(result: Result | None) -> Sample:
            parts = result.trainings or [result] if result else [None]
            return [getattr(part, self.metric, None) for part in parts]

        return [
            [sample(readings.get((at, policy))) for at in self.scenarios(plan)]
            for policy in self.policies
        ]


@dataclass(frozen=True)
class Trend(Claim):
    rises: bool = False

    def steps(self, *curves: Curve) -> list[Verdict | None]:
        """Each point against the one before."""
        (curve,) = curves
        pairs = zip(curve, curve[1:], strict=False)
        ordered = [(a, b) if self.rises else (b, a) for a, b in pairs]
        return [None, *[below(*pair, among=math.comb(len(curve), 2)) for pair in ordered]]

    def verdict(self, *curves: Curve) -> Verdict:
        return falling(curves[0][::-1] if self.rises else curves[0])


@dataclass(frozen=True)
class Level(Claim):
    target: float
    factor: float

    def scenarios(self, plan: Experiment) -> list[Scenario]:
        return [PAPER]

    def steps(self, *curves: Curve) -> list[Verdict | None]:
        return [about(sample, self.target, self.factor) for sample in curves[0]]


@dataclass(frozen=True)
class Lead(Claim):
    rival: str
    times: float = 1
    at_any_point: bool = False

    @property
    def policies(self) -> tuple[str, ...]:
        return DQL, self.rival

    def steps(self, *curves: Curve) -> list[Verdict | None]:
        pairs = list(zip(*curves, strict=True))
        return [below(own, rival, self.times, len(pairs)) for own, rival in pairs]

    def verdict(self, *curves: Curve) -> Verdict:
        return (somewhere if self.at_any_point else everywhere)(filter(None, self.steps(*curves)))


CLAIMS = (
    Trend("COP falls with SNR", "7a", "cop", "snr_db"),
    Trend("SOP rises with the secrecy rate", "7b", "sop", "secrecy_rate", rises=True),
    Level(
        "SOP is about 1e-4 (within a factor of 3) at a secrecy rate of 0.1",
        "7b",
        "sop",
        "secrecy_rate",
        target=1e-4,
        factor=3,
    ),
    Trend("COP falls with the number of relays", "8a", "cop", "relays"),
    Trend("SOP falls with the number of relays", "8b", "sop", "relays"),
    Trend("COP falls with the buffer length", "9a", "cop", "buffer"),
    Trend("SOP falls with the buffer length", "9b", "sop", "buffer"),
    Lead("DQL's COP is below max-link's from 25 to 50 dB", "10a", "cop", "snr_db", "max-link"),
    Lead(
        "DQL's SOP is below max-ratio's for secrecy rates from 0.1 to 0.9",
        "10b",
        "sop",
        "secrecy_rate",
        "max-ratio",
    ),
    Lead(
        "DQL's SOP is at least 2.76 times below max-ratio's at some secrecy rate",
        "10b",
        "sop",
        "secrecy_rate",
        "max-ratio",
        times=2.76,
        at_any_point=True,
    ),
    Lead("DQL's COP is below TQL's", "10a", "cop", "snr_db", TQL),
    Lead("DQL's SOP is below TQL's", "10b", "sop", "secrecy_rate", TQL),
)


def policies_judged(plan: Experiment, scenario: Scenario) -> list[str]:
    """Those that some claim needs at this point."""
    claims = [claim for claim in CLAIMS if scenario in claim.scenarios(plan)]
    return list(dict.fromkeys(policy for claim in claims for policy in claim.policies))


@dataclass(frozen=True)
class Finding:
    claim: Claim
    verdict: Verdict
    variants: dict[str, dict[Any, Verdict]]
    """The verdict with each other value of each setting that was checked."""

    def depends_on(self, setting: str) -> bool:
        """A check that was too coarse to decide shows no dependence."""
        others = self.variants[setting].values()
        return any(str(each) != str(self.verdict) for each in others if each != Verdict.IMPRECISE)


def judge(
    plan: Experiment, readings: Readings, variants: Mapping[str, Mapping[Any, Readings]]
) -> list[Finding]:
    def verdict(claim: Claim, readings: Readings) -> Verdict:
        return claim.verdict(*claim.curves(plan, readings))

    return [
        Finding(
            claim,
            verdict(claim, readings),
            {
                setting: {value: verdict(claim, each) for value, each in others.items()}
                for setting, others in variants.items()
            },
        )
        for claim in CLAIMS
    ]
