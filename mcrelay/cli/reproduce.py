"""The `reproduce` command."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcrelay.cli.console import print_json, say, supervise
from mcrelay.cli.flags import add_json, add_settings, given
from mcrelay.cli.parser import Parser
from mcrelay.cli.run import add_workers, connected, new_path
from mcrelay.errors import INTERRUPTED, SettingError, WorkerError, WriteError, optional
from mcrelay.methods.options import Workers
from mcrelay.paper.folder import Request, new_folder, resumed_folder, write_text
from mcrelay.paper.plan import FULL, QUICK
from mcrelay.progress import Progress
from mcrelay.storage.commands import resume_command
from mcrelay.study.workers import process_workers

if TYPE_CHECKING:
    from mcrelay.paper.report import Report


def add_flags(parser: Parser) -> None:
    parser.add_argument(
        "--out", metavar="FOLDER", help="for results and pictures (default: a new one in outputs/)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a reproduction in FOLDER")
    parser.add_argument("--resume", metavar="FOLDER", help="finish an interrupted reproduction")
    add_json(parser)
    add_workers(parser)
    add_settings(parser, "reproduction", Request)


@contextlib.contextmanager
def _workers(arguments: dict[str, Any]) -> Iterator[Workers]:
    with connected(arguments) as workers:
        if workers.executor or workers.threads == 1:
            yield workers
            return
        count = min(workers.threads, 16)  # no sweep here keeps more busy
        with process_workers(count, count) as processes:
            yield processes


def _folder(arguments: dict[str, Any]) -> Path:
    resumed = arguments.get("resume")
    out = Path(os.path.expanduser(arguments.get("out", resumed or new_path("reproduce"))))
    if resumed and os.path.realpath(out) != os.path.realpath(os.path.expanduser(resumed)):
        raise SettingError("out", out, "a resumed reproduction goes on in its own folder")
    return out


def _measure(request: Request, folder: Path, command: str, workers: Workers) -> Report | None:
    """None if Ctrl-C stopped it."""
    plan, reports = QUICK if request.quick else FULL, []

    def work(progress: Progress) -> None:
        from mcrelay.paper.measuring import Measuring  # imports Numba and SciPy
        from mcrelay.paper.report import Report

        announced = set()

        def announce(activity: str, done: float, total: int) -> None:
            # A run this long should show life in a log too, where there are no bars.
            if activity not in announced and not sys.stderr.isatty():
                announced.add(activity)
                say(f"{activity[0].upper()}{activity[1:]}.")
            progress(activity, done, total)

        measured = Measuring(plan, request.seed, folder, command, workers, announce).run()
        reports.append(Report(plan, request.seed, measured))

    return reports[0] if supervise(work) else None


def _cpu_seconds() -> float:
    """Of this process, and of its workers once they have ended."""
    return sum(os.times()[:4])


def main(arguments: dict[str, Any], command: str) -> int:
    began, cpu_before = time.monotonic(), _cpu_seconds()
    folder, asked = _folder(arguments), given(arguments, Request)
    held = (
        resumed_folder(folder, asked)
        if "resume" in arguments
        else new_folder(folder, Request(**asked), arguments.get("overwrite", False))
    )
    optional("matplotlib", "plot")  # now, and not after minutes of work
    how_to_resume = f"go on with: {resume_command('reproduce', folder)}"
    with contextlib.ExitStack() as until_the_end:
        with _workers(arguments) as workers:
            request = until_the_end.enter_context(held)
            say(f"Writing to {folder}. If it is stopped, {how_to_resume}")
            try:
                report = _measure(request, folder, command, workers)
            except (WriteError, WorkerError) as error:
                raise type(error)(f"{error}. What is done is kept; {how_to_resume}") from None
        if report is None:
            say(f"Interrupted; {how_to_resume}")
            return INTERRUPTED

        from mcrelay.paper.figures import save_figures

        pictures = save_figures(report.plan, report.measured, folder)
        seconds = {"wall": time.monotonic() - began, "cpu": _cpu_seconds() - cpu_before}
        document = {
            "folder": str(folder),
            "pictures": list(map(str, pictures)),
            "quick": request.quick,
            "seconds": seconds,
            **report.as_dict(),
        }
        write_text(folder / "verdicts.txt", str(report))
        write_text(folder / "verdicts.json", json.dumps(document, indent=2, allow_nan=False))
    if arguments.get("json"):
        print_json(document)
    else:
        print(report, flush=True)
    say(
        f"{'Resuming' if 'resume' in arguments else 'This'} took {seconds['wall']:.0f} s, and "
        f"{seconds['cpu']:.0f} s of CPU time here. Pictures, verdicts and results are in {folder}"
    )
    return 0 if report.is_whole else 1
