"""Choosing a link in every lane by a scoring rule."""

import functools
import math
from typing import Any

from numpy import float32, int32

from mcrelay.kernels.baselines import NEVER, Link, beats, relay_links
from mcrelay.kernels.compiler import Jitted, inline
from mcrelay.kernels.fading import exponential
from mcrelay.kernels.links import UNRELIABLE, Model, first_hop_state, forwarding_state, stored_snr
from mcrelay.kernels.outcomes import is_available, outcome
from mcrelay.kernels.simd import each_lane, where
from mcrelay.kernels.streams import lane_bits
from mcrelay.lanes.buffers import Ring, head_snr
from mcrelay.lanes.layout import Record
from mcrelay.lanes.slot import Chooser, States, tally

_INFINITY = float32(math.inf)


@functools.cache
def scoring(score: Jitted, snr_only: bool = False) -> Chooser:
    """Choose the available link with the best `score`.

    `snr_only` promises that the score is the link's SNR: it is blind and needs no tie-break.
    """

    @inline
    def bid(link: Link, action: int, best: Any) -> tuple[bool, Any]:
        value = float32(score(link))
        wins = is_available(link.hop, link.fill, link.buffer) & beats(
            value, link.snr, best[1], _INFINITY if snr_only else best[2]
        )
        return wins, (
            where(wins, action, best[0]),
            where(wins, value, best[1]),
            where(wins, link.snr, best[2]),
        )

    @inline
    def look(
        lane: int, block: Record, relay: Record, relays: int, model: Model, states: States, _: None
    ) -> None:
        re = relay.re_mean if snr_only else relay.re[lane]
        snrs = relay.sr[lane], relay.rd[lane], re, relay.re_mean
        first, second = relay_links(relay.index, snrs, states, relay.fill[lane], model.buffer)
        stored = stored_snr(model, relay.fill[lane], head_snr(lane, relay), relay.sr[lane])
        best = block.action[lane], block.score[lane], block.snr[lane]
        best = bid(first, relay.index, best)[1]
        forwards, best = bid(second, int32(relays + relay.index), best)
        block.action[lane], block.score[lane] = best[:2]
        if not snr_only:
            block.snr[lane] = best[2]
        block.stored[lane] = where(forwards, stored, block.stored[lane])
        block.eavesdropper[lane] = where(forwards, re, block.eavesdropper[lane])

    @inline
    def judge(lane: int, block: Record, relays: int, model: Model) -> None:
        action, re = block.action[lane], block.eavesdropper[lane]
        snr = block.score[lane] if snr_only else block.snr[lane]
        if snr_only:
            re = exponential(lane_bits(block.stream, lane), re)
            block.overheard[lane] = re
        first = first_hop_state(snr, model.threshold_snr)
        second = forwarding_state(model, block.stored[lane], snr, re)
        state = where(action < relays, first, where(action < int32(2 * relays), second, UNRELIABLE))
        tally(lane, block, action, outcome(state, True))
        block.packet[lane] = snr
        block.action[lane], block.score[lane] = 2 * relays, NEVER
        if not snr_only:
            block.snr[lane] = _INFINITY

    @inline
    def decide(block: Record, relays: Record, ring: Ring, model: Model, _: None) -> None:
        each_lane(judge, block, int32(len(relays)), model)

    return Chooser(score.__name__ + "_blind" * snr_only, look, decide, blind=snr_only)
