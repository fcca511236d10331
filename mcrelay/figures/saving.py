"""Writing a figure to a file."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcrelay.errors import SettingError, optional
from mcrelay.figures.arranging import clear_legends, spills
from mcrelay.figures.page import measuring, page_of, unless_set_by_user
from mcrelay.figures.pgfplots import pgfplots_source
from mcrelay.storage.output import OutputFile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PGFPLOTS = "tikz"

# With no dates and a fixed salt, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
# Type 42 is TrueType. Publishers refuse matplotlib's usual Type 3 fonts.
_SETTINGS = {"pdf.fonttype": 42, "svg.hashsalt": "mcrelay", "savefig.dpi": 300}


def picture_format(path: str | os.PathLike[str]) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in (*_METADATA, PGFPLOTS):
        problem = f"must end in .png, .pdf or .svg, or in .{PGFPLOTS} for pgfplots"
        raise SettingError("out", os.fspath(path), problem)
    return kind


def _picture(figure: Figure, kind: str) -> bytes:
    settings, picture = unless_set_by_user(_SETTINGS), io.BytesIO()
    with measuring():
        clear_legends(figure)
        if kind == PGFPLOTS:
            return pgfplots_source(figure).encode()
        if page_of(figure).inches:
            settings["savefig.bbox"] = "standard"
        elif spills(figure):
            settings["savefig.bbox"] = "tight"
    with optional("matplotlib", "plot").rc_context(settings):
        figure.savefig(picture, format=kind, metadata=_METADATA[kind])
    return picture.getvalue()


def save(figure: Figure, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a PNG, PDF, SVG or TikZ, by the name's ending. The file appears whole or not at all.

    A figure that was given a style or a size is saved at exactly that size.
    """
    kind = picture_format(path)
    with OutputFile(path, overwrite) as output:
        picture = _picture(figure, kind)
        with output.replacing_raw() as raw:
            raw.write(picture)
