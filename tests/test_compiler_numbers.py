"""The lanes' logarithms, powers and roots, and the laws of their draws."""

import math

import numpy as np
import pytest
from lanes import in_lanes
from programs import replicas_of
from scipy import stats

import mcrelay
from mcrelay import ModelError
from mcrelay.compiler.blocks import Blocks
from mcrelay.model.slot import note

PRECISIONS = pytest.mark.parametrize("kind", [np.float32, np.float64])


def positive(kind):
    """From the least number above 0 to the greatest, and close around 1."""
    limits, rng = np.finfo(kind), np.random.default_rng(0)
    ends = [limits.smallest_subnormal, limits.smallest_normal, 1, limits.max]
    wide = 2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp, 20_000)
    near = 1 + rng.uniform(-1, 1, 20_000) * 2 ** rng.uniform(-limits.nmant, 0, 20_000)
    return np.concatenate([ends, wide, near]).astype(kind)


def exponents(kind):
    limits, rng = np.finfo(kind), np.random.default_rng(1)
    wide = rng.uniform(limits.minexp - limits.nmant - 5, limits.maxexp - 1e-3, 20_000) * math.log(2)
    return np.concatenate([[0, 1e-30, -1e30], wide, rng.normal(size=20_000)]).astype(kind)


def last_places(answers, exact):
    """The errors, in units of the last place."""
    size = np.abs(exact).astype(answers.dtype)
    return np.abs(answers - exact) / np.spacing(np.nextafter(size, answers.dtype.type(0)))


@PRECISIONS
@pytest.mark.parametrize(
    ("name", "most"), [("log", 4), ("log2", 4), ("log10", 4), ("log1p", 4), ("sqrt", 1), ("exp", 2)]
)
def test_a_function_is_right_to_its_last_places(name, most, kind):
    values, function = exponents(kind) if name == "exp" else positive(kind), getattr(math, name)
    if name == "log1p":
        values = np.concatenate([values, -values[values < 1]])
    exact = getattr(np, name)(values.astype(np.longdouble))
    assert last_places(in_lanes(lambda x: function(x), values), exact).max() <= most


@PRECISIONS
@pytest.mark.parametrize("power", [-3.75, -2, 0.25, 0.5, 3, 17])
def test_a_power_is_right_to_its_last_places(power, kind):
    octaves = np.random.default_rng(2).uniform(-1, 1, 20_000) * np.finfo(kind).maxexp * 0.95
    values = (2 ** (octaves / max(abs(power), 1))).astype(kind)
    exact = values.astype(np.longdouble) ** power
    # It goes by way of the result's logarithm, in double precision, whose rounding it inherits.
    most = 2 if kind is np.float32 else 4 + 2 * np.abs(np.log2(exact))
    assert (last_places(in_lanes(lambda x: x**power, values), exact) <= most).all()


@PRECISIONS
def test_round_answers_are_exact(kind):
    whole = np.arange(11, dtype=kind)
    assert in_lanes(lambda k: 10**k, whole).tolist() == [10**k for k in range(11)]
    assert in_lanes(lambda k: (-3) ** k, whole).tolist() == [(-3) ** k for k in range(11)]
    assert in_lanes(lambda k: math.log2(2 ** (-9 * k)), whole).tolist() == (-9 * whole).tolist()
    assert in_lanes(lambda x: math.log10(x), 10**whole).tolist() == whole.tolist()


SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1000.0, math.inf, -math.inf]


@PRECISIONS
@pytest.mark.parametrize(
    "function",
    [
        lambda x: math.log(x),
        lambda x: math.log1p(x),
        lambda x: math.sqrt(x),
        lambda x: math.exp(x),
        lambda x: math.pow(x, -1.5),
        lambda x: math.pow(x, 201),
        lambda x: math.pow(-1, x),
        lambda x: math.pow(0.25, x),
        lambda x: math.pow(0, x),
        lambda x: math.atanh(x),
        lambda x: np.log(x),
        lambda x: np.exp(x),
    ],
)
def test_special_values_give_pythons_answer_or_stop(function, kind):
    for x in SPECIAL:
        try:
            with np.errstate(all="ignore"):
                exact = function(x)
                expected = kind(exact)
        except ValueError, OverflowError:
            exact = expected = math.nan
        if math.isnan(exact) or math.isinf(expected) != math.isinf(exact):
            with pytest.raises(ModelError):
                in_lanes(function, np.array([x], kind))
        else:
            answer = in_lanes(function, np.array([x], kind))[0]
            assert answer == pytest.approx(expected, rel=1e-6, abs=0), x


LAWS = {
    "uniform": (lambda net: net.uniform(), stats.uniform()),
    "exponential": (lambda net: net.exponential(3.0), stats.expon(scale=3)),
    "normal": (lambda net: net.normal(1.0, 2.0), stats.norm(1, 2)),
    "nakagami 0.5": (lambda net: net.nakagami(0.5, 3.0), stats.gamma(0.5, scale=6)),
    "nakagami 4": (lambda net: net.nakagami(4, 3.0), stats.gamma(4, scale=0.75)),
    "rician": (lambda net: net.rician(5, 3.0), stats.ncx2(2, 10, scale=0.25)),
}
TAILS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.3, 0.5])
REPLICAS, SLOTS = 64, 500_000


def assert_counts_fit(model, chances):
    with replicas_of(model, count=REPLICAS) as lanes:
        lanes.play(SLOTS)
        counts = {name: total.sum() for name, total in lanes.blocks.totals().items()}
    for name, chance in chances.items():
        mean = REPLICAS * SLOTS * chance
        assert abs(counts[name] - mean) <= 4 * math.sqrt(mean * (1 - chance)), name


@pytest.mark.parametrize("is_single", [True, False])
@pytest.mark.parametrize("name", LAWS)
def test_a_draw_follows_its_law_into_both_tails(name, is_single):
    take, law = LAWS[name]
    lows, highs = law.ppf(TAILS), law.isf(TAILS)

    class Tails(mcrelay.Model):
        single_precision = is_single

        def draw(self):
            x = take(self)
            for k in range(len(TAILS)):
                self.count(f"low{k}", x < lows[k])
                self.count(f"high{k}", x > highs[k])

    sides = ("low", "high")
    assert_counts_fit(Tails(), {f"{side}{k}": p for side in sides for k, p in enumerate(TAILS)})


@pytest.mark.parametrize("is_single", [True, False])
def test_chance_and_choice_follow_their_probabilities(is_single):
    class Dice(mcrelay.Model):
        single_precision = is_single

        def draw(self):
            self.count("never", self.chance(0))
            self.count("rare", self.chance(1e-6))
            self.count("both", self.chance(0.3) & self.chance(0.5))
            self.count("always", self.chance(1))
            face = self.choice([0, 1e-5, 0.6, 0, 0.4 - 2e-5, 1e-5, 0])
            for k in range(7):
                self.count(f"face{k}", face == k)

    faces = {f"face{k}": p for k, p in enumerate([0, 1e-5, 0.6, 0, 0.4 - 2e-5, 1e-5, 0])}
    assert_counts_fit(Dice(), {"never": 0, "rare": 1e-6, "both": 0.15, "always": 1, **faces})


def drawn_from(words, take, is_single):
    """The draw that each word gives."""

    class Holder(mcrelay.Model):
        single_precision = is_single

    def apply(net):
        note("answer", take(net))

    blocks = Blocks([apply], [Holder()], len(words))
    blocks["_stream"] = np.outer([1, 0, 0, 0], words)  # the next word is the first plus the last
    blocks.run(apply)
    return blocks.notes["answer"][0, : len(words)].astype(float)


@pytest.mark.parametrize("is_single", [True, False])
@pytest.mark.parametrize("name", ["exponential", "nakagami 0.5", "nakagami 4", "rician"])
def test_fading_is_right_where_sampling_cannot_reach(name, is_single):
    (take, law), odd = LAWS[name], np.geomspace(1, 2**31, 500).astype(np.int64) | 1
    assert law.sf(drawn_from(odd, take, is_single)) == pytest.approx(odd / 2**32, 1e-3, 0)
    assert law.cdf(drawn_from(2**32 - odd, take, is_single)) == pytest.approx(odd / 2**32, 1e-3, 0)


@pytest.mark.parametrize("is_single", [True, False])
def test_uniform_is_never_0_or_1(is_single):
    least, most = drawn_from([0, 2**32 - 1], LAWS["uniform"][0], is_single)
    assert least == 2.0**-33 and 1 - 2.0**-24 <= most < 1
