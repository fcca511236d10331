"""The functions that run simulations from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mcrelay.errors import DivergenceError, SettingError
from mcrelay.model.model import Model
from mcrelay.progress import Progress, silent
from mcrelay.relay.support import kind_of
from mcrelay.results.loading import load_grid
from mcrelay.results.studies import Result, Results, Sweep
from mcrelay.results.ties import LABEL, as_cases
from mcrelay.storage.output import OutputFile
from mcrelay.study.policies import Policies, PolicyLike
from mcrelay.study.request import request
from mcrelay.study.reviving import revive
from mcrelay.study.runner import Runner, start
from mcrelay.study.workers import connect

Out = str | os.PathLike[str] | None


def run(
    scenario: Model,
    policies: Policies = None,
    *,
    threads: int | None = None,
    executor: Any = None,
    scheduler: str | None = None,
    out: Out = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Results:
    """Simulate several policies, by default those of the main job. Learners are trained first.

    `settings` are the options of a run, such as `slots`, `seed`, `precision` and `auto`, and any
    hyperparameters or rules' parameters. Nothing is written unless `out` names a file.
    """
    kind_of(scenario)
    if settings.get("trace") and out is None:
        raise SettingError("trace", True, "needs `out`, the file to write it to")
    results = request(type(scenario), scenario.as_dict(), policies, settings)
    with connect(threads, executor, scheduler) as workers:
        start(results, out, overwrite, workers, progress)
    return results


def sweep(
    scenario: Model | Mapping[str, Model] | Sequence[Model | tuple[str, Model]],
    policies: Policies = None,
    vary: Mapping[Any, Any] | None = None,
    *,
    threads: int | None = None,
    executor: Any = None,
    scheduler: str | None = None,
    out: Out = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Sweep:
    """`run` at each point of a grid. With `exact=True`, it solves wherever it can.

    `vary` maps a setting to its values, or a tuple of settings that move together to a tuple of
    values for each point. In place of one scenario, give several by label: `{"near": a, "far": b}`.

    >>> from mcrelay import Scenario
    >>> study = sweep(Scenario(relaying="df"), "max-link", {"snr_db": "10:5:20"}, exact=True)
    >>> study.array("cop").shape
    (1, 3)
    """
    if isinstance(scenario, Mapping | Sequence) and not isinstance(scenario, str):
        scenario, cases = as_cases(scenario)
        vary = {LABEL: cases, **(vary or {})}
    kind_of(scenario)
    study = request(type(scenario), scenario.as_dict(), policies, settings, vary or {})
    with connect(threads, executor, scheduler) as workers:
        start(study, out, overwrite, workers, progress)
    return study


def simulate(scenario: Model, policy: PolicyLike | None = None, **settings: Any) -> Result:
    """Simulate one policy, or a model that needs none. Keywords as for `run`.

    >>> from mcrelay import Scenario
    >>> result = simulate(Scenario(), "max-link", slots=1_000_000, seed=0)
    >>> round(result.sop.value, 3)
    0.005
    """
    kind_of(scenario)
    if policy is None and scenario.actions:
        raise SettingError("policy", None, "must be given, as this model has actions")
    result = run(scenario, None if policy is None else [policy], **settings)[0]
    if result.stop == "diverged":
        raise DivergenceError(result.notes[0])
    return result


def solve(scenario: Model, policy: PolicyLike | None = None, **settings: Any) -> Result:
    """Exact long-run metrics from the Markov chain, for `"optimal"` too. Keywords as for `run`.

    >>> from mcrelay import Scenario
    >>> print(f"{solve(Scenario(relaying='df'), 'optimal').waste.value:.6e}")
    8.511513e-11
    """
    for name in settings.keys() & {"slots", "replicas", "warmup"}:
        raise SettingError(name, settings[name], "applies only to a simulation")
    return simulate(scenario, policy, exact=True, **settings)


def resume(
    path: str | os.PathLike[str],
    *,
    model: Any = None,
    rules: Iterable[Any] = (),
    threads: int | None = None,
    executor: Any = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Results | Sweep:
    """Finish an interrupted run or sweep in its own file, with the counts of an unbroken one.

    `model` is the class, and `rules` are the functions, that it was begun with.
    """
    with OutputFile.existing(path) as output, connect(threads, executor, scheduler) as workers:
        study = load_grid(path)
        revive(study, model, rules)
        Runner(study, output, workers, progress).resume()
    return study
