"""The `show` command."""

from typing import Any

import numpy as np

from mcrelay.cli.console import print_json
from mcrelay.cli.flags import add_json
from mcrelay.cli.parser import Parser
from mcrelay.relay.learners.policy import Policy
from mcrelay.results.axes import describe_axes
from mcrelay.results.loading import load_any
from mcrelay.results.studies import Study
from mcrelay.results.table import wrapped
from mcrelay.results.wording import describe
from mcrelay.settings import spelled


def add_flags(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_json(parser)


def print_results(results: Study, as_json: bool) -> None:
    if as_json:
        print_json(results.as_dict())
    else:
        print(results)
        if results.file:
            print(f"File: {results.file}{'' if results.complete else ' (incomplete)'}", flush=True)


def print_policy(policy: Policy, file: str, as_json: bool) -> None:
    rewards = policy.curve["reward"]
    reward = float(rewards[-max(1, len(rewards) // 10) :].mean()) if len(rewards) else None
    trials = policy.curve["greedy"][np.isfinite(policy.curve["greedy"])].tolist()
    recipe = policy.recipe.as_dict()
    if as_json:
        facts = {"file": file, "learner": policy.name, "seed": policy.seed, "final_reward": reward}
        facts[f"final_{policy.scenario.cost}"] = trials[-1] if trials else None
        facts |= {"varied": policy.varied} if policy.members else {}
        print_json({**facts, "scenario": policy.scenario.as_dict(), "recipe": recipe})
        return
    flags = ", ".join(f"{name}={spelled(value)}" for name, value in recipe.items())
    lines = [
        *describe(policy.scenario),
        f"Learner    {policy.name}, seed {policy.seed}",
        f"Recipe     {flags}",
    ]
    cost = str(policy.scenario.cost).capitalize()
    if policy.members:
        lines += [f"Varied     {describe_axes(policy.varied)}; the scenario above is the first"]
        lasts = [each.curve["greedy"][-1] for each in policy.members if trials]
        lines += (
            [f"{cost:10} {' '.join(f'{last:.2g}' for last in lasts)} in short last trials"]
            if lasts
            else []
        )
    elif trials:
        lines += [f"{cost:10} {trials[-1]:.2g} in a short last trial; `run` measures it well"]
    elif reward is not None:
        lines += [f"Reward     {reward:.4f} a step in the last tenth of training, with exploration"]
    print(wrapped(lines, 11), f"File: {file}", sep="\n", flush=True)


def main(arguments: dict[str, Any], command: str) -> int:
    path = arguments["file"]
    stored = load_any(path)
    if isinstance(stored, Policy):
        print_policy(stored, path, arguments.get("json", False))
    else:
        print_results(stored, arguments.get("json", False))
    return 0
