"""The functions that run simulations from Python."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterable
from typing import Any

from mcrelay.engine.options import Options, thread_count
from mcrelay.errors import DivergenceError, SettingError
from mcrelay.policies.policy import Policy
from mcrelay.progress import Progress, silent
from mcrelay.result import Result
from mcrelay.scenario import Scenario
from mcrelay.storage.output import OutputFile
from mcrelay.study.job import Job
from mcrelay.study.request import PolicyLike, request
from mcrelay.study.results import Results, load


def run(
    scenario: Scenario,
    policies: Iterable[PolicyLike] | PolicyLike | None = None,
    *,
    threads: int | None = None,
    out: str | os.PathLike[str] | None = None,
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
    if isinstance(policies, str | os.PathLike | Policy):
        policies = [policies]
    results, threads = request(scenario, policies, options, settings), thread_count(threads)
    results.command = shlex.join(sys.orig_argv)
    with contextlib.nullcontext() if out is None else OutputFile(out, overwrite) as output:
        Job(results, output, threads, progress).start()
    return results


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
    path: str | os.PathLike[str], *, threads: int | None = None, progress: Progress = silent
) -> Results:
    """Finish an interrupted run in its own file, with the counts of an unbroken one."""
    with OutputFile.existing(path) as output:
        results = load(path)
        Job(results, output, thread_count(threads), progress).resume()
    return results
