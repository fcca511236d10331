"""The results of a routing study, and their file. docs/files.md gives the layout."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py

from mcrelay.errors import optional
from mcrelay.results.files import get_arrays, get_metrics, get_study, put_metrics, put_study
from mcrelay.results.record import Record
from mcrelay.results.studies import Study
from mcrelay.results.table import format_table
from mcrelay.results.tidy import estimate_columns
from mcrelay.settings import as_word
from mcrelay.storage.formats import ROUTES, get_attributes, put_array, put_attributes
from mcrelay.underwater.field import PLACEMENT, Field
from mcrelay.underwater.layout import Layout
from mcrelay.underwater.links import Floats, range_metres
from mcrelay.underwater.policy import RoutingPolicy
from mcrelay.underwater.recipes import Aim

_TRAINING = ("engine", "reward", "patience", "explore", "episodes", "seed")


@dataclass(frozen=True, kw_only=True, eq=False)
class RouteResult(Record):
    """Delay, hops and energy are per delivered packet, and None if there was none."""

    routes: RoutingPolicy | None = field(default=None, repr=False)

    @property
    def totals(self) -> dict[str, Floats]:
        """The sums behind the metrics, a value a batch."""
        return self.counts

    @property
    def packets(self) -> int:
        return int(sum(self.counts.get("packets", [])))

    @property
    def complete(self) -> bool:
        return self.packets > 0

    @property
    def training(self) -> dict[str, Any] | None:
        """How the policy was trained, in this run or an earlier one, if it was."""
        recipe = self.routes.recipe if self.routes else {}
        return {name: recipe.get(name) for name in _TRAINING} if recipe else None

    def describe_training(self) -> list[str]:
        words = (
            "trained in the {engine} engine for {episodes} episodes, {reward} reward, "
            "patience {patience} s, {explore} exploration, seed {seed}"
        )
        facts = self.training
        return [words.format(**{k: as_word(v) for k, v in facts.items()})] if facts else []

    def remarks(self) -> list[str]:
        return [*self.describe_training(), *self.notes]

    def as_dict(self) -> dict[str, Any]:
        plain = {"policy": self.policy, "packets": self.packets, **self.plain_metrics()}
        return plain | {"training": self.training, "notes": list(self.notes)}


@dataclass(eq=False, kw_only=True)
class RouteResults(Study):
    """One `RouteResult` a policy. Index it by position or by the policy's name."""

    field: Field
    aim: Aim
    seed: int
    layout: Layout
    is_placed: bool
    """Whether the field's settings placed the nodes, and not the user."""

    def settings(self) -> dict[str, Any]:
        """As they turned out. The reward and the exploration are in each result's `training`."""
        unused = dict.fromkeys(() if self.is_placed else PLACEMENT)
        counts = {"nodes": len(self.layout.positions), "sources": len(self.layout.sources)}
        run = {"engine": self.aim.engine, "patience": self.aim.patience, "seed": self.seed}
        return self.field.as_dict() | unused | counts | run

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"settings": self.settings()}

    def rows(self) -> list[dict[str, Any]]:
        """A tidy table."""
        measured = estimate_columns(self.results)
        return [
            {"policy": result.policy, "packets": result.packets}
            | {name: column[row] for name, column in measured.items()}
            | {f"training_{name}": (result.training or {}).get(name) for name in _TRAINING}
            | self.settings()
            for row, result in enumerate(self.results)
        ]

    def to_pandas(self) -> Any:
        return optional("pandas", "plot").DataFrame(self.rows())

    def describe(self) -> list[str]:
        f, aim, counts = self.field, self.aim, self.settings()
        placed = f"{f.layout} layout, depth to {f.depth:g} m, void of radius {f.void:g} m"
        return [
            f"Field      {counts['nodes']} nodes, {counts['sources']} of them sources; "
            f"{placed if self.is_placed else 'given positions'}",
            f"Channel    {f.frequency_khz:g} kHz, {f.bandwidth_khz:g} kHz wide, {f.power_db:g} dB, "
            f"range {range_metres(f):.0f} m, {'Rayleigh' if f.fading else 'no'} fading, "
            f"{f.retries} retries",
            f"Run        {aim.engine} engine, {f.duration:,.10g} s, a packet a source every "
            f"{f.interval:g} s, patience {aim.patience:g} s, seed {self.seed}",
        ]

    def __str__(self) -> str:
        notes = [f"Layout: {note}." for note in self.notes]
        return format_table(self.describe(), self.results, notes, slots=0)

    def put(self, file: h5py.File) -> None:
        put_study(file, ROUTES, self)
        put_attributes(file, {"seed": self.seed})
        put_attributes(file.create_group("field"), self.field.as_dict())
        put_attributes(file.create_group("options"), self.aim.as_dict())
        put_array(file, "layout/positions", self.layout.positions)
        put_array(file, "layout/sources", self.layout.sources)
        put_attributes(file["layout"], {"sink": self.layout.sink, "is_placed": self.is_placed})
        for index, result in enumerate(self):
            group = file.create_group(f"results/{index}")
            put_attributes(group, {"policy": result.policy, "notes": "\n".join(result.notes)})
            put_metrics(group, result)
            for name, totals in result.totals.items():
                put_array(group, f"totals/{name}", totals)
            if result.routes:
                result.routes.put(group.create_group("routes"))


def get_routes(file: h5py.File, path: Path) -> RouteResults:
    seed, facts = get_attributes(file)["seed"], get_attributes(file["layout"])
    positions, sources = file["layout/positions"][()], tuple(file["layout/sources"][()].tolist())
    water = Field(**get_attributes(file["field"]))
    results = [
        RouteResult(
            policy=group.attrs["policy"],
            scenario=water,
            seed=seed,
            metrics=get_metrics(group, Field.metrics),
            notes=tuple(group.attrs["notes"].splitlines()),
            counts=get_arrays(group, "totals"),
            routes=RoutingPolicy.get(group["routes"], positions) if "routes" in group else None,
        )
        for group in (file[f"results/{index}"] for index in range(len(file["results"])))
    ]
    return RouteResults(
        **get_study(file, path),
        results=results,
        field=water,
        aim=Aim(**get_attributes(file["options"])),
        seed=seed,
        layout=Layout(positions, facts["sink"], sources),
        is_placed=facts["is_placed"],
    )
