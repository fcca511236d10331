"""Short messages for a rule that gives no proper answer. Python shows the line."""

import math
import sys
import traceback
from types import FrameType
from typing import Any

import numpy as np

from mcrelay.errors import RuleError
from mcrelay.kernels.views import Link, NetworkView
from mcrelay.model.rule import LINK, Rule
from mcrelay.model.source import line_of


def fields_read(rule: Rule) -> tuple[str, ...]:
    every = (Link if rule.form == LINK else NetworkView)._fields
    return tuple(name for name in every if name in rule.reads | {"hop", "relay"})


def replay(rule: Rule, view: Any) -> tuple[int, Any]:
    """Run the rule in Python. Gives the last line of its file that ran, and the answer or error."""
    code = rule.function.__code__
    lines = [code.co_firstlineno]

    def note(frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code is code and event == "line":
            lines.append(frame.f_lineno)
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        with np.errstate(all="ignore"):
            answer = rule.function(view, **rule.parameters)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines += [frame.lineno or 0 for frame in frames if frame.filename == code.co_filename]
        answer = error
    finally:
        sys.settrace(before)
    return lines[-1], answer


def error_at(rule: Rule, line: int, problem: str) -> RuleError:
    return RuleError(f"{line_of(rule.function, line)}: {rule.name} {problem}")


def fault(rule: Rule, compiled: float, idle: int, values: tuple[Any, ...]) -> RuleError:
    """`values` are those of the fields that the rule reads."""
    view: Any = Link if rule.form == LINK else NetworkView
    seen = dict(zip(fields_read(rule), values, strict=True))
    seen = {name: np.array(x) if isinstance(x, tuple) else x for name, x in seen.items()}
    line, answer = replay(rule, view(**dict.fromkeys(view._fields, math.nan) | seen))
    if isinstance(answer, Exception) and math.isnan(compiled):
        problem = f"fails ({type(answer).__name__}: {answer})"
    elif answer is None:
        problem = "ends without returning a number"
    elif math.isnan(compiled):
        problem = "returns NaN in float32" if answer == answer else "returns NaN"
    else:
        problem = f"returns the action {compiled:g}, but actions are whole numbers from 0 to {idle}"
    shown = ", ".join(
        f"{name}={np.array2string(np.asarray(value), precision=4, threshold=16)}"
        for name, value in seen.items()
    )
    return error_at(rule, line, f"{problem}, given {shown}" if shown else problem)
