"""Opening a file of results, of whichever kind."""

import os
from typing import TYPE_CHECKING, Any

import h5py

from mcrelay.relay.learners.policy import Policy
from mcrelay.storage.formats import POLICY, RESULTS, ROUTES, SWEEP, read
from mcrelay.study.grid import Sweep
from mcrelay.study.results import Results, get_results
from mcrelay.study.sweep_file import get_sweep

if TYPE_CHECKING:
    from mcrelay.underwater.results import RouteResults


def _get_routes(file: h5py.File, path: str | os.PathLike[str]) -> "RouteResults":
    from mcrelay.underwater.results import get_routes  # other files need none of that package

    return get_routes(file, path)


_READERS: dict[str, Any] = {
    RESULTS: get_results,
    SWEEP: get_sweep,
    ROUTES: _get_routes,
    POLICY: lambda file, _: Policy.get(file),
}


def load_any(path: str | os.PathLike[str], *kinds: str) -> Any:
    """A file of one of these kinds, or of any."""
    with read(path, *(kinds or _READERS)) as file:
        return _READERS[file.attrs["format"]](file, path)


def load_study(path: str | os.PathLike[str]) -> Results | Sweep:
    return load_any(path, RESULTS, SWEEP)


def load(path: str | os.PathLike[str]) -> "Results | Sweep | RouteResults":
    """Read a file of results, finished or not. Loading runs no code from the file."""
    return load_any(path, RESULTS, SWEEP, ROUTES)
