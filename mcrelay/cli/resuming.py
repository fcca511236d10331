"""Flags beside --resume may repeat the first command, but not change it."""

from os.path import realpath
from typing import Any

from mcrelay.cli.flags import given, given_vary, model_of, policy_settings, scenario_fields
from mcrelay.errors import SettingError
from mcrelay.methods.options import Options
from mcrelay.results.axes import describe_axes, varied
from mcrelay.results.studies import Results, Sweep
from mcrelay.results.ties import make_tied_axes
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
    axes, fields = study.axes, model_of(arguments).defaults() | asked
    moving = varied(axes, study.tied)
    asked = {n: asked[n] for n in asked if (n in arguments and n in axes) or n not in moving}
    if "policy" in arguments:
        asked["policy"] = tuple(dict.fromkeys(map(policy_label, arguments["policy"])))
    for name, value in asked.items():
        kept = stored.get(name, "its default")
        if spelled(value) != spelled(kept):
            problem = f"cannot change when resuming; the run has {spelled(kept)}"
            raise SettingError(name, value, problem)
    if vary := given_vary(arguments):
        usual = {name: value for each in study for name, value in each.parameters.items()}
        if make_tied_axes(vary, kinds, usual | study.hyperparameters | fields) != (
            axes,
            study.tied,
        ):
            kept = describe_axes(axes, study.tied) or "no grid"
            words = arguments.get("vary") or arguments["case"]
            raise SettingError("vary", words, f"cannot change when resuming; the file has {kept}")
    if "out" in arguments and realpath(arguments["out"]) != realpath(arguments["resume"]):
        raise SettingError("out", arguments["out"], "a resumed run goes on in its own file")
