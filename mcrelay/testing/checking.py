"""`check`: searching for an example that fails, and shrinking it."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from mcrelay.errors import SettingError
from mcrelay.methods.deployment import RANDOM
from mcrelay.methods.options import Options
from mcrelay.model.model import Model
from mcrelay.model.slot import Chooser
from mcrelay.relay import deploy as relay
from mcrelay.relay.refusals import find_obstacle
from mcrelay.relay.scenario import Scenario
from mcrelay.relay.support import kind_of
from mcrelay.settings import SEEDS, Real, Whole, checked
from mcrelay.study.methods import deploy
from mcrelay.study.names import check_model
from mcrelay.study.playing import chooser_in_python
from mcrelay.study.policies import PolicyLike, load_policies
from mcrelay.testing.failures import PropertyError
from mcrelay.testing.strategies import buffers
from mcrelay.testing.trials import DISAGREEMENT, Example, Failure, Invariant, Trial

State = Mapping[str, Any] | st.SearchStrategy[Mapping[str, Any]]
Start = State | Callable[[Any], State] | None

_FEW_SLOTS = 10
_SHRINKING_SLOTS = 1500
"""What each stage of shrinking may play, or ten histories if that is more. Some seconds."""


def _drawn(draw: st.DrawFn, given: Any) -> Any:
    return draw(given) if isinstance(given, st.SearchStrategy) else given


def _usual_start(model: Model) -> State:
    """State of a subclass's own may have to agree with the buffers, so those then start empty."""
    if isinstance(model, Scenario) and model.keeps_only_buffers:
        return buffers(model) if type(model).start is Scenario.start else {}
    return {}


@st.composite
def _examples(draw: st.DrawFn, models: Any, start: Start) -> Example:
    kind_of(model := _drawn(draw, models))
    check_model(type(model))
    state = _drawn(draw, start(model) if callable(start) else start)
    if not isinstance(state, Mapping):
        raise SettingError("start", state, "must be a dict from the names of state to values")
    return Example(model, state, draw(st.integers(0, 2**32 - 1)))


def _in_lanes(model: Model, runnable: Any) -> Chooser:
    if isinstance(model, Scenario):  # a short cut is another model, with other state
        return relay.deploy(runnable, model, may_cut_short=False).chooser
    return deploy(runnable, model).chooser


@dataclass
class _Search:
    policy: PolicyLike | None
    invariants: Sequence[Invariant]
    slots: int
    tolerance: float
    cause: Any = None
    """That of the first failure. From then on, the search is for a simpler one of its kind."""
    refusal: SettingError | None = None
    played: int = 0
    """Slots, in this stage of shrinking."""
    failing: list[Example] = field(default_factory=list)

    def _runnable(self, model: Model, policy: PolicyLike | None) -> Any:
        """The policy as a run takes it. An example that a run would refuse is skipped."""
        if policy is None:
            return None
        ((label, loaded),) = load_policies([policy], type(model)).items()
        if why := find_obstacle(loaded or label, model, Options()):
            self.refusal = SettingError("policy", label, why)
            hypothesis.reject()
        return loaded or label

    def trial(self, example: Example) -> Trial:
        model = example.model
        if self.policy is not None and not model.actions:
            problem = f"{type(model).__name__} has no `actions`, so it takes none"
            raise SettingError("policy", self.policy, problem)
        policy = RANDOM if self.policy is None and model.actions else self.policy
        in_python = chooser_in_python(model, policy)
        runnable = self._runnable(model, policy)
        # Shrinking meets many sizes, and each would be compiled for nothing.
        needs_lanes = self.cause in (None, DISAGREEMENT)
        in_lanes = _in_lanes(model, runnable) if needs_lanes else None
        return Trial(example, self.invariants, in_python, in_lanes, self.tolerance)

    @property
    def is_spent(self) -> bool:
        return self.cause is not None and self.played > max(_SHRINKING_SLOTS, 10 * self.slots)

    def failure(self, trial: Trial, draws: Sequence[int]) -> Failure | None:
        failure = trial.failure(draws)
        self.played += len(failure.slots if failure else draws)
        if failure and self.cause is None:
            self.cause, self.played = failure.cause, 0
            # A simpler example is no gain if it takes much longer to fail.
            self.slots = min(self.slots, max(len(failure.slots), _FEW_SLOTS))
        return failure if failure and failure.cause == self.cause else None

    def fails(self, example: Example) -> bool:
        """Hypothesis has no limit on its shrinking, but ends soon once nothing new fails."""
        if self.is_spent:
            return any(example.seed == x.seed and repr(example) == repr(x) for x in self.failing)
        if failure := self.failure(self.trial(example), range(self.slots)):
            self.failing.append(example)
        return failure is not None

    def shortest(self, example: Example) -> Failure:
        """Leave out ever shorter runs of slots, until none can go."""
        trial, self.played = self.trial(example), 0
        best = self.failure(trial, range(self.slots))
        assert best, "the example failed once, but not again; invariants must keep no memory"
        draws = list(range(len(best.slots)))
        gap = len(draws) // 2
        while gap and not self.is_spent:
            first, length = 0, len(draws)
            while first < len(draws) and not self.is_spent:
                fewer = draws[:first] + draws[first + gap :]
                if failure := self.failure(trial, fewer):
                    best, draws = failure, fewer[: len(failure.slots)]
                else:
                    first += gap
            if gap > 1 or len(draws) == length:
                gap //= 2
        return best


def check(
    model: Model | st.SearchStrategy[Model],
    policy: PolicyLike | None = None,
    invariants: Invariant | Sequence[Invariant] = (),
    *,
    start: Start = None,
    examples: int = 25,
    slots: int = 50,
    seed: int = 0,
    tolerance: float = 1e-5,
) -> None:
    """Raise `PropertyError` if an invariant fails, a slot raises, or the compiled code differs.

    `model` is a model or a strategy for one, and `policy` is `random` unless given. An invariant
    takes a `Slot`, and fails by raising or by returning False. `start` sets state by name: a dict,
    a strategy for one, or a function from the model to either. By default the paper's network has
    its `buffers` in any state, and any other model starts as it declares.
    """
    invariants = list(invariants) if isinstance(invariants, Sequence) else [invariants]
    if not all(map(callable, invariants)):
        raise SettingError("invariants", invariants, "must be functions of a slot")
    slots = checked("slots", slots, Whole(1, 10**6))
    search = _Search(policy, invariants, slots, checked("tolerance", tolerance, Real(0, 1)))
    settings = hypothesis.settings(
        max_examples=checked("examples", examples, Whole(1, 10**6)), database=None, deadline=None
    )
    strategy = _examples(model, _usual_start if start is None else start)
    rng = random.Random(checked("seed", seed, SEEDS))
    try:
        example = hypothesis.find(strategy, search.fails, settings=settings, random=rng)
    except NoSuchExample:
        return
    except Unsatisfiable:
        if search.refusal:
            raise search.refusal from None
        raise
    failure = search.shortest(example)
    raise PropertyError(failure.problem, example.model, failure.slots) from failure.error
