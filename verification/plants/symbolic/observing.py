"""Which decisions look alike to rules that see only some facts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from players.plants.facts import Reading
from verification.checker.symbolic.encoding import Diagram
from verification.plants.symbolic.arithmetic import any_of
from verification.plants.symbolic.system import SymbolicPlant


class Observer:
    """Sees the values of some facts, now and perhaps after an event, and nothing else."""

    def __init__(self, plant: SymbolicPlant, facts: Iterable[Reading]) -> None:
        self._plant, self._encoding = plant, plant.encoding
        columns: dict[int, list[Any]] = defaultdict(list)
        self._later: Reading | None = None
        for reading in facts:
            if reading.is_after:
                self._later = reading
            if found := plant.slot_of(reading.timed(False)):
                columns[found[0]].append(found[1])
        slots = range(len(self._encoding.widths))
        self._unseen = frozenset(slot for slot in slots if slot not in columns)
        self._blurred: dict[int, list[list[int]]] = {}
        """For each slot that is seen only in part, its values in groups that look alike."""
        for slot, own in columns.items():
            groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
            for value, look in enumerate(zip(*own, strict=True)):
                groups[look].append(value)
            if len(groups) < len(own[0]):
                self._blurred[slot] = list(groups.values())

    def alike(self, states: Diagram, event: int) -> Diagram:
        """Return all states that look like one of these, when it is asked about an event."""
        encoding = self._encoding
        encoding.nodes.heed_limits(states)
        slots = frozenset(range(len(encoding.widths)))
        if self._later is None:
            return self._blur(states, slots, is_after=False)
        steps = self._plant.foresight(self._later, event)
        seen = self._blur(states & steps.steps, slots, is_after=False)
        seen = self._blur(seen, steps.writes, is_after=True)
        return steps.where(seen).sources()

    def _blur(self, diagram: Diagram, slots: frozenset[int], is_after: bool) -> Diagram:
        encoding = self._encoding

        def forgetting(diagram: Diagram, slots: frozenset[int]) -> Diagram:
            variables = encoding.variables(slots)
            return diagram.exists(variables.after if is_after else variables.now)

        spell = encoding.becomes if is_after else encoding.equals
        diagram = forgetting(diagram, slots & self._unseen)
        for slot in sorted(slots.intersection(self._blurred)):
            parts = []
            for values in self._blurred[slot]:
                group = any_of(encoding, (spell(slot, value) for value in values))
                parts.append(forgetting(diagram & group, frozenset([slot])) & group)
            diagram = any_of(encoding, parts)
        return diagram
