"""Buffer-aided relay selection: fast Monte Carlo simulation, baselines and Q-learning."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `mcrelay.kernels` needs no h5py and `--help` no Numba.
_HOMES = {
    "DivergenceError": "errors",
    "EngineError": "errors",
    "Estimate": "result",
    "FillDistribution": "result",
    "InputError": "errors",
    "McrelayError": "errors",
    "Metric": "model.metrics",
    "Model": "model.model",
    "ModelError": "errors",
    "Policy": "relay.learners.policy",
    "Result": "result",
    "Results": "study.results",
    "Rule": "model.rule",
    "RuleError": "errors",
    "Scenario": "relay.scenario",
    "Stop": "progress",
    "Sweep": "study.grid",
    "WorkerError": "errors",
    "WriteError": "errors",
    "agent": "model.rule",
    "drawn": "model.fields",
    "play": "model.playing",
    "queue": "model.fields",
    "state": "model.fields",
    "export": "study.export",
    "load": "study.loading",
    "load_policy": "relay.learners.policy",
    "plot": "figures.plot",
    "resume": "study.running",
    "run": "study.running",
    "simulate": "study.running",
    "solve": "study.running",
    "sweep": "study.running",
    "train": "relay.learners.training",
    "usable": "relay.rules.finding",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mcrelay.errors import DivergenceError as DivergenceError
    from mcrelay.errors import EngineError as EngineError
    from mcrelay.errors import InputError as InputError
    from mcrelay.errors import McrelayError as McrelayError
    from mcrelay.errors import RuleError as RuleError
    from mcrelay.errors import WorkerError as WorkerError
    from mcrelay.errors import WriteError as WriteError
    from mcrelay.figures.plot import plot as plot
    from mcrelay.model.rule import Rule as Rule
    from mcrelay.model.rule import agent as agent
    from mcrelay.progress import Stop as Stop
    from mcrelay.relay.learners.policy import Policy as Policy
    from mcrelay.relay.learners.policy import load_policy as load_policy
    from mcrelay.relay.learners.training import train as train
    from mcrelay.relay.rules.finding import usable as usable
    from mcrelay.relay.scenario import Scenario as Scenario
    from mcrelay.result import Estimate as Estimate
    from mcrelay.result import FillDistribution as FillDistribution
    from mcrelay.result import Result as Result
    from mcrelay.study.export import export as export
    from mcrelay.study.grid import Sweep as Sweep
    from mcrelay.study.loading import load as load
    from mcrelay.study.results import Results as Results
    from mcrelay.study.running import resume as resume
    from mcrelay.study.running import run as run
    from mcrelay.study.running import simulate as simulate
    from mcrelay.study.running import solve as solve
    from mcrelay.study.running import sweep as sweep


def __getattr__(name: str) -> Any:
    if name in ("kernels", "underwater"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "kernels", "underwater", "__version__"]
