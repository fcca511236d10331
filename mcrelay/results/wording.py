"""A model's settings in words: above a table, under a figure, and on its axes."""

from collections.abc import Mapping, Sequence
from typing import Any

from mcrelay.methods.options import Options
from mcrelay.model.metrics import Metric
from mcrelay.model.model import Model
from mcrelay.relay import wording as relay
from mcrelay.relay.metrics import METRICS
from mcrelay.relay.scenario import Scenario
from mcrelay.settings import span

_MOST_STATED = 8
"""In a caption. With more settings, those at their defaults are left out."""


def describe(*models: Model) -> list[str]:
    """The lines that stand above every table."""
    kind, scenarios = type(models[0]), [each for each in models if isinstance(each, Scenario)]
    if kind is Scenario:
        return relay.describe(scenarios)
    names = [name for name in kind.names() if not scenarios or name not in Scenario.names()]
    settings = ", ".join(f"{n} {span(getattr(each, n) for each in models)}" for n in names)
    line = f"Model      {kind.__name__}: {settings}" if names else f"Model      {kind.__name__}"
    return [line, *relay.describe(scenarios)] if scenarios else [line]


def describe_aim(options: Options) -> str:
    aim = f"{', '.join(options.targets)} to within {100 * (options.precision or 0):g}%"
    return f"{aim}, down to {options.stop_below:g}" if options.stop_below else aim


def describe_columns(model: Model, metrics: Mapping[str, Metric]) -> list[str]:
    """What a table's columns mean, as far as the model says."""
    is_papers = isinstance(model, Scenario) and "waste" in metrics
    others = [
        f"{metric.heading or name}: {title_of(name, metric)}."
        for name, metric in metrics.items()
        if (metric.label or metric.unit) and not (is_papers and name in METRICS)
    ]
    sentences = [relay.COLUMNS, *others] if is_papers else others
    return [" ".join(sentences)] if sentences else []


def title_of(name: str, metric: Metric | None = None) -> str:
    """For an axis, which shows a setting unless it has a `metric`."""
    words = name.replace("_", " ")
    if metric:
        label = metric.label or words[:1].upper() + words[1:]
        return f"{label} ({metric.unit})" if metric.unit else label
    words = words.removesuffix(" db") + " (dB)" if name.endswith("_db") else words
    return relay.TITLES.get(name, words[:1].upper() + words[1:])


def phrase(model: Model, name: str, value: Any) -> str:
    return relay.phrase(name, value) if isinstance(model, Scenario) else relay.plainly(name, value)


def shared_settings(models: Sequence[Model], x: str = "") -> list[str]:
    """A sentence on what the models share, leaving out minor settings at their defaults."""
    if not models:
        return []
    kind, scenarios = type(models[0]), [each for each in models if isinstance(each, Scenario)]
    phrases = relay.shared_phrases(scenarios, x) if len(scenarios) == len(models) else []
    own = {n: v for n, v in kind.defaults().items() if not scenarios or n not in Scenario.names()}
    for name, default in own.items():
        value, *others = {getattr(model, name, None) for model in models}
        if not others and (len(own) <= _MOST_STATED or value != default):
            phrases.append(relay.plainly(name, value))
    if kind is not Scenario and len({type(model).__name__ for model in models}) == 1:
        phrases.insert(0, kind.__name__)
    return [", ".join(phrases) + "."] if phrases else []
