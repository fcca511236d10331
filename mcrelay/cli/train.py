"""The `train` command."""

from typing import Any

from mcrelay.cli.console import say, supervise
from mcrelay.cli.flags import (
    add_hyperparameters,
    add_output,
    add_scenario,
    add_settings,
    add_vary,
    model_of,
    policy_settings,
    scenario_fields,
)
from mcrelay.cli.parser import Parser, flag
from mcrelay.cli.run import new_output
from mcrelay.cli.show import print_policy
from mcrelay.errors import INTERRUPTED, InputError, SettingError
from mcrelay.methods.options import Options
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import LEARNERS
from mcrelay.relay.learners.training import Training
from mcrelay.results.axes import axis_name, named_axes
from mcrelay.study.training import models_to_train_in, run_trainings


def add_flags(parser: Parser) -> None:
    parser.elsewhere = dict.fromkeys(map(flag, [*Options.names(), "policy"]), "`run`")
    parser.add_argument("--learner", metavar="NAME", help=" or ".join(LEARNERS))
    add_vary(parser, "a setting, and the values to train at, or start:step:stop; may repeat")
    add_output(parser, "the policy's file (default: a new one under outputs/)")
    add_settings(parser, "randomness", Options, only=["seed"])
    add_scenario(parser)
    add_hyperparameters(parser)


def main(arguments: dict[str, Any], command: str) -> int:
    if "learner" not in arguments:
        raise InputError(f"--learner is required: one of {', '.join(LEARNERS)}")
    vary = named_axes(arguments["vary"]) if "vary" in arguments else None
    for name in {*map(axis_name, vary or ())} & arguments.keys():
        raise SettingError(name, arguments[name], "cannot be both fixed and varied")
    models = models_to_train_in(model_of(arguments), scenario_fields(arguments), vary)
    recipe = arguments["learner"], arguments.get("seed", 0), policy_settings(arguments)
    trainings = [Training(model, *recipe) for model in models]
    with new_output(arguments, trainings[0].learner) as output:

        def work(progress: Progress) -> None:
            policy = run_trainings(trainings, progress)
            policy.write(output, command)
            print_policy(policy, str(output.path), arguments.get("json", False))

        if supervise(work):
            return 0
    say("Interrupted; no policy was saved.")
    return INTERRUPTED
