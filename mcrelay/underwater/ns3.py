"""ns-3 as an engine: a child process that asks for each next hop. scenario.cc has the protocol."""

import contextlib
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcrelay.compiler.jit import kernel
from mcrelay.errors import EngineError
from mcrelay.kernels.jitted import Stream, next_word
from mcrelay.underwater.field import Field
from mcrelay.underwater.hops import HOP, LOST, Forwarding, Hops, choose
from mcrelay.underwater.layout import Layout
from mcrelay.underwater.links import Integers, Links
from mcrelay.underwater.ns3_build import scenario_program

_PACKET, _LINK, _CONTEXT, _NEXT_CONTEXT, _SENT, _RECEIVED, _ACKED, _SECONDS = range(8)

# Only kernels are cached: called from Python, a rule would be compiled in every process.
_cached_choose, _cached_bits = kernel(choose.py_func), kernel(next_word.py_func)


class Ns3:
    def __init__(self, pipe: socket.socket, links: Links, stream: Stream) -> None:
        self._pipe, self._lines = pipe, pipe.makefile("rb")
        self._links, self._stream, self._contexts = links, stream, [0] * (len(links.first) - 1)

    def tell(self, *words: Any) -> None:
        self._pipe.sendall(" ".join(map(str, words)).encode() + b"\n")

    def _choose(self, plan: Forwarding, node: int) -> int:
        context = self._contexts[node]
        if plan.epsilon:
            return int(_cached_choose(plan, self._links, node, context, self._stream))
        return int(choose.py_func(plan, self._links, node, context, self._stream))  # no dispatch

    def play(self, plan: Forwarding, origins: Integers, gap: float) -> Hops:
        links, hops = self._links, list[list[Any]]()
        latest: dict[int, tuple[list[Any], float, int]] = {}
        self.tell(len(origins), gap, *origins.tolist())
        for kind, *words in map(bytes.split, self._lines):
            if kind == b"a":
                packet, node, now = int(words[0]), int(words[1]), float(words[2])
                hop, began, count = latest.get(packet, ([], now, 0))
                if hop:
                    hop[_NEXT_CONTEXT] = self._contexts[node]
                    hop[_SECONDS] = now - began - links.turnaround * (node == links.sink)
                has_ended = node == links.sink or count == links.hop_limit
                if (link := -1 if has_ended else self._choose(plan, node)) < 0:
                    self.tell(-1, 0)
                    continue
                hops.append([packet, link, self._contexts[node], LOST, 0, 0, 0, 0.0])
                latest[packet] = hops[-1], now, count + 1
                self.tell(links.receivers[link], links.timeouts[link])
            elif kind == b"r":
                hops[int(words[0])][_RECEIVED] += 1
            elif kind == b"e":
                hop = hops[int(words[0])]
                hop[_SENT], hop[_ACKED] = int(words[1]), int(words[2])
                self._contexts[links.senders[hop[_LINK]]] = hop[_SENT] - hop[_ACKED]
            else:
                return np.array(list(map(tuple, hops)), HOP)
        raise ConnectionResetError


@contextlib.contextmanager
def start_ns3(
    field: Field, layout: Layout, links: Links, stream: Stream, timeout: float
) -> Iterator[Ns3]:
    """The process is gone after the block, whatever happens in it."""
    program, (ours, theirs) = scenario_program(), socket.socketpair()
    ours.settimeout(timeout)
    with ours, tempfile.TemporaryFile("w+", errors="replace") as said:
        with theirs:  # in a group of its own, it leaves Ctrl-C to us
            child = subprocess.Popen(
                [program],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=said,
                process_group=0,
            )
        try:
            engine = Ns3(ours, links, stream)
            engine.tell(
                *(len(layout.positions), _cached_bits(stream)),
                *(1000 * field.frequency_khz, 1000 * field.bandwidth_khz),
                *(
                    field.power_db,
                    field.threshold_db,
                    int(field.fading),
                    field.wind,
                    field.shipping,
                ),
                *(field.bit_rate, field.packet_bytes, field.ack_bytes, links.tries),
                *(field.turnaround, *layout.positions.ravel().tolist()),
            )
            yield engine
        except TimeoutError:
            raise EngineError(f"ns-3 gave no answer for {timeout:g} s, and was stopped") from None
        except ConnectionError:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(1)
            said.seek(0)
            cause = " ".join(said.read(300).split())
            raise EngineError(
                f"ns-3 died with status {child.returncode}{f': {cause}' * bool(cause)}"
            ) from None
        finally:
            child.kill()
            child.wait()
