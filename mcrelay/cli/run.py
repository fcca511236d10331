"""The `run` command."""

import contextlib
import datetime
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mcrelay.cli.console import say, supervise
from mcrelay.cli.flags import (
    add_hyperparameters,
    add_output,
    add_policies,
    add_scenario,
    add_settings,
    given,
    model_of,
    policy_settings,
    scenario_fields,
)
from mcrelay.cli.parser import Parser
from mcrelay.cli.resuming import check_unchanged
from mcrelay.cli.show import print_results
from mcrelay.errors import INTERRUPTED, SettingError, WorkerError, WriteError
from mcrelay.methods.options import Options, Workers
from mcrelay.model.storing import is_stand_in
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import DEEP, RUN_BY_DEFAULT
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.relay.rules.finding import names_a_rule
from mcrelay.results.loading import load_grid
from mcrelay.results.studies import Results, Sweep
from mcrelay.settings import typed
from mcrelay.storage.commands import resume_command
from mcrelay.storage.output import OutputFile
from mcrelay.study.request import request
from mcrelay.study.reviving import revive
from mcrelay.study.runner import Runner
from mcrelay.study.training_ahead import training_ahead
from mcrelay.study.workers import connect, process_workers

_HOW_TO_GET = {
    **dict.fromkeys(
        (".csv", ".mat", ".xlsx", ".tex"), "`mcrelay export` then gives CSV, MAT or LaTeX"
    ),
    **dict.fromkeys((".png", ".pdf", ".svg"), "`mcrelay plot` then draws it"),
    ".json": "--json prints JSON",
}


def add_threads(parser: Parser) -> None:
    parser.add_argument(
        "--threads", type=typed, metavar="N", help="default: the cores that this process may use"
    )


def add_workers(parser: Parser) -> None:
    add_threads(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")


def add_shared_flags(parser: Parser, options: Iterable[str]) -> None:
    add_policies(parser, RUN_BY_DEFAULT)
    add_output(parser, "the results file (default: a new one under outputs/)")
    parser.add_argument("--resume", metavar="FILE", help="finish an interrupted file")
    add_workers(parser)
    add_settings(parser, "simulation", Options, only=options)
    add_scenario(parser)
    add_hyperparameters(parser)


def add_flags(parser: Parser) -> None:
    add_shared_flags(parser, set(Options.names()) - {"exact"})
    parser.elsewhere = {"--vary": "`sweep`", "--exact": "`sweep`; for one scenario, use `solve`"}


def new_path(prefix: str) -> Path:
    name = f"{prefix}-{datetime.datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    return Path("outputs", name)


def new_output(arguments: dict[str, Any], prefix: str) -> OutputFile:
    out = Path(arguments.get("out", new_path(prefix).with_suffix(".h5")))
    if advice := _HOW_TO_GET.get(out.suffix.lower()):
        problem = f"this command writes HDF5, so name it {out.with_suffix('.h5')}; {advice}"
        raise SettingError("out", out, problem)
    return OutputFile(out, arguments.get("overwrite", False))


def connected(arguments: dict[str, Any]) -> contextlib.AbstractContextManager[Workers]:
    return connect(arguments.get("threads"), scheduler=arguments.get("scheduler"))


@contextlib.contextmanager
def _suited_to(study: Results | Sweep, workers: Workers) -> Iterator[tuple[Workers, Trainer]]:
    """Puts deep learners in processes: a run's trainings, or all the points of a sweep."""
    if isinstance(study, Results):
        with training_ahead(study, workers.threads) as trainer:
            yield workers, trainer
        return
    trainings = sum(r.runnable in DEEP for r in study if not r.complete)
    count = min(workers.threads, len(study))
    if workers.executor or min(count, trainings) < 2:
        yield workers, Training.run
        return
    with process_workers(workers.threads, count) as processes:
        yield processes, Training.run


def carry_out(
    study: Results | Sweep, output: OutputFile, workers: Workers, arguments: dict[str, Any]
) -> int:
    def work(progress: Progress) -> None:
        runner = Runner(study, output, workers, progress, trainer)
        if "resume" in arguments:
            runner.resume()
        else:
            runner.start()

    command = "sweep" if isinstance(study, Sweep) else "run"
    how_to_resume = f"go on with: {resume_command(command, output.path)}"
    try:
        with _suited_to(study, workers) as (workers, trainer):
            has_finished = supervise(work)
    except (WriteError, WorkerError) as error:
        if not output.has_written and "resume" not in arguments:
            raise
        print_results(study, arguments.get("json", False))
        raise type(error)(f"{error}. The last checkpoint is kept; {how_to_resume}") from None
    print_results(study, arguments.get("json", False))
    if not has_finished:
        say(f"Interrupted; {how_to_resume}" if study.file else "Interrupted.")
        return INTERRUPTED
    return 1 if any(result.stop in ("diverged", "failed") for result in study) else 0


def resume(arguments: dict[str, Any]) -> int:
    with connected(arguments) as workers, OutputFile.existing(arguments["resume"]) as output:
        study = load_grid(arguments["resume"])
        check_unchanged(arguments, study)
        model = None if is_stand_in(model_of(arguments)) else model_of(arguments)
        revive(study, model, filter(names_a_rule, arguments.get("policy", [])))
        return carry_out(study, output, workers, arguments)


def requested(arguments: dict[str, Any], vary: dict[Any, Any] | None = None) -> Any:
    model, fields = model_of(arguments), scenario_fields(arguments)
    settings = given(arguments, Options) | policy_settings(arguments)
    return request(model, fields, arguments.get("policy"), settings, vary, arguments)


def main(arguments: dict[str, Any], command: str) -> int:
    if "resume" in arguments:
        return resume(arguments)
    results = requested(arguments)
    results.command = command
    prefix = "solve" if results.options.exact else "run"
    with connected(arguments) as workers, new_output(arguments, prefix) as output:
        return carry_out(results, output, workers, arguments)
