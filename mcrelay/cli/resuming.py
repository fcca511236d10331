"""Flags beside --resume may repeat the first command, but not change it."""

from os.path import realpath
from typing import Any

from mcrelay.cli.flags import given, model_of, policy_settings, scenario_fields
from mcrelay.errors import SettingError
from mcrelay.methods.options import Options
from mcrelay.results.axes import describe_axes, make_axes, named_axes
from mcrelay.results.studies import Results, Sweep
from mcrelay.settings import spelled
from mcrelay.study.policies import policy_label
from mcrelay.study.request import owners


def check_unchanged(arguments: dict[str, Any], study: Results | Sweep) -> None:
    stored = study.options.as_dict() | study.hyperparameters
    stored["policy"] = tuple(dict.fromkeys(policy_label(result.policy) for result in study))
    stored |= study.fixed | study.axes
    if isinstance(study, Sweep):
        stored["exact"] = study.exact
    asked = scenario_fields(arguments) | given(arguments, Options) | policy_settings(arguments)
    kinds = owners(model_of(arguments), {result.policy: result.rule for result in study}.values())
    kinds.append(Options)
    for settings in kinds:
        asked |= {name: settings.clean(name, asked[name]) for name in given(asked, settings)}
    axes = study.axes
    asked = {name: asked[name] for name in asked if name in arguments or name not in axes}
    if "policy" in arguments:
        asked["policy"] = tuple(dict.fromkeys(map(policy_label, arguments["policy"])))
    for name, value in asked.items():
        kept = stored.get(name, "its default")
        if spelled(value) != spelled(kept):
            problem = f"cannot change when resuming; the run has {spelled(kept)}"
            raise SettingError(name, value, problem)
    if "vary" in arguments and make_axes(named_axes(arguments["vary"]), kinds) != axes:
        problem = f"cannot change when resuming; the file has {describe_axes(axes) or 'no grid'}"
        raise SettingError("vary", arguments["vary"], problem)
    if "out" in arguments and realpath(arguments["out"]) != realpath(arguments["resume"]):
        raise SettingError("out", arguments["out"], "a resumed run goes on in its own file")
