"""How large a rare-event run is. Nothing here is compiled, so bad input is refused at once."""

from mcrelay.errors import SettingError
from mcrelay.methods.options import Options

ENSEMBLES, FEWEST_ENSEMBLES, PARTICLES = 32, 16, 2048
USUAL_LEAD = 64
"""Uncounted slots, in which particles find their way into the rare states."""


def check_slots(options: Options, lead: int) -> None:
    """In less than half a lead, the ensembles' spread would say too little."""
    if options.slots < (fewest := lead // 2 * (options.replicas or ENSEMBLES) * PARTICLES):
        problem = f"with --rare, must be at least {fewest:,} in this scenario"
        raise SettingError("slots", options.slots, problem)
