"""The `train` command."""

from typing import Any

from mcrelay.cli.console import say, supervise
from mcrelay.cli.flags import (
    add_hyperparameters,
    add_output,
    add_scenario,
    add_settings,
    model_of,
    policy_settings,
    scenario_fields,
)
from mcrelay.cli.parser import Parser, flag
from mcrelay.cli.run import new_output
from mcrelay.cli.show import print_policy
from mcrelay.errors import INTERRUPTED, InputError
from mcrelay.methods.options import Options
from mcrelay.progress import Progress
from mcrelay.relay.learners.catalogue import LEARNERS
from mcrelay.relay.learners.training import Training


def add_flags(parser: Parser) -> None:
    parser.elsewhere = dict.fromkeys(map(flag, [*Options.names(), "policy"]), "`run`")
    parser.add_argument("--learner", metavar="NAME", help=" or ".join(LEARNERS))
    add_output(parser, "the policy's file (default: a new one under outputs/)")
    add_settings(parser, "randomness", Options, only=["seed"])
    add_scenario(parser)
    add_hyperparameters(parser)


def main(arguments: dict[str, Any], command: str) -> int:
    if "learner" not in arguments:
        raise InputError(f"--learner is required: one of {', '.join(LEARNERS)}")
    training = Training(
        model_of(arguments)(**scenario_fields(arguments)),
        arguments["learner"],
        arguments.get("seed", 0),
        policy_settings(arguments),
    )
    with new_output(arguments, training.learner) as output:

        def work(progress: Progress) -> None:
            policy = training.run(progress)
            policy.write(output, command)
            print_policy(policy, str(output.path), arguments.get("json", False))

        if supervise(work):
            return 0
    say("Interrupted; no policy was saved.")
    return INTERRUPTED
