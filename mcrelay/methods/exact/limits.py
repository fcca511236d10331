"""What a model's declarations rule out. Nothing here is compiled, so it is refused at once."""

from mcrelay.model.fields import Field, Queue
from mcrelay.model.model import Model
from mcrelay.model.part import fields_of

OPTIMAL = "optimal"


def field_obstacle(name: str, field: Field) -> str | None:
    kinds = field.packet.values() if isinstance(field, Queue) else [field.kind]
    if float in kinds and not field.is_drawn:
        return (
            f"{name} carries floats from slot to slot, and an exact chain needs whole numbers; "
            "keep it in whole steps, or use `run`"
        )
    if field.grows:
        return f"{name} grows for ever, so the chain has no end; use self.count, or use `run`"
    return None


def _own_fields(model: Model) -> dict[str, Field]:
    ours = fields_of(Model)
    return {name: field for name, field in fields_of(type(model)).items() if name not in ours}


def model_obstacle(model: Model) -> str | None:
    """Why the model has no exact chain, if its declarations show that."""
    if type(model).estimate is not Model.estimate:
        return f"{type(model).__name__} overrides `estimate`, which needs samples; use `run`"
    problems = (field_obstacle(name, field) for name, field in _own_fields(model).items())
    return next(filter(None, problems), None)


def optimum_obstacle(model: Model) -> str | None:
    if not model.cost:
        return f'it needs a count to minimise; name one in {type(model).__name__}, as cost = "lost"'
    if hidden := [name for name, field in _own_fields(model).items() if field.hidden]:
        return (
            f"{hidden[0]} is hidden, and the optimum is that of a policy which sees all the state; "
            "take out hidden=True for a bound on any policy's cost, or solve a policy of your own"
        )
    return None
