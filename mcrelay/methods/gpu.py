"""Replicas that a GPU plays. They make the same draws, and so count the same, as on a processor."""

import numpy as np

from mcrelay.compiler.cuda import OnGpu
from mcrelay.methods.deployment import Deployment, Notes
from mcrelay.methods.replicas import Replicas
from mcrelay.model import slot
from mcrelay.progress import Progress

_FIRST_TURN_WORK = 3e11  # some hundredths of a second


class GpuReplicas(Replicas):
    seconds_a_turn = 0.5  # each one moves all the state there and back

    def __init__(self, deployment: Deployment, count: int, seed: int) -> None:
        super().__init__(deployment, count, seed, width=1)
        self._gpu = OnGpu(self.blocks, slot.play_slot)
        if not self.program.has_open_loops:
            self.turn = 1 + int(_FIRST_TURN_WORK / (self.program.work * max(count, 2**17)))

    def _play(self, steps: int) -> Notes:
        self._gpu.run(np.full(self.count, steps, np.int64))
        return {}

    def stagger(self, span: int, progress: Progress) -> None:
        leads, done = self.leads(span), 0
        while done < leads.max():
            progress("warming up", done, span)
            self._gpu.run(np.clip(leads - done, 0, self.turn))
            done += self.turn
