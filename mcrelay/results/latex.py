"""Text and numbers as LaTeX source that needs no package, in plain ASCII."""

import math
import re
import unicodedata

from mcrelay.model.metrics import Estimate
from mcrelay.results.table import rounded_up

_SIGNS = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    # After the \\ that ends a row, these would be read as its options.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\n": " ",
    "\N{ZERO WIDTH SPACE}": "",
    "\N{NO-BREAK SPACE}": "~",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{MINUS SIGN}": r"\ensuremath{-}",
    "\N{MICRO SIGN}": r"\ensuremath{\mu}",
    "\N{MULTIPLICATION SIGN}": r"\ensuremath{\times}",
    "±": r"\ensuremath{\pm}",
    "≤": r"\ensuremath{\leq}",
    "≥": r"\ensuremath{\geq}",
    "°": r"\textdegree{}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
}
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
            "sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi "
            "Omega",
        ),
        strict=True,
    )
)
# Each combining accent, and the letter or sign of its command.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_EXACT_DIGITS, _MOST_DIGITS = 4, 7


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if character.isascii() and character.isprintable():
        return character
    if character in _GREEK:
        return rf"\ensuremath{{\{_GREEK[character]}}}"
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"  # pdfLaTeX would stop at it


def escaped(text: str) -> str:
    """Source that prints `text` as it is."""
    source = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", source)  # or -- would become a dash


def _power(value: float) -> int:
    """The power of ten of the first digit, once the value is rounded."""
    return int(f"{value:.{_MOST_DIGITS - 1}e}".partition("e")[2])


def _factor(value: float) -> tuple[float, str]:
    """The power of ten to take out of a value that is very small or large, and its source."""
    power = _power(value)
    return (1, "") if -2 <= power < 5 else (10.0**power, rf"\times10^{{{power}}}")


def number(value: float, digits: int = _EXACT_DIGITS) -> str:
    r"""For math mode, with so many significant digits.

    >>> print(number(0.000123456), number(12.5), number(9.99996e-7))
    1.235\times10^{-4} 12.50 1.000\times10^{-6}
    """
    if value == 0:
        return "0"
    if math.isinf(value):
        return r"\infty" if value > 0 else r"-\infty"
    value = float(f"{value:.{digits - 1}e}")
    scale, factor = _factor(value)
    return f"{value / scale:.{max(0, digits - 1 - _power(value / scale))}f}{factor}"


def upper_bound(high: float) -> str:
    return "{<}" + number(rounded_up(high), 2)


def with_interval(estimate: Estimate) -> str:
    r"""The value, with the distances to its interval's ends, to two digits of the larger.

    >>> print(with_interval(Estimate(0.00533, 0.00519, 0.00548)))
    5.33^{+0.15}_{-0.14}\times10^{-3}
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None or not 0 < high - low < math.inf:
        return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e5 else number(value)
    scale, factor = _factor(value or high - low)
    above, below = (high - value) / scale, (value - low) / scale
    leading = _power(value / scale)
    # However wide the interval is, the value keeps its first digit.
    decimals = max(0, -leading, min(1 - _power(max(above, below)), _MOST_DIGITS - 1 - leading))
    middle, plus, minus = (f"{part:.{decimals}f}" for part in (value / scale, above, below))
    return f"{middle}^{{+{plus}}}_{{-{minus}}}{factor}"
