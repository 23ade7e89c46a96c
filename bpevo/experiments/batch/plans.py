"""A config with `seeds`, `sweep` or `variants`, unfolded into the runs of a batch."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator

from bp.threads import free_name
from bpevo.subjects.choosing import code_of, config_of
from bpevo.subjects.subject import System
from bpevo.subjects.task import Config
from bpfiles.errors import InputError, InvalidValue, quoted
from bpfiles.reading import normal_key, parse
from bpfiles.schema import Document, OneOrMore, Schema, Whole

MAX_RUNS = 100_000
BATCH_KEYS = ("seeds", "sweep", "variants", "budget")
_RANGE = re.compile(r"(\d{1,18})(?:\.0+)?(?:\s*(?:-|\.\.|\N{EN DASH})\s*(\d{1,18}))?")
_Labelled = list[tuple[list[str], Document]]
"""Variants, each with the words that begin its name."""


def _seeds(value: Any) -> tuple[int, ...]:
    seeds: list[int] = []
    for part in ",".join(map(str, value if isinstance(value, list) else [value])).split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InvalidValue(f"expected seeds such as 1-30 or 1,5,9, not {quoted(part.strip())}")
        span = range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(seeds) + len(span) > MAX_RUNS:
            raise InvalidValue(f"more than the limit of {MAX_RUNS:,} runs")
        seeds += span
    return tuple(dict.fromkeys(seeds))


class _BatchKeys(Schema):
    seeds: Annotated[tuple[int, ...], PlainValidator(_seeds)] = ()
    sweep: dict[str, OneOrMore[Any]] = {}  # noqa: RUF012 (pydantic copies defaults)
    variants: dict[str, dict[str, Any] | None] = {}  # noqa: RUF012
    budget: Annotated[Whole, Field(ge=1)] | None = None

    @property
    def is_batch(self) -> bool:
        return bool(self.seeds or self.sweep or self.variants)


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
        return _folder_name(self.base.name, self.base.seed, self.is_batch)

    @property
    def code(self) -> System | None:
        """The plant, or the games in Python that any variant plays."""
        return next(filter(None, map(code_of, self.variants.values())), None)


def with_sweeps(
    document: Document, sweeps: Iterable[str] | Mapping[str, Iterable[Any]]
) -> Document:
    """Add sweeps, given as `key=a,b,c` or as a mapping."""
    if isinstance(sweeps, Mapping):
        nodes = {key: Document.of(as_list(values), "sweep").root for key, values in sweeps.items()}
    else:
        nodes = {}
        for sweep in as_list(sweeps):
            key, equals, values = sweep.partition("=")
            if not equals or not key.strip():
                raise InputError(f"--sweep {sweep}: expected key=a,b,c, as in population=50,100")
            spelled = values if values.lstrip().startswith("[") else f"[{values}]"
            nodes[key] = parse(spelled, f"--sweep {sweep}", numbered=False)
    for key, node in nodes.items():
        document = document.with_node(["sweep", key], node)
    return document


def as_list(values: Any) -> list[Any]:
    """Return one value or several as a list."""
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if several else [values]


def make_plan(document: Document) -> Plan:
    """Return each named variant at each point of the sweep, all validated before any runs.

    >>> plan = make_plan(Document.of({"seeds": "1-3", "sweep": {"population": [20, 50]}}, "config"))
    >>> list(plan.variants), plan.seeds
    (['population=20', 'population=50'], (1, 2, 3))
    """
    batch, common = document.split(BATCH_KEYS)
    keys = batch.validate(_BatchKeys)
    variants: dict[str, Config] = {}
    documents: dict[str, Document] = {}
    for label, changed in _swept(_named_variants(common, batch, keys), batch, keys):
        config = config_of(changed)
        # The values as they were understood, so that a variant's name does not depend on spelling.
        # The plant is left out, since its fingerprint takes exploring it.
        data = config.model_dump(mode="json", exclude={"plant"}) if keys.sweep else {}
        swept = [f"{key}={reduce(_lookup, key.split('.'), data)}" for key in keys.sweep]
        name = free_name(", ".join(label + swept) or config.name, variants)
        variants[name], documents[name] = config, changed
    seeds = keys.seeds or (next(iter(variants.values())).seed,)
    return Plan(variants, seeds, keys.is_batch, keys.budget, documents)


def folder_name_of(document: Document) -> str:
    """Return the name of a config's default folder, whether or not its other keys are valid."""
    heading = config_of(document.split(("name", "seed"))[0])
    keys = document.split(BATCH_KEYS)[0].validate(_BatchKeys)
    return _folder_name(heading.name, heading.seed, keys.is_batch)


def _folder_name(name: str, seed: int, is_batch: bool) -> str:
    return f"{name}-batch" if is_batch else f"{name}-seed{seed}"


def _named_variants(common: Document, batch: Document, keys: _BatchKeys) -> _Labelled:
    if not keys.variants:
        return [([], common)]
    named = []
    for name, changes in keys.variants.items():
        changed = common
        nodes = batch.root.value["variants"].value[name].value if changes else {}
        for key, node in nodes.items():
            if key in ("seed", *BATCH_KEYS):
                raise InputError(f"{node.origin}: {key!r} is for the whole batch, not one variant")
            changed = changed.with_node(key.split("."), node, merge=True)
        named.append(([name], changed))
    return named


def _swept(named: _Labelled, batch: Document, keys: _BatchKeys) -> _Labelled:
    """Return each variant with each combination of the sweep's values."""
    for key, values in keys.sweep.items():
        node = batch.root.value["sweep"].value[key]
        if key == "seed":
            raise InputError(f"{node.origin}: give seeds under `seeds`")
        if not 0 < len(named) * len(values) * max(len(keys.seeds), 1) <= MAX_RUNS:
            raise InputError(f"{node.origin}: a batch has 1 to {MAX_RUNS:,} runs")
        options = node.value if isinstance(node.value, list) else [node]
        named = [
            (label, changed.with_node(key.split("."), option))
            for (label, changed), option in itertools.product(named, options)
        ]
    return named


def _lookup(data: Any, key: str) -> Any:
    value = data.get(normal_key(key), "?") if isinstance(data, dict) else data
    return value.get("name", value) if isinstance(value, dict) else value
