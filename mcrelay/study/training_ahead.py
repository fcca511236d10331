"""Training a run's deep learners side by side in worker processes, ahead of their turn."""

import concurrent.futures
import contextlib
import functools
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from typing import Any

from mcrelay.learn.recipes import DeepRecipe
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import DEEP
from mcrelay.relay.learners.policy import Policy
from mcrelay.relay.learners.training import Trainer, Training
from mcrelay.results.studies import Results
from mcrelay.study.seeds import split, training_for
from mcrelay.study.workers import process_pool

_FEWEST_EPISODES = 10_000
"""In all. Fewer take about as long as a worker does to start."""
_SECONDS_BETWEEN_LOOKS = 0.1

_episodes_done: Any = None
"""In a worker: a count for each training, in memory that the parent shares."""


def _share(episodes_done: Any) -> None:
    global _episodes_done
    _episodes_done = episodes_done


def _train(training: Training, index: int) -> Policy:
    def progress(activity: str, done: float, total: int) -> None:
        _episodes_done[index] = done

    return training.run(progress)


def _episodes(training: Training) -> int:
    assert isinstance(training.recipe, DeepRecipe)
    return training.recipe.episodes


def _deep_trainings(results: Results) -> list[Training]:
    """Those that are still to do, in the order that the run will ask for them."""
    parts = [part for result in results for part in split(result, results.options)[0]]
    trainings = [training_for(part, results.hyperparameters) for part in parts]
    return [training for training in trainings if training and training.learner in DEEP]


def _for_workers(trainings: list[Training], threads: int) -> list[Training]:
    if len(trainings) < 2 or sum(map(_episodes, trainings)) < _FEWEST_EPISODES:
        return []
    if len(trainings) < threads:
        return trainings
    # With no core to spare this process takes a share, as another would import and compile anew.
    return [training for index, training in enumerate(trainings) if index % threads]


def _hand_out(trainings: list[Training], pool: Executor, episodes_done: Any) -> Trainer:
    begun = {
        (training.learner, training.seed): (index, pool.submit(_train, training, index))
        for index, training in enumerate(trainings)
    }

    def trainer(training: Training, progress: Progress) -> Policy:
        if (key := (training.learner, training.seed)) in begun:
            index, future = begun[key]
            while concurrent.futures.wait([future], _SECONDS_BETWEEN_LOOKS).not_done:
                progress("training", episodes_done[index], _episodes(training))
            with contextlib.suppress(BrokenExecutor):  # a killed worker costs time, not the run
                return future.result()
        return training.run(progress)

    return trainer


@contextlib.contextmanager
def training_ahead(results: Results, threads: int) -> Iterator[Trainer]:
    """Begins the trainings that are worth a process. Any other runs here, in its turn."""
    trainings = _for_workers(_deep_trainings(results), threads)
    trainer: Trainer = Training.run
    with contextlib.ExitStack() as stack:
        if count := min(threads - 1, len(trainings)):
            # Some systems have no shared memory or semaphores, or allow no more processes.
            with contextlib.suppress(OSError, NotImplementedError, BrokenExecutor):
                episodes_done = multiprocessing.RawArray("i", len(trainings))
                set_up = functools.partial(_share, episodes_done)
                pool = stack.enter_context(process_pool(count, set_up))
                trainer = _hand_out(trainings, pool, episodes_done)
        yield trainer
