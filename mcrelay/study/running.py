"""The functions that run simulations from Python."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mcrelay.errors import DivergenceError, SettingError
from mcrelay.methods.options import Options, Workers
from mcrelay.progress import Progress, silent
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.relay.rules.finding import find_again, find_rule
from mcrelay.relay.scenario import Scenario, check_scenario
from mcrelay.result import Result
from mcrelay.storage.commands import recorded_command
from mcrelay.storage.folders import folder_of
from mcrelay.storage.output import OutputFile
from mcrelay.study.grid import Sweep
from mcrelay.study.loading import load_study
from mcrelay.study.request import Policies, PolicyLike, check_rule, request
from mcrelay.study.results import Results
from mcrelay.study.sweep_request import request_sweep
from mcrelay.study.workers import connect

if TYPE_CHECKING:
    from mcrelay.study.job import Job
    from mcrelay.study.sweep_job import SweepJob

Out = str | os.PathLike[str] | None


def job_for(
    study: Results | Sweep,
    output: OutputFile | None,
    workers: Workers,
    progress: Progress,
    trainer: Trainer = Training.run,
) -> "Job | SweepJob":
    # Numba is slow to import, so it waits until the input has passed its checks.
    from mcrelay.study.job import Job
    from mcrelay.study.sweep_job import SweepJob

    if isinstance(study, Sweep):
        return SweepJob(study, output, workers, progress)
    return Job(study, output, workers, progress, trainer)


def revive_rules(study: Results | Sweep, rules: list[Any]) -> None:
    """Give each rule that has work left its function again."""
    offered, live = [find_rule(rule) for rule in rules], {}
    for index, result in enumerate(study):
        if result.rule and not result.complete:
            if result.policy not in live:
                live[result.policy] = find_again(result.rule, offered, folder_of(study.file))
                check_rule(live[result.policy])
            rule = live[result.policy].given(result.rule.parameters)
            study.results[index] = dataclasses.replace(result, rule=rule)


def _start(
    study: Results | Sweep, out: Out, overwrite: bool, workers: Workers, progress: Progress
) -> None:
    study.command = recorded_command(sys.orig_argv)
    with contextlib.nullcontext() if out is None else OutputFile(out, overwrite) as output:
        job_for(study, output, workers, progress).start()


def run(
    scenario: Scenario,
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

    `settings` are `slots`, `seed`, `replicas`, `warmup`, `trace`, `precision`, `precision_of`,
    `rare` and any hyperparameters.
    Nothing is written unless `out` names a file.
    """
    options = Options(**{name: settings.pop(name) for name in Options.names() if name in settings})
    if options.trace and out is None:
        raise SettingError("trace", True, "needs `out`, the file to write it to")
    results = request(scenario, policies, options, settings)
    with connect(threads, executor, scheduler) as workers:
        _start(results, out, overwrite, workers, progress)
    return results


def sweep(
    scenario: Scenario,
    policies: Policies = None,
    vary: Mapping[str, Any] | None = None,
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

    >>> study = sweep(Scenario(relaying="df"), "max-link", {"snr_db": "10:5:20"}, exact=True)
    >>> study.array("cop").shape
    (1, 3)
    """
    check_scenario(scenario)
    study = request_sweep(scenario.as_dict(), policies, vary or {}, settings)
    with connect(threads, executor, scheduler) as workers:
        _start(study, out, overwrite, workers, progress)
    return study


def simulate(scenario: Scenario, policy: PolicyLike, **settings: Any) -> Result:
    """Simulate one policy: a built-in name, a policy's file or a `Policy`. Keywords as for `run`.

    >>> result = simulate(Scenario(), "max-link", slots=1_000_000, seed=0)
    >>> round(result.sop.value, 3)
    0.005
    """
    result = run(scenario, [policy], **settings)[0]
    if result.stop == "diverged":
        raise DivergenceError(result.notes[0])
    return result


def solve(scenario: Scenario, policy: PolicyLike, **settings: Any) -> Result:
    """Exact long-run metrics from the Markov chain, for `"optimal"` too. Keywords as for `run`.

    >>> print(f"{solve(Scenario(relaying='df'), 'optimal').waste.value:.6e}")
    8.511513e-11
    """
    for name in settings.keys() & {"slots", "replicas", "warmup"}:
        raise SettingError(name, settings[name], "applies only to a simulation")
    return simulate(scenario, policy, exact=True, **settings)


def resume(
    path: str | os.PathLike[str],
    *,
    rules: Iterable[Any] = (),
    threads: int | None = None,
    executor: Any = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Results | Sweep:
    """Finish an interrupted run or sweep in its own file, with the counts of an unbroken one.

    `rules` are the functions that it was begun with.
    """
    with OutputFile.existing(path) as output, connect(threads, executor, scheduler) as workers:
        study = load_study(path)
        revive_rules(study, list(rules))
        job_for(study, output, workers, progress).resume()
    return study
