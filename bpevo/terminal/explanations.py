"""Rules, lines of play and differences, each beside a small board."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from bpevo import diagrams, phrases
from bpevo.terminal.output import board, text
from players import where_it_applies
from verification import Difference, Explanation, Turn

Parts = Iterator[RenderableType]


def explanation(result: Explanation) -> Parts:
    """Yield each rule or, if a line was asked about, each of its moves."""
    player = result.player
    yield from (text(phrases.verdict(seat), "bold") for seat in result.verification.values())
    if result.line is not None:
        yield from (part for turn in result.line for part in _turn(turn))
        return
    threads = player.rules
    for index, rule in enumerate(result.rules):
        lines, diagram = [text(rule.name, "bold")], None
        if threads:
            diagram = diagrams.of_rule(player.game, *threads[index])
            lines += [text(rule.sentence), text(where_it_applies(threads[index][0]), "dim")]
        yield from _beside(diagram, [*lines, *map(text, phrases.rule_facts(rule))])


def difference(found: Difference) -> Parts:
    """Yield a position in which two players differ."""
    return _beside(
        diagrams.of_position(found.position), map(text, phrases.difference_sentences(found))
    )


def _turn(turn: Turn) -> Parts:
    move, bids = turn.move, turn.bids
    shown = turn.position.after(move) if move else turn.position
    lines = [text(move or "O to move", "bold")]
    if bids:
        for request in bids.requests:
            wanted = turn.position.move_of(request.event)
            blockers = ", ".join(bids.blockers.get(wanted, ()))
            fate = "outranked"
            if blockers:
                fate = f"blocked by {blockers}"
            elif request.thread in bids.deciders(wanted):
                fate = "won" if wanted == move else "tied" if move in bids.ties else "selectable"
            line = f"{wanted} at priority {request.priority}, by {request.thread}: {fate}"
            lines.append(text(line, "dim" if fate == "outranked" else ""))
        if not bids.ties:
            lines.append(text("Nothing can be selected: O stalls."))
        elif move and move not in bids.ties:
            lines.append(text(f"This player never plays {move} here, so the line ends."))
    return _beside(diagrams.of_position(shown, move), lines)


def _beside(diagram: diagrams.Diagram | None, lines: Iterable[Text]) -> Parts:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(board(diagram) if diagram else text(), Text("\n").join(lines))
    yield text()
    yield grid
