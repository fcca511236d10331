"""Text in a figure. All of it is shown as it is, except a `Formula`."""

import re
import unicodedata
from collections.abc import Iterable

from mcrelay.errors import SettingError, optional
from mcrelay.results.latex import escaped

# Control characters, a file name's undecodable bytes and non-characters: XML forbids them.
_UNPRINTABLE = ("Cc", "Cs", "Cn")
_DOLLAR = re.compile(r"(?<!\\)\$")


class Formula(str):
    r"""Text that a user typed, with mathematics between dollars and `\$` for a dollar."""


def _uses_tex() -> bool:
    return bool(optional("matplotlib", "plot").rcParams["text.usetex"])


def _visible(character: str) -> str:
    if character != "\n" and unicodedata.category(character) in _UNPRINTABLE:
        return character.encode("unicode_escape").decode()
    return character


def _marked_up(text: str) -> str:
    shown = "".join(map(_visible, text))
    return shown if isinstance(text, Formula) else shown.replace("$", r"\$")


def as_latex(marked_up: str) -> str:
    """One line of matplotlib's text, whose formulas LaTeX reads as they are."""
    parts = _DOLLAR.split(marked_up)
    if len(parts) % 2 == 0:  # matplotlib takes an unpaired dollar for text
        parts = [marked_up]
    return "".join(
        "$" + re.sub(r"(?<!\\)([%#&])", r"\\\1", part) + "$"
        if index % 2
        else escaped(part.replace(r"\$", "$"))
        for index, part in enumerate(parts)
    )


def literal(text: str) -> str:
    """What matplotlib must be given to show the text, and not to hide it from the legend."""
    shown = _marked_up(text)
    if _uses_tex():
        return "\n".join(map(as_latex, shown.split("\n")))
    return "\N{ZERO WIDTH SPACE}" + shown if shown.startswith("_") else shown


def joined(parts: Iterable[str]) -> str:
    """With commas between. Names stay text, even beside a formula."""
    parts = [part for part in parts if part]
    if any(isinstance(part, Formula) for part in parts):
        return Formula(", ".join(map(_marked_up, parts)))
    return ", ".join(parts)


def formula(option: str, text: str) -> Formula:
    """The text of an option, once its formulas are known to be sound."""
    parser = optional("matplotlib.mathtext", "plot").MathTextParser("path")
    for line in _marked_up(Formula(text)).split("\n"):
        dollars = len(_DOLLAR.findall(line))
        if dollars % 2:
            raise SettingError(option, text, r"a formula needs a $ at each end; \$ is a dollar")
        try:
            if dollars and not _uses_tex():
                parser.parse(line)
        except (ValueError, RecursionError) as error:
            cause = re.sub(r"^\w+: |\s*\(at char.*", "", str(error).strip().splitlines()[-1])
            raise SettingError(option, text, f"this formula cannot be read: {cause}") from None
    return Formula(text)
