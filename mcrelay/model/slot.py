"""One slot of any model. Ordinary Python and the lanes both play just this."""

from collections.abc import Callable
from typing import Any

from mcrelay.model.model import Model
from mcrelay.model.part import Part


def clear_drawn(part: Any) -> None:
    """Set all that is `drawn` to 0."""
    part._clear_drawn()


def looking(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call a policy. The compiler refuses one that changes the network, or reads what is hidden."""
    return function(*arguments, **keywords)


def with_numpy_semantics(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call a function in which a division by 0, or the logarithm of 0, is infinite."""
    return function(*arguments, **keywords)


def note(name: str, value: Any) -> None:
    """Hand a number, or a list or array of them, from each network and slot to Python."""
    raise NotImplementedError("only the lanes take notes")


class Chooser(Part):
    """A policy, in the form that a slot takes. This one is for a model with no actions."""

    def start(self, net: Any) -> None:
        """Set the network's state before the first slot, after its own `start`."""

    def choose(self, net: Any) -> int:
        return 0

    def play(self, net: Any, action: int) -> None:
        net.play(action)


class FunctionChooser(Chooser):
    """A user's policy: a function from the network to an action."""

    def __init__(self, function: Callable[..., Any], parameters: dict[str, Any]) -> None:
        self.function, self.parameters = function, parameters
        self.name = getattr(function, "__name__", "the policy")

    def choose(self, net: Any) -> int:
        action = looking(self.function, net, **self.parameters)
        if action is None:
            raise ValueError(f"{self.name} ends without returning an action")
        if not 0 <= action < net.actions or action != int(action):
            raise ValueError(
                f"{self.name} returns {action}, but actions are whole numbers from 0 to "
                f"{net.actions - 1}"
            )
        if not looking(net.allows, int(action)):
            raise ValueError(f"{self.name} picks action {action}, which the model does not allow")
        return int(action)


class Observer(Part):
    """Takes notes of each slot, and changes nothing in it."""

    def opening(self, net: Any) -> None:
        """Before the draws."""

    def chosen(self, net: Any, action: int) -> None:
        """Once the policy has chosen."""

    def closing(self, net: Any, action: int) -> None:
        """After the action was played."""


def start(net: Model, chooser: Chooser, *observers: Observer) -> None:
    net.start()
    chooser.start(net)


def open_slot(net: Model, chooser: Chooser, *observers: Observer) -> None:
    clear_drawn(net)
    for observer in observers:
        observer.opening(net)
    net.draw()


def close_slot(net: Any, chooser: Chooser, *observers: Observer) -> int:
    action = chooser.choose(net)
    for observer in observers:
        observer.chosen(net, action)
    chooser.play(net, action)
    for observer in observers:
        observer.closing(net, action)
    net._slot += 1
    return action


def play_slot(net: Model, chooser: Chooser, *observers: Observer) -> int:
    open_slot(net, chooser, *observers)
    return close_slot(net, chooser, *observers)
