"""What each method takes. The table in docs/methods.md is made from these declarations."""

from mcrelay.errors import SettingError
from mcrelay.methods.support import Support
from mcrelay.model.model import Model
from mcrelay.model.rule import BATCH, FRAME, LINK, NETWORK
from mcrelay.relay.scenario import Scenario

PAPERS, SUBCLASS, OWN = "Scenario", "a subclass of Scenario", "your own Model"
LEARNED = "a learned policy"
FORMS = {
    LINK: "a rule that scores links",
    NETWORK: "a rule that returns an action",
    FRAME: "a scheme that works in frames",
    BATCH: "an outside agent",
}

_RELAY_MODELS = (PAPERS, SUBCLASS)
_ONE_SLOT_AT_A_TIME = (FORMS[LINK], FORMS[NETWORK], LEARNED)
_EVERY_POLICY = (*FORMS.values(), LEARNED)
_INDEPENDENT_LINKS = (
    *("relays", "buffer", "rate", "secrecy_rate", "stall_limit", "eavesdropper"),
    *("snr_db", "source_snr_db", "relay_snr_db", "eavesdropper_snr_db"),
    *("gain_sr_db", "gain_rd_db", "gain_re_db", "nakagami_m", "rician_k"),
    *("relaying df", "relaying af-memoryless"),
)
_OTHER_SECRECY = ("eavesdropper_hears_source", "gain_se_db", "secrecy_test")
_EVERY_CHANNEL = (
    *(*_INDEPENDENT_LINKS, *_OTHER_SECRECY),
    *("relaying af", "correlation", "eavesdropper_known"),
)
_STATES_AND_FILLS = (
    *("hop", "relay", "relays", "buffer", "idle", "threshold_snr", "state", "states", "available"),
    *("fill", "fills", "mean_snr", "other_mean_snr", "eavesdropper_mean_snr"),
    *("sr_mean", "rd_mean", "re_mean", "se_mean"),
)

SIMULATION = Support("a simulation", (*_RELAY_MODELS, OWN), _EVERY_POLICY)
TRACE = Support("--trace", (*_RELAY_MODELS, OWN), (*_ONE_SLOT_AT_A_TIME, FORMS[BATCH]))
DETAILS = Support("--details", _RELAY_MODELS, _EVERY_POLICY)
RARE = Support(
    "--rare", (*_RELAY_MODELS, OWN), (*_ONE_SLOT_AT_A_TIME, FORMS[FRAME]), settings=_EVERY_CHANNEL
)
EXACT = Support(
    "solve",
    (PAPERS, OWN),
    _ONE_SLOT_AT_A_TIME,
    settings=(*_INDEPENDENT_LINKS, *_OTHER_SECRECY, "eavesdropper_known"),
    reads=_STATES_AND_FILLS,
    advice={
        "relaying af": "af has no exact chain, as each stored packet's SNR matters; choose "
        "--relaying df or af-memoryless, or use `run`, with --rare for small values",
        "": "use `run`",
    },
)
TRAINING = {
    "tql": Support("tql", (*_RELAY_MODELS, OWN)),
    "dql-paper": Support("dql-paper", (*_RELAY_MODELS, OWN)),
    "dql": Support("dql", (*_RELAY_MODELS, OWN), settings=_EVERY_CHANNEL),
    "optimal": Support(
        "optimal",
        (PAPERS,),
        settings=(*_INDEPENDENT_LINKS, *_OTHER_SECRECY),
        advice={
            "relaying af": "af has no exact chain; `train` it under df, and `run` that file",
            OWN: "`solve` gives the optimum's metrics, but no policy to save or simulate",
            "": "`train` it without, and give that file to `run`",
        },
    ),
}
GYMNASIUM = Support("Gymnasium", (*_RELAY_MODELS, OWN))
METHODS = (SIMULATION, TRACE, DETAILS, RARE, EXACT, *TRAINING.values(), GYMNASIUM)


def kind_of(model: Model) -> str:
    if not isinstance(model, Model):
        raise SettingError(
            "scenario", model, "must be a Scenario or another Model, and comes before the policy"
        )
    return PAPERS if type(model) is Scenario else SUBCLASS if isinstance(model, Scenario) else OWN


def _settings_in_use(model: Model) -> list[str]:
    if not isinstance(model, Scenario):
        return []
    changed = [n for n, usual in Scenario.defaults().items() if getattr(model, n) != usual]
    return [f"relaying {model.relaying}", *[name for name in changed if name != "relaying"]]


def unsupported(method: Support, model: Model) -> str | None:
    """Why the method does not take this model with these settings, if it does not."""
    lacking = method.lacks("models", [kind_of(model)])
    if not lacking and method.settings is not None:
        lacking = method.lacks("settings", _settings_in_use(model))
    return lacking and f"{method.name} does not support {lacking}{method.advice_on(lacking)}"
