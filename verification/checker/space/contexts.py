"""Every state of the context that a search meets, and the steps between them.

Events and entities get small numbers from a `Numbering`. A `Snapshot` is one state of the context,
stored as its difference from the first. Effects, queries and invariants are pure, so each has a
`Memo`: a decision tree over the entities that it read, with its results at the leaves. It runs
again only in a context that differs in what it reads.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import repeat
from typing import Any, Generic, TypeVar

from bp import Context, Entity, Event
from bp.context import EntityId
from bp.errors import BrokenInvariant
from bp.parts import apply_effects, ask, is_true, unknown_query
from bp.recipe import Recipe
from bp.store import Match
from verification.checker.identity.fingerprint import Aliases, fingerprint
from verification.checker.identity.kinds import EXACT, Opaque, has_attributes
from verification.checker.purity.monitor import Monitor
from verification.checker.purity.reach import Access
from verification.checker.purity.workload import Remedy
from verification.checker.refusal import Refusal, differs_on_replay

ABSENT = -1
Question = tuple[str, Any]
"""One read of the context: `("entity", id)`, `("ids", None)` or `("query", name)`."""
_TRIAL, _LONG_TRIAL = 200, 10_000
"""The second is for invariants. They are few, and a search that packs its states asks again."""
_Value = TypeVar("_Value")


class LazyTable(dict[Any, Any]):
    """A dictionary that fills itself, so that a whole state can be mapped at C speed."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> Any:
        value = self[key] = self._compute(key)
        return value


class Matches:
    """A bit for each pair of a query and an id, so that a set of them is one number."""

    def __init__(self, queries: Iterable[str]) -> None:
        self.of_query = dict.fromkeys(queries, 0)
        self._bits: dict[Match, int] = {}
        self.found: list[Match] = []

    def bit(self, match: Match) -> int:
        """Return a pair's bit."""
        if match not in self._bits:
            self._bits[match] = 1 << len(self.found)
            self.found.append(match)
            self.of_query[match[0]] |= self._bits[match]
        return self._bits[match]

    def among(self, bits: int) -> Iterator[Match]:
        """Yield the pairs of some bits."""
        while bits:
            last = bits.bit_length() - 1
            yield self.found[last]
            bits ^= 1 << last


class Snapshot:
    """One state of the context. It never changes once its queries are answered."""

    __slots__ = ("_base", "_entities", "_matches", "changes", "matching", "number")

    def __init__(
        self,
        base: Mapping[EntityId, int],
        entities: list[Entity],
        matches: Matches,
        changes: dict[EntityId, int],
    ) -> None:
        self._base = base
        self._entities = entities
        self.changes = changes
        self._matches = matches
        self.matching = 0
        self.number = 0

    def entity_number(self, id: EntityId) -> int:
        """Return the number of the entity's present value."""
        number = self.changes.get(id)
        return self._base.get(id, ABSENT) if number is None else number

    def lookup(self) -> Callable[[EntityId, int], int]:
        """Return a faster `entity_number`, which is also given the `first_number`."""
        return self.changes.get

    def lasting(self) -> Snapshot:
        """Return the context in a form that may be read long after the step in hand."""
        return self

    def first_number(self, id: EntityId) -> int:
        """Return the number of the value that the entity had at the start."""
        return self._base.get(id, ABSENT)

    def read(self, id: EntityId) -> Entity | None:
        # The program calls this under watch, where each further call would cost as much again.
        if id in self.changes:
            number = self.changes[id]
        else:
            number = self._base[id] if id in self._base else ABSENT  # noqa: SIM401
        return None if number == ABSENT else self._entities[number]

    def read_each(self, ids: list[EntityId]) -> list[Entity | None]:
        """Return what `read` gives for each of some ids, without a call for each."""
        numbers = map(self.lookup(), ids, map(self._base.get, ids, repeat(ABSENT)))
        return [None if number == ABSENT else self._entities[number] for number in numbers]

    def ids(self) -> Iterable[EntityId]:
        changes = self.changes
        kept = [id for id in self._base if id not in changes]
        return kept + [id for id in changes if changes[id] != ABSENT]

    def matches(self, query: str) -> Iterable[EntityId]:
        if query not in self._matches.of_query:
            raise unknown_query(query, self._matches.of_query)
        return [id for _, id in self._matches.among(self.answer(("query", query)))]

    def answer(self, question: Question) -> Any:
        """Return something that is equal exactly where the read gives the same."""
        kind, subject = question
        if kind == "entity":
            return self.entity_number(subject)
        if kind == "ids":
            return frozenset(self.ids())
        return self.matching & self._matches.of_query.get(subject, 0)


class Recorder:
    """A store that notes which questions were put to a snapshot, in order."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.questions: dict[Question, None] = {}

    def read(self, id: EntityId) -> Entity | None:
        self.questions["entity", id] = None
        return self._snapshot.read(id)

    def read_each(self, ids: list[EntityId]) -> list[Entity | None]:
        for id in ids:
            self.questions["entity", id] = None
        return self._snapshot.read_each(ids)

    def ids(self) -> Iterable[EntityId]:
        self.questions["ids", None] = None
        return self._snapshot.ids()

    def matches(self, query: str) -> Iterable[EntityId]:
        self.questions["query", query] = None
        return self._snapshot.matches(query)


class _Read:
    """A read of the context, and for each answer the next read or else the result."""

    __slots__ = ("branches", "first", "id", "question")

    def __init__(self, question: Question, context: Snapshot) -> None:
        self.question, self.id = question, question[1]
        self.first = context.first_number(self.id) if question[0] == "entity" else None
        self.branches: dict[Any, Any] = {}


class Memo:
    """A tree of the reads of one step, effect, query or invariant. Its leaves are results.

    It gives up, and stays empty, once it has missed more often than `trial` and than it has hit.
    """

    __slots__ = ("_hits", "_misses", "_root", "_trial", "has_given_up")

    def __init__(self, trial: float | None = None) -> None:
        self.has_given_up = False
        self._root: Any = None
        self._trial = _TRIAL if trial is None else trial
        self._hits = self._misses = 0

    def get(self, context: Snapshot) -> Any:
        """Return the result for a context, or `None` if it is not known."""
        node, number_of = self._root, context.lookup()
        while type(node) is _Read:
            if node.first is None:
                node = node.branches.get(context.answer(node.question))
            else:
                node = node.branches.get(number_of(node.id, node.first))
        if node is not None:
            self._hits += 1
        return node

    def put(self, context: Snapshot, questions: Iterable[Question], result: Any) -> bool:
        """Remember a result; return false if an earlier run read other things up to there."""
        self._misses += 1
        if self._misses > self._trial and self._misses > self._hits:
            self._root, self._hits, self.has_given_up = None, 0, True
            return True
        top = {} if self._root is None else {None: self._root}
        agrees = _insert(top, context, questions, result)
        self._root = top[None]
        return agrees


def _insert(
    table: dict[Any, Any], context: Snapshot, questions: Iterable[Question], result: Any
) -> bool:
    """File a result in the tree at `table[None]`, and return whether the tree agrees with it."""
    answer, number_of = None, context.lookup()
    for question in questions:
        if answer not in table:
            table[answer] = _Read(question, context)
        read = table[answer]
        if type(read) is not _Read or read.question != question:
            return False
        table = read.branches
        answer = context.answer(question) if read.first is None else number_of(read.id, read.first)
    return table.setdefault(answer, result) is result


class Numbering(Generic[_Value]):
    """Numbers immutable values, telling apart even those that compare equal."""

    def __init__(self, monitor: Monitor) -> None:
        self.values: list[_Value] = []
        self._monitor = monitor
        self._numbers: dict[tuple[Any, ...], int] = {}

    def number(self, value: _Value, source: str) -> int:
        """Return the value's number. `source` is blamed if the value can change."""
        monitor = self._monitor
        if (flat := _flat_key(value)) is not None:
            if flat not in self._numbers:
                self._numbers[flat] = len(self.values)
                self.values.append(value)
            return self._numbers[flat]
        aliases = Aliases.COMPOUND if monitor.asks_identity else Aliases.MUTABLE
        try:
            key, private, frozen = fingerprint(value, monitor.reach, (), aliases)
            culprit = None
            if private:
                culprit = f"a {type(next(iter(private.values()))).__name__}"
        except Opaque as opaque:
            culprit = str(opaque)
        if culprit:
            raise Refusal(
                f"{source} shares {culprit} through {value!r}, and it could change or equals "
                "only itself; use numbers, text, lists, mappings or a frozen dataclass"
            )
        number = self._numbers.setdefault(key, len(self.values))
        if number == len(self.values):
            self.values.append(value)
            for part in filter(has_attributes, frozen):
                self._watch_part(part, source)
        return number

    def _watch_part(self, part: Any, source: str) -> None:
        """Make sure that this one object can stand for all that equal it."""
        name = type(part).__name__
        if isinstance(part, Event):  # Nothing keeps a subclass from being given attributes.
            self._monitor.reach.add(source, f"an event of class {name}", part, Access.PERHAPS)
        elif self._monitor.asks_identity:
            self._monitor.doubts[f"{source} shares a {name}, and the program uses `is`"] = None


def _flat_key(value: Any) -> tuple[Any, ...] | None:
    """Return a key for an event or an entity that is made of exact values, and so needs no walk."""
    if type(value) is Event and type(value.name) is str and type(value.data) in EXACT:
        return value
    if type(value) is Entity and EXACT.issuperset(map(type, vars(value).values())):
        return Entity, *vars(value).items()
    return None


class Contexts:
    """The snapshots so far, and how events lead from one to another."""

    def __init__(self, recipe: Recipe, monitor: Monitor) -> None:
        self.snapshots: list[Snapshot] = []
        self._recipe = recipe
        self._monitor = monitor
        self._entities: Numbering[Entity] = Numbering(monitor)
        self.entities = self._entities.values
        self.base = {
            id: self._entities.number(entity, "the context")
            for id, entity in recipe.entities.items()
        }
        self._known: dict[Hashable, Snapshot] = {}
        self.matches = Matches(recipe.queries)
        # Whatever read an id in any snapshot: more than needed, never less.
        self._readers: dict[EntityId | None, dict[Match, None]] = defaultdict(dict)
        self.readings: list[tuple[EntityId | None, Match]] = []
        """The same pairs, in the order found. `None` stands for the list of ids."""
        self._enrolled: set[int] = set()
        self._queries_of: dict[str | None, list[tuple[int, str]]] = defaultdict(list)
        """For each kind of entity, the ranks and names of the queries that ask for it."""
        for rank, query in enumerate(recipe.queries.values()):
            self._queries_of[query.kind].append((rank, query.name))
        self._effects = " or ".join(dict.fromkeys(effect.name for effect in recipe.effects))
        self._effects_of = LazyTable(self._name_effects)
        self._after: dict[int, Memo] = defaultdict(Memo)
        self._answers: dict[Match, tuple[Memo, int]] = {}
        self._invariants: list[tuple[Memo, Any]] = [
            (Memo(_LONG_TRIAL), invariant) for invariant in recipe.invariants
        ]

    def first(self, options: Iterable[Any] = ()) -> Snapshot:
        """Return the context that the program starts with, given an option of each first choice."""
        changes = {}
        for id, entity in self._recipe.first_entities(options).items():
            number = self.base[id]
            if entity is not self._recipe.entities[id]:
                number = self._entities.number(entity, "the context")
            self._enrol(id, number)
            if number != self.base[id]:
                changes[id] = number
        key = tuple(sorted(changes.values()))
        return self._known.get(key) or self._settled(None, changes, key, self.base)

    def after(self, before: Snapshot, event: Event, number: int) -> Snapshot:
        """Return the context once an event's effects have run. `number` identifies it exactly."""
        if not (changed := self.changed_by(before, event, number)):
            return before
        return self.changed(before, changed)

    def changed(self, before: Snapshot, changed: dict[EntityId, int]) -> Snapshot:
        """Return the context in which some entities have other numbers."""
        changes = before.changes | changed
        for id, value in changed.items():
            if value == self.base.get(id, ABSENT):
                del changes[id]
        # An entity's number says which id it has, and a tuple is a fifth of the size of a set.
        key: tuple[Any, ...] = tuple(sorted(changes.values()))
        if key and key[0] == ABSENT:
            key = key, frozenset([id for id, value in changes.items() if value == ABSENT])
        return self._known.get(key) or self._settled(before, changes, key, changed)

    def changed_by(self, before: Snapshot, event: Event, number: int) -> dict[EntityId, int]:
        """Return the numbers of the entities that an event's effects write."""
        if not self._recipe.effects:
            return {}
        changed: dict[EntityId, int] | None = self._after[number].get(before)
        return self._run_effects(before, event, self._after[number]) if changed is None else changed

    def is_matching(self, context: Snapshot, match: Match) -> bool:
        """Return whether an entity matches a query, whatever `context.matching` says."""
        answer: bool | None = self._answers[match][0].get(context)
        if answer is None:
            return self._answer_query(context, match)
        return answer

    def require(self, context: Snapshot, index: int) -> None:
        """Raise `ProgramError` unless one of the recipe's invariants holds."""
        memo, invariant = self._invariants[index]
        holds = memo.get(context)
        if holds is None:
            holds = self.run_test(f"invariant {invariant.name!r}", invariant.test, context, memo)
        if not holds:
            raise BrokenInvariant.of(invariant.name)

    def run_test(
        self, source: str, test: Callable[[Context], object], context: Snapshot, memo: Memo
    ) -> bool:
        """Return whether an invariant or a goal is true in a context, and remember that."""
        reads = Recorder(context)
        holds = self._monitor.run(source, partial(is_true, reads, source, test))
        self._monitor.workload.note(source, Remedy.CLAIM, reads.questions)
        if not memo.put(context, reads.questions, holds):
            raise differs_on_replay(source)
        return holds

    def _run_effects(self, before: Snapshot, event: Event, memo: Memo) -> dict[EntityId, int]:
        reads = Recorder(before)
        action = partial(apply_effects, self._recipe.effects, reads, event)
        changed = {
            id: ABSENT if entity is None else self._entities.number(entity, self._effects)
            for id, entity in self._monitor.run(self._effects, action).items()
        }
        for id, number in changed.items():
            self._enrol(id, number)
        self._monitor.workload.note(self._effects_of[event], Remedy.EFFECT, reads.questions)
        if not memo.put(before, reads.questions, changed):
            raise differs_on_replay(self._effects)
        return changed

    def _name_effects(self, event: Event) -> str:
        """Return the effects that may follow an event, without asking any predicate."""
        names = [
            effect.name
            for effect in self._recipe.effects
            if effect.events.has_predicate or event in effect.events
        ]
        return " or ".join(dict.fromkeys(names)) or self._effects

    def _enrol(self, id: EntityId, number: int) -> None:
        """Make the queries of an entity's kind its readers."""
        if number != ABSENT and number not in self._enrolled:
            self._enrolled.add(number)
            kind = self._entities.values[number].kind
            for _, name in sorted(self._queries_of[None] + self._queries_of[kind]):
                if (match := (name, id)) not in self._answers:
                    self._note_reader(id, match)
                    self._answers[match] = Memo(), self.matches.bit(match)

    def _note_reader(self, id: EntityId | None, match: Match) -> None:
        if match not in self._readers[id]:
            self._readers[id][match] = None
            self.readings.append((id, match))

    def _settled(
        self,
        before: Snapshot | None,
        changes: dict[EntityId, int],
        key: Any,
        touched: Mapping[EntityId, int],
    ) -> Snapshot:
        """Return a new context, with the queries that read a `touched` entity answered again."""
        now = Snapshot(self.base, self._entities.values, self.matches, changes)
        stale: dict[Match, None] = {}
        for id, number in touched.items():
            stale |= self._readers[id]
            if self._readers[None] and (number == ABSENT or not (before and before.read(id))):
                stale |= self._readers[None]
        matching, unknown = before.matching if before else 0, []
        for match in stale:
            memo, bit = self._answers[match]
            answer = None if memo.has_given_up else memo.get(now)
            matching = matching | bit if answer else matching & ~bit
            if answer is None:
                unknown.append(match)
        now.matching = matching
        for match in unknown:
            if self._answer_query(now, match):
                now.matching |= self._answers[match][1]
        for index in range(len(self._invariants)):
            self.require(now, index)
        now.number = len(self.snapshots)
        self.snapshots.append(now)
        self._known[key] = now
        return now

    def _answer_query(self, now: Snapshot, match: Match) -> bool:
        (name, id), (memo, _) = match, self._answers[match]
        monitor, source, reads = self._monitor, f"query {name!r}", Recorder(now)
        action = partial(ask, self._recipe.queries[name], reads.read(id), reads)
        try:
            answer, _ = monitor.run(source, action) if monitor.is_on else action()
        finally:  # What a query reads before it fails decides that too.
            for _, read in reads.questions:
                if match not in self._readers[read]:
                    self._note_reader(read, match)
        if monitor.is_on:
            monitor.workload.note(source, Remedy.QUERY, reads.questions)
        if not memo.has_given_up and not memo.put(now, reads.questions, answer):
            raise differs_on_replay(source)
        return answer
