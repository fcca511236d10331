"""Writing and opening a file of results, of whichever kind."""

import os
from pathlib import Path
from typing import Any

import h5py

from mcrelay.relay.learners.policy import Policy
from mcrelay.results.files import get_run, put_run
from mcrelay.results.studies import Results, Sweep
from mcrelay.results.sweep_file import get_sweep, put_sweep
from mcrelay.storage.formats import POLICY, RESULTS, ROUTES, SWEEP, read


def _get_routes(file: h5py.File, path: Path) -> Any:
    from mcrelay.results.routes import get_routes  # other files need nothing from under water

    return get_routes(file, path)


_READERS: dict[str, Any] = {
    RESULTS: get_run,
    SWEEP: get_sweep,
    ROUTES: _get_routes,
    POLICY: lambda file, _: Policy.get(file),
}


def put(file: h5py.File, study: Any) -> None:
    if isinstance(study, Results):
        put_run(file, study)
    elif isinstance(study, Sweep):
        put_sweep(file, study)
    else:
        study.put(file)


def load_any(path: str | os.PathLike[str], *kinds: str) -> Any:
    """A file of one of these kinds, or of any."""
    with read(path, *(kinds or _READERS)) as file:
        return _READERS[file.attrs["format"]](file, Path(path))


def load_grid(path: str | os.PathLike[str]) -> Results | Sweep:
    return load_any(path, RESULTS, SWEEP)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a run, a sweep or routes, finished or not. Loading runs no code from the file."""
    return load_any(path, RESULTS, SWEEP, ROUTES)
