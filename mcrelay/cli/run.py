"""Simulate policies in one scenario; learners are trained first."""

import datetime
import secrets
import shlex
from pathlib import Path
from typing import Any

from mcrelay.cli.console import say, supervise
from mcrelay.cli.flags import (
    Parser,
    add_hyperparameters,
    add_output,
    add_policies,
    add_settings,
    given,
    spelled,
    typed,
)
from mcrelay.cli.show import print_results
from mcrelay.engine.options import Options, thread_count
from mcrelay.errors import INTERRUPTED, SettingError, WriteError
from mcrelay.policies.catalogue import LEARNERS, RUN_BY_DEFAULT
from mcrelay.progress import Progress
from mcrelay.scenario import Scenario
from mcrelay.settings import Settings
from mcrelay.storage.output import OutputFile
from mcrelay.study.job import Job
from mcrelay.study.request import policy_label, request
from mcrelay.study.results import Results, load


def add_flags(parser: Parser) -> None:
    add_policies(parser, RUN_BY_DEFAULT)
    add_output(parser, "the results file (default: a new one under outputs/)")
    parser.add_argument("--resume", metavar="FILE", help="finish an interrupted run")
    parser.add_argument(
        "--threads", type=typed, metavar="N", help="default: the cores that this process may use"
    )
    add_settings(parser, "simulation", Options, only=set(Options.names()) - {"exact"})
    add_settings(parser, "scenario", Scenario)
    add_hyperparameters(parser)


def new_output(arguments: dict[str, Any], prefix: str) -> OutputFile:
    name = f"{prefix}-{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}.h5"
    return OutputFile(arguments.get("out", Path("outputs", name)), "overwrite" in arguments)


def _check_unchanged(arguments: dict[str, Any], results: Results) -> None:
    """Flags beside --resume may repeat the first command, but not change it."""
    stored = results.scenario.as_dict() | results.options.as_dict() | results.hyperparameters
    stored["policy"] = tuple(result.policy for result in results)
    asked: dict[str, Any] = {}
    kinds: list[type[Settings]] = [Scenario, Options, *LEARNERS.values()]
    for settings in kinds:
        asked |= {
            name: settings.clean(name, arguments[name]) for name in given(arguments, settings)
        }
    if "policy" in arguments:
        asked["policy"] = tuple(dict.fromkeys(map(policy_label, arguments["policy"])))
    for name, value in asked.items():
        kept = stored.get(name, "its default")
        if spelled(value) != spelled(kept):
            problem = f"cannot change when resuming; the run has {spelled(kept)}"
            raise SettingError(name, value, problem)
    if (
        Path(arguments.get("out", arguments["resume"])).resolve()
        != Path(arguments["resume"]).resolve()
    ):
        raise SettingError("out", arguments["out"], "a resumed run goes on in its own file")


def _carry_out(
    results: Results, output: OutputFile, threads: int, arguments: dict[str, Any]
) -> int:
    def work(progress: Progress) -> None:
        job = Job(results, output, threads, progress)
        job.resume() if "resume" in arguments else job.start()

    how_to_resume = f"go on with: mcrelay run --resume {shlex.quote(str(output.path))}"
    try:
        has_finished = supervise(work)
    except WriteError as error:
        if not output.has_written and "resume" not in arguments:
            raise
        print_results(results, "json" in arguments)
        raise WriteError(f"{error}. The last checkpoint is kept; {how_to_resume}") from None
    print_results(results, "json" in arguments)
    if not has_finished:
        say(f"Interrupted; {how_to_resume}" if results.file else "Interrupted.")
        return INTERRUPTED
    return 1 if any(result.stop == "diverged" for result in results) else 0


def main(arguments: dict[str, Any], command: str) -> int:
    threads = thread_count(arguments.get("threads"))
    if "resume" in arguments:
        with OutputFile.existing(arguments["resume"]) as output:
            results = load(arguments["resume"])
            _check_unchanged(arguments, results)
            return _carry_out(results, output, threads, arguments)
    results = request(
        Scenario(**given(arguments, Scenario)),
        arguments.get("policy"),
        Options(**given(arguments, Options)),
        given(arguments, *LEARNERS.values()),
    )
    results.command = command
    with new_output(arguments, "solve" if results.options.exact else "run") as output:
        return _carry_out(results, output, threads, arguments)
