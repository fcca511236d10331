"""Hyperparameters. The defaults are the paper's, where it gives one."""

from dataclasses import dataclass

from mcrelay.errors import SettingError
from mcrelay.settings import OneOrMore, Real, Settings, Switch, Whole, setting, with_default

_PROBABILITY = Real(0, 1)
_MOST_LAYERS = 8


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    """What every Q-learner needs."""

    episodes: int = setting(20_000, Whole(1, 10**7), "training episodes")
    episode_steps: int = setting(2_000, Whole(1, 10**5), "steps of experience an episode")
    discount: float = setting(0.9, Real(0, 0.9999), "the discount factor, gamma")
    learning_rate: float = setting(0.1, Real(1e-9, 1), "the step size")
    epsilon_start: float = setting(1.0, _PROBABILITY, "the first episode's share of random actions")
    epsilon_decay: float = setting(0.998, _PROBABILITY, "the factor on that share, an episode")
    epsilon_min: float = setting(0.1, _PROBABILITY, "the least share of random actions")

    def epsilon(self, episode: int) -> float:
        return max(self.epsilon_min, self.epsilon_start * self.epsilon_decay**episode)


@dataclass(frozen=True, kw_only=True)
class DeepRecipe(Recipe):
    """What deep Q-learning needs besides."""

    hidden: int | tuple[int, ...] = setting(
        (64, 64), OneOrMore(Whole(1, 1024)), "the width of each hidden layer"
    )
    replay_size: int = setting(2_000, Whole(1, 10**6), "steps that the replay buffer holds")
    batch_size: int = setting(128, Whole(1, 2**14), "steps in a gradient step's batch")
    target_period: int = setting(100, Whole(1, 10**7), "episodes between target network copies")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.layers) > _MOST_LAYERS:
            raise SettingError("hidden", self.hidden, f"must be at most {_MOST_LAYERS} widths")
        if self.batch_size > self.replay_size:
            problem = f"must be at most the replay size, {self.replay_size}"
            raise SettingError("batch_size", self.batch_size, problem)

    @property
    def layers(self) -> tuple[int, ...]:
        return self.hidden if isinstance(self.hidden, tuple) else (self.hidden,)


@dataclass(frozen=True, kw_only=True)
class OptimumRecipe(Settings):
    """What the exact optimum minimises, besides waste."""

    delay_cost: float = setting(0.0, Real(0, 1000), "the price of holding a packet for a slot")


@dataclass(frozen=True, kw_only=True)
class AfterstateRecipe(DeepRecipe):
    """Our own recipe, for costs too rare for the paper's to see."""

    episodes: int = with_default(DeepRecipe, "episodes", 10_000)
    episode_steps: int = with_default(DeepRecipe, "episode_steps", 256)
    discount: float = with_default(DeepRecipe, "discount", 0.99)
    learning_rate: float = with_default(DeepRecipe, "learning_rate", 0.01)
    epsilon_min: float = with_default(DeepRecipe, "epsilon_min", 0.5)
    hidden: int | tuple[int, ...] = with_default(DeepRecipe, "hidden", 32)
    replay_size: int = with_default(DeepRecipe, "replay_size", 4_096)
    batch_size: int = with_default(DeepRecipe, "batch_size", 512)
    target_period: int = with_default(DeepRecipe, "target_period", 20)
    delay_cost: float = with_default(OptimumRecipe, "delay_cost", 0.0)
    products: int = setting(3, Whole(1, 64), "terms of a Q-value that multiply over the relays")
    stress: float = setting(0.5, Real(0, 0.95), "the share of steps with stressed fading")
    restarts: float = setting(0.35, Real(0, 0.95), "the chance a step of an exploring start")
    relative: float = setting(0.5, Real(0, 0.95), "the share of the least value taken off targets")
    packet_inputs: bool = setting(True, Switch(), "under af, show the network how weak packets are")

    @property
    def reluctance(self) -> float:
        """Waiting is chosen only if it seems better by this much.

        Where most slots are wasted anyway it nearly ties with acting, and noise would decide.
        """
        return 0.0 if self.delay_cost else 0.25


@dataclass(frozen=True, kw_only=True)
class LookaheadRecipe(DeepRecipe):
    """`dql`'s recipe for a user's own model."""

    episodes: int = with_default(DeepRecipe, "episodes", 14_000)
    episode_steps: int = with_default(DeepRecipe, "episode_steps", 256)
    discount: float = with_default(DeepRecipe, "discount", 0.99)
    learning_rate: float = with_default(DeepRecipe, "learning_rate", 0.003)
    epsilon_min: float = with_default(DeepRecipe, "epsilon_min", 1.0)
    replay_size: int = with_default(DeepRecipe, "replay_size", 8_192)
    batch_size: int = with_default(DeepRecipe, "batch_size", 256)
    target_period: int = with_default(DeepRecipe, "target_period", 10)
