"""Made-up results to draw, and ways to read a figure back."""

import mcrelay
from mcrelay import Estimate, Result, Scenario
from mcrelay.figures.caption import CAPTION
from mcrelay.figures.style import new_axes
from mcrelay.relay.metrics import METRICS


def plot(*sources, **options):
    return mcrelay.plot(*sources, **{"ax": new_axes(with_pyplot=False), **options})


def near(value):
    return Estimate(value, 0.8 * value, 1.25 * value)


def result(policy="rule", method="monte-carlo", point=None, **values):
    """`values` are settings and metrics. A metric may be a bare number."""
    given = {name: values.pop(name) for name in METRICS if name in values}
    metrics = {n: near(v) if isinstance(v, int | float) else v for n, v in given.items()}
    return Result(
        policy=policy,
        method=method,
        seed=0,
        stop="slots",
        point=point or {},
        scenario=Scenario(**values),
        metrics=dict.fromkeys(METRICS) | metrics,
    )


def curves(ax):
    lines, labels = ax.get_legend_handles_labels()
    return dict(zip(labels, lines, strict=True))


def marks(ax, kind):
    return [xy for line in ax.lines if line.get_gid() == kind for xy in line.get_xydata().tolist()]


def caption(ax):
    texts = [text for text in (*ax.texts, *ax.figure.texts) if text.get_gid() == CAPTION]
    return " ".join(word for text in texts for word in text.get_text().split())
