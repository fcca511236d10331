"""Buffer-aided relay selection: fast Monte Carlo simulation, baselines and Q-learning."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `mcrelay.kernels` needs no h5py and `--help` no Numba.
_HOMES = {
    "Comparison": "results.pairing",
    "DivergenceError": "errors",
    "DiversityOrders": "results.diversity",
    "EngineError": "errors",
    "Estimate": "model.metrics",
    "FillDistribution": "relay.exact.distribution",
    "InputError": "errors",
    "McrelayError": "errors",
    "Metric": "model.metrics",
    "Model": "model.model",
    "ModelError": "errors",
    "Policy": "relay.learners.policy",
    "Result": "results.studies",
    "Results": "results.studies",
    "Rule": "model.rule",
    "RuleError": "errors",
    "Scenario": "relay.scenario",
    "Stop": "progress",
    "Sweep": "results.studies",
    "Tuning": "results.tuned",
    "WorkerError": "errors",
    "WriteError": "errors",
    "agent": "model.rule",
    "compare": "results.comparing",
    "diversity_order": "results.diversity",
    "drawn": "model.fields",
    "export": "figures.export",
    "load": "results.loading",
    "load_policy": "relay.learners.policy",
    "play": "study.playing",
    "plot": "figures.plot",
    "queue": "model.fields",
    "resume": "study.running",
    "run": "study.running",
    "simulate": "study.running",
    "solve": "study.running",
    "state": "model.fields",
    "sweep": "study.running",
    "train": "study.training",
    "tune": "study.tuning",
    "usable": "relay.rules.finding",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from mcrelay.errors import DivergenceError as DivergenceError
    from mcrelay.errors import EngineError as EngineError
    from mcrelay.errors import InputError as InputError
    from mcrelay.errors import McrelayError as McrelayError
    from mcrelay.errors import ModelError as ModelError
    from mcrelay.errors import RuleError as RuleError
    from mcrelay.errors import WorkerError as WorkerError
    from mcrelay.errors import WriteError as WriteError
    from mcrelay.figures.export import export as export
    from mcrelay.figures.plot import plot as plot
    from mcrelay.model.fields import drawn as drawn
    from mcrelay.model.fields import queue as queue
    from mcrelay.model.fields import state as state
    from mcrelay.model.metrics import Estimate as Estimate
    from mcrelay.model.metrics import Metric as Metric
    from mcrelay.model.model import Model as Model
    from mcrelay.model.rule import Rule as Rule
    from mcrelay.model.rule import agent as agent
    from mcrelay.progress import Stop as Stop
    from mcrelay.relay.exact.distribution import FillDistribution as FillDistribution
    from mcrelay.relay.learners.policy import Policy as Policy
    from mcrelay.relay.learners.policy import load_policy as load_policy
    from mcrelay.relay.rules.finding import usable as usable
    from mcrelay.relay.scenario import Scenario as Scenario
    from mcrelay.results.comparing import compare as compare
    from mcrelay.results.diversity import DiversityOrders as DiversityOrders
    from mcrelay.results.diversity import diversity_order as diversity_order
    from mcrelay.results.loading import load as load
    from mcrelay.results.pairing import Comparison as Comparison
    from mcrelay.results.studies import Result as Result
    from mcrelay.results.studies import Results as Results
    from mcrelay.results.studies import Sweep as Sweep
    from mcrelay.results.tuned import Tuning as Tuning
    from mcrelay.study.playing import play as play
    from mcrelay.study.running import resume as resume
    from mcrelay.study.running import run as run
    from mcrelay.study.running import simulate as simulate
    from mcrelay.study.running import solve as solve
    from mcrelay.study.running import sweep as sweep
    from mcrelay.study.training import train as train
    from mcrelay.study.tuning import tune as tune


def __getattr__(name: str) -> Any:
    if name in ("kernels", "underwater"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "kernels", "underwater", "__version__"]
