"""A table for a supervisor whose decisions are never listed: a sample of them, which grows.

Rules are grown on the sample, and then held against all decisions as diagrams. Some of those that
they misjudge join the sample (counterexample-guided inductive synthesis).
"""

from __future__ import annotations

import base64
import hashlib
import zlib
from collections.abc import Mapping
from functools import cached_property
from random import Random
from typing import TypeAlias

import numpy as np

from bpfiles.budget import activity, ask_to_go_on
from bpfiles.errors import InputError
from gp.controllers.facts import Column
from gp.controllers.table import DecisionTable, names_for
from players.controllers import BlockingRule
from players.plants.facts import Reading
from verification.checker.symbolic.encoding import Diagram
from verification.plants.symbolic.sampling import Facts, Points
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.symbolic.system import within_store

MOST_LISTED = 12_000
"""With no more decisions than this, the sample is all of them."""
FIRST_POINTS = 4000
_NEW_POINTS = 24
"""How many misjudged decisions join at once, for each event that has any."""
_MOST_REMEMBERED = 20_000
_MOST_STORED_BYTES = 2**30

RulesByEvent: TypeAlias = Mapping[int, Mapping[str, BlockingRule]]
"""For each controllable event, the rules that name it, each under a key of its own."""


class SampledTable:
    """Some of a supervisor's decisions, with the attributes of a `DecisionTable`.

    Points are only ever added. Which ones follows from the rules and the points before.
    """

    def __init__(self, target: Supervisor, facts: Facts) -> None:
        self.target, self._facts = target, facts
        self.groups, self.controllable = names_for(target.controllable, target.events)
        self.is_whole = target.decision_count <= MOST_LISTED
        """Whether it holds every decision."""
        key = SampledTable, tuple(facts)
        if key not in target.derived:
            with activity("Sampling the best controller's decisions"):
                target.derived[key] = target.sample(self._first_count(), Random(0), facts)
        self._first: Points = target.derived[key]
        self._errors: dict[tuple[int, frozenset[str]], int] = {}
        self._hold(self._first)

    def _first_count(self) -> int:
        if self.is_whole:
            return MOST_LISTED
        return 0 if self.target.needs_no_rule else FIRST_POINTS

    def column_of(self, reading: Reading) -> None:
        """Return no further fact, since it offers all that rules may read."""

    def errors(self, rules: RulesByEvent) -> dict[int, int]:
        """Return how many of all decisions some rules misjudge, for each event with any."""
        if len(self._errors) > _MOST_REMEMBERED:
            self._errors.clear()
        found = {}
        for event in self.target.allowed:
            key = event, frozenset(rules[event])
            if key not in self._errors:
                wrong = self._misjudged(event, rules)
                self._errors[key] = self.target.count(wrong) if wrong.satisfiable() else 0
            if self._errors[key]:
                found[event] = self._errors[key]
        return found

    def add_misjudged(self, rules: RulesByEvent) -> None:
        """Add some of the decisions that the rules misjudge."""
        random, parts = Random(len(self.events)), [self._points]
        for event in self.errors(rules):
            among = {event: self._misjudged(event, rules)}
            parts.append(self.target.points(among, _NEW_POINTS, random, self._facts))
        self._hold(Points(*map(np.concatenate, zip(*parts, strict=True))))

    def stored(self) -> str:
        """Return the points that have joined, as text for a checkpoint."""
        rows = _as_rows(self._points)[len(self._first.events) :]
        return f"{self._digest}:{base64.b64encode(zlib.compress(rows.tobytes())).decode()}"

    def restore(self, stored: str) -> None:
        """Undo `stored`. If the plant's file was reordered, the points have to be found anew."""
        digest, _, text = stored.partition(":")
        if digest != self._digest or self.is_whole:
            return
        try:
            content = zlib.decompressobj().decompress(base64.b64decode(text), _MOST_STORED_BYTES)
            added = np.frombuffer(content, "<i4").reshape(-1, len(self._facts) + 2)
        except (ValueError, zlib.error):
            raise InputError("its sample of decisions is damaged") from None
        limits = [len(self.target.events), 2, *map(len, self._facts.values())]
        if (added < 0).any() or (added >= limits).any():
            raise InputError("its sample of decisions is damaged")
        rows = np.vstack([_as_rows(self._first), added])
        self._hold(Points(rows[:, 0], rows[:, 2:], rows[:, 1].astype(bool)))

    @cached_property
    def _digest(self) -> str:
        """What the numbers of the events and of the facts' values stand for."""
        meaning = list(map(str, self.target.events)), [(str(f), d) for f, d in self._facts.items()]
        return hashlib.sha256(repr(meaning).encode()).hexdigest()[:16]

    def _hold(self, points: Points) -> None:
        self._points, self.events, self.must_block = points, points.events, points.must_block
        self.unforeseeable = np.zeros(len(points.events), bool)
        facts = enumerate(self._facts.items())
        self.columns = [Column(fact, domain, points.codes[:, n]) for n, (fact, domain) in facts]

    @within_store()
    def _misjudged(self, event: int, rules: RulesByEvent) -> Diagram:
        target = self.target
        allowed, missed = target.allowed[event], target.must_block[event]
        wrong = allowed & missed
        for rule in rules[event].values():
            ask_to_go_on()
            blocked = target.blocked_by(rule, event)
            wrong, missed = wrong | (allowed & blocked), missed & ~blocked
        return wrong | missed


AnyTable: TypeAlias = DecisionTable | SampledTable


def _as_rows(points: Points) -> np.ndarray:
    return np.column_stack([points.events, points.must_block, points.codes]).astype("<i4")
