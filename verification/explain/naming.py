"""Naming a champion's threads, so that each name is true of every move that its rule decides.

A rule with conditions is named after the deeds that follow from them. A rule that lists cells is
named after what all its moves were measured to do. Where rules would share a name, each says more
about itself until they differ.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bpfiles.budget import LimitReached
from bpfiles.errors import listed
from games.arena import SIDES, Arena, Side
from games.board.game import Game
from players.conditions.condition import read_aloud, tightened
from players.contexts import Context, Thread
from players.player import Player
from players.words import regions_of, spans_of, strongest_first, with_named_cells
from players.words.board import describe
from players.words.spans import region_of
from verification.explain.deeds import deeds_in_any_game, deeds_on_a_board
from verification.explain.profiles import BLOCKING, IDLE, RuleProfile, profile_rules

_MOST_CELLS_NAMED = 4
_SHARED_VERBS = ("spoil ", "build on ", "leave ")
"""Those that can have two objects. `take a corner and a cell that ...` would read as two moves."""


class _Name(NamedTuple):
    """All that a rule's name can say: `DEED and DEED if CLAUSE and CLAUSE, like EXAMPLE`."""

    deeds: Sequence[str]
    clauses: Sequence[str] = ()
    examples: Sequence[str] = ()
    least: int = 1
    """How many of its `parts` it says in any case."""

    @property
    def parts(self) -> list[str]:
        """The most telling first."""
        return [*self.deeds, *self.clauses, *self.examples]

    def saying(self, parts: Sequence[str]) -> str:
        """Return the name with only some of its parts."""
        name = _in_one_phrase([deed for deed in self.deeds if deed in parts])
        if clauses := [clause for clause in self.clauses if clause in parts]:
            name += f" if {listed(clauses)}"
        return ", like ".join([name, *(one for one in self.examples if one in parts)])


def _in_one_phrase(deeds: Sequence[str]) -> str:
    """List deeds, without saying the same verb twice in a row.

    >>> _in_one_phrase(["spoil a line with two X's", "spoil a line with one X"])
    "spoil a line with two X's and a line with one X"
    """
    phrases: list[str] = []
    for deed in deeds:
        verb = next(filter(deed.startswith, _SHARED_VERBS), None)
        if verb and phrases and phrases[-1].startswith(verb):
            phrases[-1] += f" and {deed.removeprefix(verb)}"
        else:
            phrases.append(deed)
    return listed(phrases)


def with_telling_names(player: Player, seats: Sequence[Side], max_states: int) -> Player:
    """Return the player with each thread named after what it does in these seats.

    Only a player that lists cells is walked. With more than `max_states`, such rules are named
    after their cells.

    >>> from players import load_player
    >>> named = with_telling_names(load_player("textbook"), ["X"], max_states=10_000)
    >>> [thread.name for _, thread in named.rules][:3]
    ['complete a line', 'block a line', 'take the centre']
    """
    rules, profiles = player.rules, {}
    if player.lists_cells and max_states:
        with contextlib.suppress(LimitReached):
            profiles = dict(enumerate(profile_rules(player, seats, max_states)))
    names = _told_apart(
        [
            _of_cells(context, thread, player.board, profiles.get(index))
            if context.instances
            else _of_conditions(context, thread, player.game)
            for index, (context, thread) in enumerate(rules)
        ]
    )
    counts, seen = Counter(names), Counter[str]()
    for index in strongest_first(rules):
        name = names[index]
        if counts[name] > 1:
            seen[name] += 1
            names[index] = f"{name} ({seen[name]} of {counts[name]})"
    threads = (thread._replace(name=name) for (_, thread), name in zip(rules, names, strict=True))
    contexts = [
        replace(c, threads=tuple(next(threads) for _ in c.threads)) for c in player.contexts
    ]
    return replace(player, contexts=tuple(contexts))


def stated_purpose(context: Context, thread: Thread, game: Arena) -> str:
    """Return the shortest name of a rule that lists no cells."""
    return _told_apart([_of_conditions(context, thread, game)])[0]


def _told_apart(names: Sequence[_Name]) -> list[str]:
    """Let each of the names that are alike add a part which not all of them have, while any can."""
    said = [name.parts[: name.least] for name in names]
    while True:
        texts = [name.saying(parts) for name, parts in zip(names, said, strict=True)]
        shared: dict[str, set[str]] = {}
        for name, text in zip(names, texts, strict=True):
            shared.setdefault(text, set(name.parts)).intersection_update(name.parts)
        is_settled = True
        for name, parts, text in zip(names, said, texts, strict=True):
            if more := [part for part in name.parts if part not in {*shared[text], *parts}]:
                parts.append(more[0])
                is_settled = False
        if is_settled:
            return texts


def _of_conditions(context: Context, thread: Thread, game: Arena) -> _Name:
    conditions = tightened(context.conditions)
    if isinstance(game, Game):
        deeds, clauses = deeds_on_a_board(context, game), _clauses_on_a_board(context, game)
    else:
        deeds, clauses = list(deeds_in_any_game(conditions)), read_aloud(conditions)
    if context.bid_of(thread).block:
        if not deeds:
            return _Name(["rule out some moves"], clauses)
        is_whole = _is_whole(deeds[0], context, game)
        lead = "never" if is_whole else "rule out some moves that"
        return _Name([f"{lead} {deeds[0]}", *deeds[1:]], clauses)
    if not context.bid_of(thread).request:
        return _Name([IDLE], clauses)
    if deeds:
        return _Name(deeds, clauses)
    if clauses:
        return _Name(["play a cell" if isinstance(game, Game) else "play"], clauses, least=2)
    return _Name(["play anywhere" if isinstance(game, Game) else "play anything"])


def _clauses_on_a_board(context: Context, game: Game) -> list[str]:
    said = describe(context.conditions, game)
    return [*(f"it {phrase}" for phrase in said.phrases), *said.provisos, *said.formulas]


def _is_whole(deed: str, context: Context, game: Arena) -> bool:
    """Return whether every move that does a rule's first deed also meets its conditions."""
    if not context.conditions:
        return True
    if context.answers or len(context.conditions) > 1:
        return False
    if not isinstance(game, Game):
        return not deed.startswith(("raise ", "lower "))  # These may leave out by how much.
    spans, _ = spans_of(context.conditions)
    return any(span.is_zero or span.is_all_but_zero(fact) for fact, span in spans)


def _of_cells(context: Context, thread: Thread, game: Game, profile: RuleProfile | None) -> _Name:
    context, thread = with_named_cells(context, thread)
    requests = [term for step in thread.steps for term in step.request]
    bids = requests or [term for step in thread.steps for term in step.block]
    if not bids:
        return _Name([IDLE])
    cells = {instance[slot] for instance in context.all_instances(game) for _, slot in bids}
    example, (kind, slot) = context.instances[0], bids[0]
    awaited = [*context.when, *(term for step in thread.steps for term in step.wait)]
    marks = [f"{side}{example[n]}" for side, n in awaited if side in SIDES and n != slot]
    examples = []
    if marks:
        examples = [f"{kind}{example[slot]} after {' '.join(dict.fromkeys(marks))}"]
    elif not region_of(cells, game):  # A rule for all corners needs none.
        examples = [f"{kind}{example[slot]}"]
    deeds = profile.certain_deeds() if profile else []
    if not requests:
        deeds = deeds[:1] or [BLOCKING]
    elif not deeds:
        pops = any(kind == "pop_O" for kind, _ in requests)
        deeds = ["follow a pattern" if pops else _by_its_cells(cells, game)]
    return _Name(deeds, examples=examples)


def _by_its_cells(cells: set[int], game: Game) -> str:
    for name, part in regions_of(game).items():
        if cells <= part:
            return f"take {name}"
    if len(cells) > _MOST_CELLS_NAMED:
        return "follow a pattern"
    return f"take cell {listed(map(str, sorted(cells)), 'or')}"
