"""Naming a champion's threads after what they do.

A rule over every move of a board is named after its *intents*, which are read from its conditions
with no walk. Any other rule is named after the main purpose in its measured profile.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bpfiles.budget import LimitReached
from games.arena import Side
from games.board.facts import Lacking
from games.board.game import Game
from games.board.relations import BESIDE, MIRROR_IMAGE, ON_TOP, OPPOSITE
from players.conditions import Condition, Fact
from players.contexts import Context, Thread
from players.player import Player
from players.words import Span, region_meeting, spans_of, strongest_first
from verification.explain.profiles import BLOCKING, IDLE, profile_rules

# For each fact: what a rule does that asks for more of it, and one that asks for less.
_OF_THE_SITE = {
    "X_under": ("play on top of X", "avoid playing on X"),
    "O_under": ("play on top of O", "avoid playing on O"),
    "odd_row": ("take an odd row", "take an even row"),
    "X_beside": ("play beside X", "keep away from X"),
    "O_beside": ("play beside O", "spread out"),
    "X_around": ("stay close to X", "keep away from X"),
    "O_around": ("stay together", "spread out"),
    "lines_through": ("take a cell on many lines", "take a cell on few lines"),
    "side_distance": ("keep off the side", "keep to the side"),
    "room_above": ("play low", "top up a column"),
    "row": ("play high", "play low"),
    "column": ("play to the right", "play to the left"),
    "marks": ("play late", "play early"),
    "pop": ("pop a disc", "drop a disc"),
}
_OF_ANSWERS = {
    ON_TOP: "answer on top of X",
    BESIDE: "answer beside X",
    MIRROR_IMAGE: "mirror X's move",
    OPPOSITE: "answer opposite X",
}
# The intents that begin so still read well after "never" and "moves that".
_DEEDS = ("answer", "mirror", "play", "take", "complete", "pop", "drop", "top up", "make", "build")
# The most telling first. Any other intent has one of the ranks below.
_ORDER = (
    "complete a line",
    "pop a disc",
    "block a line",
    "make a fork",
    "prevent a fork",
    "threaten a line",
    "build two lines",
    "set a trap above",
    "keep off a line",
    "avoid playing under a threat",
    "leave X no threat",
)
_RANK_OF_OWN_FACTS = -1
_RANK_OF_A_WISH, _RANK_OF_A_REGION, _RANK_OF_THE_SITE = range(len(_ORDER), len(_ORDER) + 3)
_RANK_OF_A_RESTRAINT = _RANK_OF_THE_SITE + len(_OF_THE_SITE)


def intents(context: Context, thread: Thread, game: Game) -> list[str]:
    """Return at least one thing that a rule is for, the most telling first."""
    # A copy on a move lives for one turn of O's, so it never reaches a step after the first.
    bid = thread.steps[-1] if context.answers else thread.steps[0]
    found = _intents_of(context.conditions, game)
    if context.answers:
        found.insert(0, _OF_ANSWERS[context.answers])
    if bid.block:
        deeds = [intent for intent in found if intent.startswith(_DEEDS)]
        if not deeds:
            return [BLOCKING]
        lead = "never" if _covers_a_whole_deed(context) else "rule out some moves that"
        return [f"{lead} {deeds[0]}", *deeds[1:]]
    if not bid.request:
        return [IDLE]
    return found or ["weigh up a cell" if context.conditions else "play anywhere"]


def _covers_a_whole_deed(context: Context) -> bool:
    """Return whether a rule only answers, or only asks whether one fact is 0."""
    if not context.conditions:
        return True
    if context.answers or len(context.conditions) > 1:
        return False
    spans, _ = spans_of(context.conditions)
    return any(span.is_zero or span.is_all_but_zero(fact) for fact, span in spans)


def _intents_of(conditions: Sequence[Condition], game: Game) -> list[str]:
    """Return what the moves that meet some conditions do, the most telling first."""
    spans, others = spans_of(conditions)
    is_pop = any(fact.name == "pop" and span.needs for fact, span in spans)
    ranked: list[tuple[int, str]] = []
    if region := region_meeting(conditions, game):
        ranked.append((_RANK_OF_A_REGION, f"take {region}"))
    own = [fact.name for c in others for fact in c.facts() if fact.name in game.own_fact_names]
    ranked += [(_RANK_OF_OWN_FACTS, f"use {name}") for name in own]
    for fact, span in spans:
        if span.excluded:
            continue
        if fact.name in _OF_THE_SITE:
            intent = _of_the_site(fact, span)
            rank = _RANK_OF_THE_SITE + list(_OF_THE_SITE).index(fact.name)
        elif found := _of_lines(fact, span, game, is_pop):
            intent, rank = found, _RANK_OF_A_WISH if span.needs else _RANK_OF_A_RESTRAINT
        else:
            continue
        ranked.append((_ORDER.index(intent) if intent in _ORDER else rank, intent))
    return list(dict.fromkeys(intent for _, intent in sorted(ranked, key=lambda pair: pair[0])))


def _of_the_site(fact: Fact, span: Span) -> str:
    is_coordinate = fact.name in ("row", "column")
    if is_coordinate and 0 < span.low == span.high:
        return f"take {fact.name} {span.low}"
    more, less = _OF_THE_SITE[fact.name]
    least_possible = 1 if is_coordinate else 0
    return more if span.low > least_possible else less


def _of_lines(fact: Fact, span: Span, game: Game, is_pop: bool) -> str | None:
    is_misere = game.scoring == "misere"
    lacking = Lacking.named(fact.name)
    if lacking is None:
        return _of_the_board(fact, span, is_misere)
    side, marks, height = lacking
    if is_pop:
        return None  # The lines through a disc say little about what its pop will do.
    if height:
        return _of_lines_above(lacking, span, is_misere)
    if fact.time == "after" and side == "O":
        marks += 1  # Count as before the move.
    if marks >= max(map(len, game.lines)):
        return "start a line" if span.needs else "keep off empty lines"
    if side == "O" and not span.needs:
        return "keep off a line" if is_misere else "hold back"
    if not span.needs:
        return "use up a safe cell" if is_misere and marks == 1 else "leave X's lines alone"
    if marks == 1:
        blocking = "take a cell that X cannot" if is_misere else "block a line"
        return "complete a line" if side == "O" else blocking
    if marks != 2 or is_misere:
        return "build a line" if side == "O" else "spoil a line"
    is_double = span.needs > 1
    if game.stacks:  # Under gravity, the last cell of a line may be out of reach.
        verb = "build" if side == "O" else "spoil"
        return f"{verb} two lines" if is_double else f"{verb} a line"
    if side == "O":
        return "make a fork" if is_double else "threaten a line"
    return "prevent a fork" if is_double else "spoil a line"


def _of_lines_above(lacking: Lacking, span: Span, is_misere: bool) -> str:
    side, marks, height = lacking
    if marks != 1 or is_misere:
        return f"play {'below' if span.needs else 'away from'} {side}'s lines"
    if height == 2 and span.needs:
        return "set a trap above" if side == "O" else "climb towards X's threat"
    if height == 2:
        return f"keep well below {side}'s threats"
    if side == "X":
        return "play under X's threat" if span.needs else "avoid playing under a threat"
    return "force X to block above" if span.needs else "keep a trap above"


def _of_the_board(fact: Fact, span: Span, is_misere: bool) -> str | None:
    if fact.time == "now":
        is_threatened = fact.name == "X_threats" and span.needs and not is_misere
        return "answer a threat" if is_threatened else None
    if fact.name == "O_lines":
        return "complete a line" if span.needs else "keep off a line"
    if fact.name == "X_lines":
        return None if span.needs else "give X no line"
    if is_misere and fact.name == "X_threats":
        return "corner X" if span.needs else None
    if is_misere:
        return None if span.needs else "keep safe cells"
    if fact.name == "X_threats":
        return "leave X no threat" if span.is_zero else None
    return ("hold back", "threaten a line", "make a fork")[min(span.needs, 2)]


def with_telling_names(player: Player, seats: Sequence[Side], max_states: int) -> Player:
    """Return the player with each thread named after what it does.

    Rules over every move of a board need no walk. The others keep their names if the player has
    more than `max_states`.
    """
    rules = player.rules
    names = _stated_names(player)
    if len(names) < len(rules):
        with contextlib.suppress(LimitReached):
            measured = [
                profile.main_purpose() for profile in profile_rules(player, seats, max_states)
            ]
            names = dict(enumerate(measured)) | names
    counts, seen = Counter(names.values()), Counter[str]()
    for index in strongest_first(rules):
        name = names.get(index)
        if name and counts[name] > 1:
            seen[name] += 1
            names[index] = f"{name} {seen[name]}"
    threads = (t._replace(name=names.get(index, t.name)) for index, (_, t) in enumerate(rules))
    contexts = [
        replace(c, threads=tuple(next(threads) for _ in c.threads)) for c in player.contexts
    ]
    return replace(player, contexts=tuple(contexts))


def _stated_names(player: Player) -> dict[int, str]:
    """Name rules by their first intent, and by their second too where they share the first."""
    if not isinstance(player.game, Game):
        return {}
    stated = {
        index: intents(context, thread, player.game)
        for index, (context, thread) in enumerate(player.rules)
        if not context.instances
    }
    counts = Counter(found[0] for found in stated.values())
    return {
        index: " and ".join(found[:2]) if counts[found[0]] > 1 else found[0]
        for index, found in stated.items()
    }
