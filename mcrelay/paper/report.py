"""The verdicts with their evidence, as text and as plain values."""

import collections
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcrelay.model.metrics import Estimate
from mcrelay.paper.claims import Claim, Finding, Readings, Trend, judge
from mcrelay.paper.measuring import Measurements
from mcrelay.paper.plan import DQL, FIXED_EAVESDROPPER, PAPER, VARIANTS, Experiment
from mcrelay.paper.rules import Verdict, left_out
from mcrelay.results.studies import Result
from mcrelay.results.table import aligned, number, rounded_up, wrapped
from mcrelay.results.wording import describe

_SETTINGS = {
    "stall_limit": "stall limit",
    "relaying": "relaying mode",
    "eavesdropper_snr_db": "eavesdropper's SNR",
}
_METRICS = {"cop": "COP", "sop": "SOP", "waste": "waste"}


def _value(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    if estimate.high and not estimate.value:
        return f"<{number(rounded_up(estimate.high), 2)}"
    return number(estimate.value, 2)


def _with_interval(estimate: Estimate | None) -> str:
    if not (estimate and estimate.value) or estimate.low is None or estimate.high is None:
        return _value(estimate)
    return f"{_value(estimate)} ({number(estimate.low, 2)}, {number(estimate.high, 2)})"


def _where(value: Any) -> str:
    if value in FIXED_EAVESDROPPER.values():
        return f"with the eavesdropper's SNR fixed at {value:g} dB"
    return f"at a stall limit of {value:,}" if isinstance(value, int) else f"under {value}"


def _with_cause(verdict: Verdict) -> str:
    return f"{verdict} ({verdict.cause})" if verdict.cause else str(verdict)


def _sensitivity(finding: Finding, setting: str) -> str:
    others = finding.variants[setting]
    if {*others.values()} == {finding.verdict}:
        return f"The same verdict {' and '.join(map(_where, others))}."
    each = "; ".join(f"{_with_cause(verdict)} {_where(value)}" for value, verdict in others.items())
    if finding.depends_on(setting):
        return f"Depends on the {_SETTINGS[setting]}: {each}."
    return f"It {each}."


def _plain_verdict(verdict: Verdict | None) -> dict[str, str | None]:
    return {"verdict": verdict and str(verdict), "cause": verdict and verdict.cause}


def _plain(estimate: Estimate | None) -> dict[str, Any] | None:
    return None if estimate is None else dataclasses.asdict(estimate)


@dataclass(frozen=True)
class Report:
    plan: Experiment
    seed: int
    measured: Measurements

    @property
    def findings(self) -> list[Finding]:
        return judge(self.plan, self.measured.readings, self.measured.variants)

    @property
    def is_whole(self) -> bool:
        """False if a training diverged or a point failed."""
        readings = self.measured.readings.values()
        parts = [part for result in readings for part in result.trainings or [result]]
        return all(part.complete and part.stop != "diverged" for part in parts)

    def _points(
        self, claim: Claim, readings: Readings
    ) -> Iterator[tuple[float, list[Result | None], Verdict | None]]:
        """For each point: its place on the axis, each policy's result, and its verdict."""
        steps = claim.steps(*claim.curves(self.plan, readings))
        for scenario, step in zip(claim.scenarios(self.plan), steps, strict=True):
            results = [readings.get((scenario, policy)) for policy in claim.policies]
            yield getattr(scenario, claim.axis), results, step

    def _method(self) -> dict[str, str]:
        seeds, outer = self.plan.train_seeds, left_out(self.plan.train_seeds)
        spanned = f"all but {outer} at each end" if outer else "all"
        return {
            "Run": f"seed {self.seed}; {seeds} trainings at each point, each measured to within "
            f"{self.plan.precision:.0%} by the cheapest method. DQL is {DQL}.",
            "Values": "A baseline has its 95% interval. A learner has its median training, and an "
            f"interval that spans {spanned} of the trainings' own 95% intervals. <x: no events (in "
            "the median training), and x is the interval's upper end.",
            "Rule": "One value is below another if their intervals do not meet or, between two "
            "sets of trainings, if a rank test says so. A claim holds if all of its "
            "comparisons do, fails if any is reversed, and otherwise cannot be resolved. A trend "
            "compares every pair of points.",
            "Checks": "Each claim is judged again, at all of its points, with other stall limits "
            "and relaying modes, where the policies are not retrained; and with the "
            "eavesdropper's SNR held fixed as the power rises, where they are.",
        }

    def cautions(self) -> list[str]:
        notes = []
        if self.plan.episodes:
            notes.append(
                f"This is a quick look: training is cut to {self.plan.episodes:,} episodes, with "
                "fewer points, seeds and slots. Its verdicts on learners are not about the paper's "
                "full recipe."
            )
        checked = [each for others in self.measured.variants.values() for each in others.values()]
        for where, tables in (("figures", [self.measured.readings]), ("checks", checked)):
            results = [result for table in tables for result in table.values()]
            problems = {
                "have no value, so they decide nothing": [r for r in results if not r.waste],
                "have not settled": [r for r in results if r.waste and r.settled is False],
            }
            for problem, found in problems.items():
                if found:
                    names = ", ".join(dict.fromkeys(result.policy for result in found))
                    notes.append(
                        f"{len(found)} of the {len(results)} results in the {where} ({names}) "
                        f"{problem}; `mcrelay show` on the result files says why."
                    )
        return notes

    def _reversals(self, claim: Claim) -> Iterator[str]:
        """The points that go both ways, which a verdict that stays the same would hide."""
        tables = {PAPER.stall_limit: self.measured.readings}
        for others in self.measured.variants.values():
            tables |= others
        steps = {key: claim.steps(*claim.curves(self.plan, each)) for key, each in tables.items()}
        for index, scenario in enumerate(claim.scenarios(self.plan)):
            holds, fails = (
                " and ".join(_where(key) for key in steps if steps[key][index] == verdict)
                for verdict in (Verdict.HOLDS, Verdict.FAILS)
            )
            if holds and fails:
                place = f"{claim.axis} {getattr(scenario, claim.axis):g}"
                yield f"The row for {place} holds {holds}, but fails {fails}."

    def _evidence(self, index: int, finding: Finding) -> str:
        claim, metrics = finding.claim, (finding.claim.metric, "waste")
        headings = [
            heading
            for policy in claim.policies
            for heading in (f"{policy} {_METRICS[claim.metric]} (low, high)", "waste")
        ]
        rows = [[claim.axis, *headings, "step" if isinstance(claim, Trend) else "here"]]
        for place, results, step in self._points(claim, self.measured.readings):
            cells = [
                show(getattr(result, metric, None))
                for result in results
                for show, metric in zip((_with_interval, _value), metrics, strict=True)
            ]
            rows.append([f"{place:g}", *cells, step.value if step else ""])
        title = (
            f"{index}. {claim.text} (Figure {claim.figure}): {_with_cause(finding.verdict).upper()}"
        )
        checks = [
            *[_sensitivity(finding, each) for each in finding.variants],
            *self._reversals(claim),
        ]
        lines = [*aligned(rows).splitlines(), *wrapped(checks, 2).splitlines()]
        return "\n   ".join([wrapped([title], 3), *lines])

    def _summary(self) -> str:
        rows = [["", "verdict", "depends on", "claim"]]
        for index, finding in enumerate(self.findings, 1):
            settings = [_SETTINGS[each] for each in finding.variants if finding.depends_on(each)]
            depends = ", ".join(setting.split()[0].removesuffix("'s") for setting in settings)
            rows.append([f"{index}.", finding.verdict.value, depends or "-", finding.claim.text])
        counts = collections.Counter(str(finding.verdict) for finding in self.findings)
        words = dict.fromkeys(map(str, Verdict))
        total = "; ".join(f"{word}: {counts[word]}" for word in words).capitalize()
        return f"{aligned(rows)}\n{total}."

    def __str__(self) -> str:
        method = [f"{name:<11}{text}" for name, text in self._method().items()]
        parts = [
            wrapped([*describe(PAPER), *method], 11),
            *[self._evidence(*each) for each in enumerate(self.findings, 1)],
            self._summary(),
            wrapped(self.cautions(), 2),
        ]
        return "\n\n".join(filter(None, parts))

    def _plain_points(self, claim: Claim, readings: Readings) -> list[dict[str, Any]]:
        return [
            {
                claim.axis: place,
                **_plain_verdict(step),
                **{
                    policy: {name: _plain(getattr(result, name, None)) for name in _METRICS}
                    for policy, result in zip(claim.policies, results, strict=True)
                },
            }
            for place, results, step in self._points(claim, readings)
        ]

    def _plain_finding(self, finding: Finding) -> dict[str, Any]:
        claim, variants = finding.claim, self.measured.variants
        return {
            "claim": claim.text,
            "figure": claim.figure,
            "metric": claim.metric,
            **_plain_verdict(finding.verdict),
            "depends_on": [setting for setting in variants if finding.depends_on(setting)],
            "points": self._plain_points(claim, self.measured.readings),
            "checks": [
                {
                    setting: value,
                    "retrained": setting not in VARIANTS,
                    **_plain_verdict(finding.variants[setting][value]),
                    "points": self._plain_points(claim, readings),
                }
                for setting, others in variants.items()
                for value, readings in others.items()
            ],
        }

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return {
            "seed": self.seed,
            "plan": dataclasses.asdict(self.plan),
            "method": {name.lower(): text for name, text in self._method().items()},
            "notes": self.cautions(),
            "claims": [self._plain_finding(finding) for finding in self.findings],
            "results": [result.as_dict() for result in self.measured.readings.values()],
        }
