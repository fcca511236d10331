"""The folder that a reproduction fills, and can be resumed from."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mcrelay.errors import SettingError
from mcrelay.settings import SEEDS, Settings, Switch, setting
from mcrelay.storage.output import OutputFile, writing

_REQUEST = "reproduce.json"
_OWN_FILES = (
    *[f"results/{kind}-*.h5" for kind in ("points", "check", "jam")],
    *["figure-*.png", "jam.png", "fixed-eavesdropper.png", "verdicts.txt", "verdicts.json"],
)


@dataclass(frozen=True, kw_only=True)
class Request(Settings):
    """All that fixes a reproduction's counts."""

    quick: bool = setting(False, Switch(), "a rough look: fewer points, and shorter training")
    seed: int = setting(0, SEEDS, "the seed of all randomness")


def _read_request(folder: Path) -> Request:
    try:
        return Request(**json.loads((folder / _REQUEST).read_text(encoding="utf-8")))
    except OSError, ValueError, TypeError:
        problem = f"must be a folder that reproduce made, with its {_REQUEST}"
        raise SettingError("resume", folder, problem) from None


def write_text(path: Path, text: str) -> None:
    with OutputFile(path, overwrite=True) as output, output.replacing_raw() as raw:
        raw.write(f"{text}\n".encode())


@contextlib.contextmanager
def new_folder(folder: Path, request: Request, overwrite: bool) -> Iterator[Request]:
    """Hold `folder` for a reproduction that starts afresh."""
    is_ours = os.path.isfile(folder / _REQUEST)
    if is_ours and not overwrite:
        problem = "holds a reproduction; give --resume in place of --out, or --overwrite"
        raise SettingError("out", folder, problem)
    if not is_ours and (os.path.isfile(folder) or any(folder.glob("[!.]*"))):
        raise SettingError("out", folder, "must be a new or an empty folder")
    with OutputFile(folder / _REQUEST, overwrite) as output:
        with writing(folder):  # first, or a kill could leave old results under the new request
            for path in [path for pattern in _OWN_FILES for path in folder.glob(pattern)]:
                path.unlink()
        with output.replacing_raw() as raw:
            raw.write(json.dumps(request.as_dict()).encode())
        yield request


@contextlib.contextmanager
def resumed_folder(folder: Path, asked: dict[str, object]) -> Iterator[Request]:
    """Hold `folder` to go on in it. `asked` may repeat its request, but not change it."""
    request = _read_request(folder)
    for name, value in asked.items():
        if Request.clean(name, value) != getattr(request, name):
            size = "quick" if request.quick else "full"
            kept = f"has {request.seed}" if name == "seed" else f"is a {size} one"
            raise SettingError(name, value, f"cannot change when resuming; the run {kept}")
    with OutputFile.existing(folder / _REQUEST):
        yield request
