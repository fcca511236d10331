"""Rules that only Numba can compile, such as those that work on whole arrays. They run slower."""

import difflib
import re
from typing import Any

import numpy as np
from numba import carray, cfunc, types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from mcrelay.compiler.jit import inlined
from mcrelay.compiler.numba_rules import REFUSED, compile_rule, parameter_values
from mcrelay.errors import RuleError
from mcrelay.kernels.views import Link, NetworkView
from mcrelay.model.constants import KEEP_TO
from mcrelay.model.freezing import NO_STATE
from mcrelay.model.rule import LINK, Rule
from mcrelay.relay.rules.faults import error_at, fields_read, replay
from mcrelay.relay.scenario import Scenario

_PLAIN_CAUSES = {
    rf"{REFUSED}(.*)": r"\1",
    r"IMPORT_NAME": "move this import to the top of the file",
    r"STORE_GLOBAL": f"it assigns to a global, but {NO_STATE}",
    r"setitem\((readonly|(Uni)?Tuple)": f"it changes a constant, but {NO_STATE}",
}
_NUMBA_CAUSES = re.compile(
    r"Untyped global name '\w+'|NameError: .*|Cannot unify \S+ and \S+|Unknown attribute '\w+'"
    r"|(?<=>>> )\w+\(.*|Use of unsupported .*|Invalid use of .*"
)
_ARRAYS = {"states": (2, "int32"), "available": (2, "bool_"), "fills": (1, "int32")}
"""Their lengths in relays, and their types. Every other array has a float for each relay."""
_COMPILED: dict[tuple[str, int], Any] = {}


def _unpacking(rule: Rule, relays: int) -> str:
    """The source of a function that makes a view and the parameters from one lane's numbers."""
    view, row, fields = Link if rule.form == LINK else NetworkView, 0, []
    for name, kind in view.__annotations__.items():
        times, cast = _ARRAYS.get(name, (1, "int32" if kind is int else "float32"))
        size = 1 if kind in (int, float) else times * relays
        is_read = name in fields_read(rule)
        if kind in (int, float):
            fields.append(f"np.{cast}(numbers[{row}])" if is_read else f"np.{cast}(1)")
        else:
            fields.append(f"numbers[{row}:{row + size if is_read else row}].astype(np.{cast})")
        row += size if is_read else 0
    casts = [type(value).__name__.replace("bool", "bool_") for value in parameter_values(rule)]
    values = "".join(f"np.{cast}(numbers[{row + i}]), " for i, cast in enumerate(casts))
    return f"lambda numbers: (View({', '.join(fields)}), ({values}))"


def _compile(rule: Rule, relays: int) -> Any:
    view = Link if rule.form == LINK else NetworkView
    unpack = inlined(eval(_unpacking(rule, relays), {"np": np, "View": view}))
    evaluate = compile_rule(rule)

    def each_lane(start: Any, rows: int, lanes: int) -> None:
        """The first row says which lanes ask, and takes their answers."""
        table = carray(start, (rows, lanes))
        for lane in range(lanes):
            if table[0, lane]:
                table[0, lane] = evaluate(*unpack(table[1:, lane]))

    signature = types.void(types.CPointer(types.float32), types.int32, types.int32)
    return cfunc(signature, error_model="numpy")(each_lane)


def _cause(message: str) -> str | None:
    for pattern, words in _PLAIN_CAUSES.items():
        if found := re.search(pattern, message):
            return found.expand(words)
    return None


def _numbas_cause(message: str) -> str:
    """The first that is about the user's code, not about the wrappers around it."""
    for said in _NUMBA_CAUSES.findall(message):
        if not re.search(r"\b_[a-z]|Dispatcher", said):
            is_a_call = re.match(r"\w+\(", said)
            return f"Numba {'has no' if is_a_call else 'says:'} {' '.join(said.split())[:160]}"
    return "Numba does not support something in this line"


def _not_compiled(rule: Rule, message: str, refusal: RuleError) -> RuleError:
    view = Link if rule.form == LINK else NetworkView
    file = re.escape(rule.function.__code__.co_filename.replace("\\", "/").rsplit("/")[-1])
    places = re.findall(rf'{file}", line (\d+)|{file} \((\d+)\)', message)
    ones = [
        1 if kind in (int, float) else np.ones(2, int) for kind in view.__annotations__.values()
    ]
    line, answer = replay(rule, view._make(ones))
    line = int("".join(places[0])) if places else line
    if unknown := re.search(r"Unknown attribute '(\w+)' of type (Link|NetworkView)", message):
        (near,) = difflib.get_close_matches(unknown[1].lower(), view._fields, n=1, cutoff=0)
        cause = f"a {rule.form} has no {unknown[1]}; the nearest field is {near}"
        if rule.form == LINK and unknown[1] in NetworkView._fields:
            cause += ". To see the whole network, call the first parameter `network`"
    elif plain := _cause(message):
        cause = plain
    elif "_as_float32" in message and not places:
        cause = f"it must return a number, not {type(answer).__name__}"
    elif "no source" not in str(refusal):
        return refusal
    else:
        cause = f"{_numbas_cause(message)}. {KEEP_TO}"
    return error_at(rule, line, f"does not compile: {cause}")


def compiled_by_numba(rule: Rule, scenario: Scenario, refusal: RuleError) -> int:
    """The address of a function for `call_out`. `refusal` is that of our own compiler."""
    key = repr((rule.fingerprint, list(map(type, rule.parameters.values())))), scenario.relays
    if key not in _COMPILED:
        try:
            _COMPILED[key] = _compile(rule, scenario.relays)
        except (NumbaError, UnsupportedBytecodeError, NotImplementedError, TypeError) as error:
            is_about_more = type(scenario) is not Scenario and "Unknown attribute" in str(error)
            message = "" if is_about_more else re.sub(r"\x1b\[\d*m", "", str(error))
            raise _not_compiled(rule, message, refusal) from None
    return int(_COMPILED[key].address)
