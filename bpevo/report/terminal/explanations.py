"""Rules, lines of play and differences, each beside a small board."""

from __future__ import annotations

import math
from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from bpevo.report import diagrams, phrases, terms
from bpevo.report.terminal.output import Parts, board, text
from players import AnyPlayer, strength, strongest_first
from verification import Difference, Explanation, Turn

_SILENCES_SHOWN = 12
"""Beyond these, a silent rule is shown only if it could have changed the move."""


def explanation(result: Explanation) -> Parts:
    """Yield each rule or, if a line was asked about, each of its moves."""
    player = result.player
    yield from (text(phrases.verdict(seat), "bold") for seat in result.verification.values())
    yield text(terms.OPTIMAL, "dim")
    if result.line is not None:
        yield from (part for turn in result.line for part in _turn(turn, player))
        if result.ties:
            yield text(f"\n{result.ties}")
        return
    threads, pictures = player.rules, diagrams.of_rules(player)
    key = terms.of_rules(list(filter(None, pictures)), terms.IN_A_TERMINAL)
    yield text(" ".join(key), "dim")
    for index in strongest_first(threads) or range(len(result.rules)):
        rule = result.rules[index]
        lines, diagram = [text(rule.name, "bold")], None
        if threads:
            diagram = pictures[index]
            lines.append(text(rule.sentence))
            if where := phrases.where(*threads[index]):
                lines.append(text(where, "dim"))
            if diagram and diagram.title:
                lines.append(text(f"Here: {diagram.title}", "dim"))
        yield from _beside(diagram, [*lines, *map(text, phrases.rule_facts(rule))])
    yield from (text(f"\n{remark}") for remark in (result.ties, result.note) if remark)


def difference(found: Difference) -> Parts:
    """Yield a position in which two players differ."""
    return _beside(
        diagrams.of_position(found.position), map(text, phrases.difference_sentences(found))
    )


def _turn(turn: Turn, player: AnyPlayer) -> Parts:
    move, bids = turn.move, turn.bids
    shown = turn.position.after(move) if move else turn.position
    lines = [text(move or "O to move", "bold")]
    if bids:
        chosen = [r for r in bids.requests if turn.position.move_of(r.event) in bids.ties]
        top = chosen[0].priority if chosen else -math.inf
        for request in bids.requests:
            wanted = turn.position.move_of(request.event)
            blockers = ", ".join(bids.blockers.get(wanted, ()))
            fate = "outranked"
            if blockers:
                fate = f"blocked by {blockers}"
            elif request.thread in bids.deciders(wanted):
                fate = "won" if wanted == move else "tied" if move in bids.ties else "selectable"
            elif wanted in bids.lost_on_ties and request.priority == top:
                fate = "lost by the order of ties"
            line = f"{wanted} at priority {request.priority}, by {request.thread}: {fate}"
            lines.append(text(line, "dim" if fate == "outranked" else ""))
        lines += [text(line, "dim") for line in _silences(turn, player, top)]
        if not bids.ties:
            lines.append(text("Nothing can be selected: O stalls."))
        elif move and move not in bids.ties:
            lines.append(text(f"This player never plays {move} here, so the line ends."))
    return _beside(diagrams.of_position(shown, move), lines)


def _silences(turn: Turn, player: AnyPlayer, top: float) -> list[str]:
    rules = player.rules
    shown = [
        f"{name} is silent: {reason}"
        for place, (rule, name, reason) in enumerate(turn.silent)
        if place < _SILENCES_SHOWN or not rules or strength(rules[rule][1]) >= top
    ]
    hidden = len(turn.silent) - len(shown)
    return [*shown, f"Silent rules of lower priority: {hidden} more."] if hidden else shown


def _beside(diagram: diagrams.Diagram | None, lines: Iterable[Text]) -> Parts:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(board(diagram) if diagram else text(), Text("\n").join(lines))
    yield text()
    yield grid
