"""How large a rare-event run is. Nothing here is compiled, so bad input is refused at once."""

from mcrelay.errors import SettingError
from mcrelay.relay.scenario import Scenario

_LONGEST_STALL, _MOST_PLACES, _LONGEST_BUFFER_LEAD = 10_000, 256, 256


def rare_lead(scenario: Scenario) -> int:
    """Uncounted slots, in which particles find their way into the rare states."""
    stall = scenario.longest_cycle
    return 16 + min(2 * scenario.relays * scenario.buffer, _LONGEST_BUFFER_LEAD) + 3 * stall // 2


def check_rare(scenario: Scenario) -> None:
    if scenario.relaying != "af":
        return
    if not 0 < (scenario.stall_limit or 0) <= _LONGEST_STALL:
        problem = f"with --rare, must be at most {_LONGEST_STALL:,}"
        raise SettingError("stall_limit", scenario.stall_limit, problem)
    if scenario.relays * scenario.buffer > _MOST_PLACES:
        problem = f"with --rare under af, relays x buffer must be at most {_MOST_PLACES}"
        raise SettingError("buffer", scenario.buffer, problem)
