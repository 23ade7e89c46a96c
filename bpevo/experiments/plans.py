"""A config with `seeds`, `sweep` or `variants`, unfolded into the runs of a batch."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator

from bp.lowlevel import free_name
from bpevo.experiments.config import Config
from bpfiles import (
    Document,
    InputError,
    OneOrMore,
    Problem,
    Schema,
    Whole,
    normal_key,
    parse,
    quoted,
)

MAX_RUNS = 100_000
BATCH_KEYS = ("seeds", "sweep", "variants", "budget")
_RANGE = re.compile(r"(\d{1,18})(?:\.0+)?(?:\s*(?:-|\.\.|\N{EN DASH})\s*(\d{1,18}))?")


def _seeds(value: Any) -> tuple[int, ...]:
    seeds: list[int] = []
    for part in ",".join(map(str, value if isinstance(value, list) else [value])).split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise Problem(f"expected seeds such as 1-30 or 1,5,9, not {quoted(part.strip())}")
        span = range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(seeds) + len(span) > MAX_RUNS:
            raise Problem(f"more than the limit of {MAX_RUNS:,} runs")
        seeds += span
    return tuple(dict.fromkeys(seeds))


class _BatchKeys(Schema):
    seeds: Annotated[tuple[int, ...], PlainValidator(_seeds)] = ()
    sweep: dict[str, OneOrMore[Any]] = {}  # noqa: RUF012 (pydantic copies defaults)
    variants: dict[str, dict[str, Any] | None] = {}  # noqa: RUF012
    budget: Annotated[Whole, Field(ge=1)] | None = None


class Plan(NamedTuple):
    """Every variant is run on every seed."""

    variants: dict[str, Config]
    seeds: tuple[int, ...]
    is_batch: bool
    budget: int | None = None
    """The candidates after which the champions are compared; by default, the most that is fair."""
    documents: Mapping[str, Document] = {}
    """For each variant, where its values came from."""

    @property
    def base(self) -> Config:
        """The first variant."""
        return next(iter(self.variants.values()))

    @property
    def folder_name(self) -> str:
        """The name of its default folder."""
        return f"{self.base.name}-{'batch' if self.is_batch else f'seed{self.base.seed}'}"

    @property
    def code(self) -> Any:
        """The plant, or the game in Python that any variant plays."""
        games = (config.python_game for config in self.variants.values())
        return self.base.plant or next(filter(None, games), None)


def with_sweeps(
    document: Document, sweeps: Iterable[str] | Mapping[str, Iterable[Any]]
) -> Document:
    """Add sweeps, given as `key=a,b,c` or as a mapping."""
    if isinstance(sweeps, Mapping):
        nodes = {key: Document.of(listed(values), "sweep").root for key, values in sweeps.items()}
    else:
        nodes = {}
        for sweep in listed(sweeps):
            key, equals, values = sweep.partition("=")
            if not equals or not key.strip():
                raise InputError(f"--sweep {sweep}: expected key=a,b,c, as in population=50,100")
            spelled = values if values.lstrip().startswith("[") else f"[{values}]"
            nodes[key] = parse(spelled, f"--sweep {sweep}", numbered=False)
    for key, node in nodes.items():
        document = document.with_node(["sweep", key], node)
    return document


def listed(values: Any) -> list[Any]:
    """Return one value or several as a list."""
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if several else [values]


def make_plan(document: Document) -> Plan:
    """Return each named variant at each point of the sweep, all validated before any runs."""
    extra, common = document.split(BATCH_KEYS)
    keys = extra.validate(_BatchKeys)
    named: list[tuple[list[str], Document]] = [] if keys.variants else [([], common)]
    for name, changes in keys.variants.items():
        changed = common
        for key, node in extra.root.value["variants"].value[name].value.items() if changes else ():
            if key in ("seed", *BATCH_KEYS):
                raise InputError(f"{node.place}: {key!r} is for the whole batch, not one variant")
            changed = changed.with_node(key.split("."), node, merge=True)
        named.append(([name], changed))
    for key, values in keys.sweep.items():
        node = extra.root.value["sweep"].value[key]
        runs = len(named) * len(values) * max(len(keys.seeds), 1)
        if key == "seed" or not 0 < runs <= MAX_RUNS:
            reason = (
                "give seeds under `seeds`"
                if key == "seed"
                else f"a batch has 1 to {MAX_RUNS:,} runs"
            )
            raise InputError(f"{node.place}: {reason}")
        options = node.value if isinstance(node.value, list) else [node]
        named = [
            (label, changed.with_node(key.split("."), option))
            for (label, changed), option in itertools.product(named, options)
        ]
    variants: dict[str, Config] = {}
    documents: dict[str, Document] = {}
    for label, changed in named:
        config = changed.validate(Config)
        # The values as they were understood, so that a variant's name does not depend on spelling.
        # The plant is left out, since its fingerprint takes exploring it.
        data = config.model_dump(mode="json", exclude={"plant"}) if keys.sweep else {}
        swept = [f"{key}={reduce(_lookup, key.split('.'), data)}" for key in keys.sweep]
        name = free_name(", ".join(label + swept) or config.name, variants)
        variants[name], documents[name] = config, changed
    seeds = keys.seeds or (next(iter(variants.values())).seed,)
    is_batch = bool(keys.seeds or keys.sweep or keys.variants)
    return Plan(variants, seeds, is_batch, keys.budget, documents)


def _lookup(data: Any, key: str) -> Any:
    value = data.get(normal_key(key), "?") if isinstance(data, dict) else data
    return value.get("name", value) if isinstance(value, dict) else value
