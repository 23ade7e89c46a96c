"""For each rule over every move, a real position in which it applies.

What is drawn on which cells of a small board, for the terminal and the report alike.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from random import Random
from types import MappingProxyType
from typing import Any, NamedTuple

from games import Game, Lacking
from players import AnyPlayer, Context, Step, Thread, strength, without_unused_slots
from verification import Mistake

_FEWEST_GAMES = 20
_MOST_CHECKS = 100_000
"""How often a rule may be held against a move: about a third of a second's worth."""


class Example(NamedTuple):
    """A position with O to move, and all the moves that meet a rule's conditions."""

    position: Any
    moves: list[Any]


def examples_of(player: AnyPlayer) -> dict[int, Example]:
    """Return an example for each rule that has conditions and is met in some seeded games.

    One in which no stronger rule is met is preferred. Then, for a rule about lines, one with few
    moves, since their lines are drawn over each other; and then an early one.
    """
    rules = {n: rule for n, rule in enumerate(player.rules) if not rule[0].instances}
    wanted = {n for n, (context, _) in rules.items() if context.conditions}
    found: dict[int, tuple[tuple[bool, int, int], Example]] = {}
    random, games, checks = Random(0), 0, 0

    def is_complete() -> bool:
        return games >= _FEWEST_GAMES and all(n in found and not found[n][0][0] for n in wanted)

    while wanted and checks < _MOST_CHECKS and not is_complete():
        games, checks = games + 1, checks + len(rules)
        position, played = player.game.start("O" if player.first == "O" else "X"), 0
        while checks < _MOST_CHECKS and (moves := position.moves()):
            if position.turn == "O":
                checks += len(rules) * len(moves)
                met = _met(rules, position, moves)
                asking = [n for n in met if rules[n][1].steps[0].request]
                top = max((strength(rules[n][1]) for n in asking), default=0)
                for n in wanted & met.keys():
                    is_outbid = n in asking and strength(rules[n][1]) < top
                    rank = (is_outbid, len(met[n]) * _counts_lines(rules[n][0]), played)
                    if n not in found or rank < found[n][0]:
                        found[n] = rank, Example(position, met[n])
                # Every other game is random, to reach the rules that the player seldom needs.
                if asking and games % 2:
                    moves = met[max(asking, key=lambda n: strength(rules[n][1]))]
            position, played = position.after(random.choice(moves)), played + 1
    return {n: example for n, (_, example) in found.items()}


def _counts_lines(context: Context) -> bool:
    return any(Lacking.named(fact.name) for one in context.conditions for _, fact in one.terms)


def _met(rules: dict[int, Any], position: Any, moves: list[Any]) -> dict[int, list[Any]]:
    met = {
        n: [move for move in moves if all(c.holds(position, move) for c in context.conditions)]
        for n, (context, _) in rules.items()
    }
    return {n: moves for n, moves in met.items() if moves}


TAKEN = "#"
"""The mark of a cell that either side may hold."""


class Diagram(NamedTuple):
    """A board with marks and names on some cells."""

    game: Game
    marks: Mapping[int, str]
    highlighted: Collection[int] = ()
    title: str = ""
    text: str | None = None
    """What stands in the place of a board, for a game without cells."""
    names: Mapping[int, str] = MappingProxyType({})
    blocked: Collection[int] = ()
    right: Collection[int] = ()
    """The cells of the moves that would have been right."""
    on_lines: Collection[int] = ()
    """The cells of the lines that a rule's conditions count."""


def of_position(position: Any, last: Any = None, title: str = "") -> Diagram:
    """Return a position's marks, with the cell of the last move highlighted."""
    if not position.game.cells:
        return Diagram(position.game, {}, (), title, str(position))
    marks = {cell: str(mark) for cell in position.game.cells if (mark := position.mark(cell))}
    return Diagram(position.game, marks, [last.cell] if last else [], title)


def of_mistake(mistake: Mistake) -> list[Diagram]:
    """Return one board for each move of a counterexample, up to the mistake."""
    frames = [of_position(position, move, str(move)) for move, position in mistake.boards]
    position, move = mistake.position, mistake.move
    last = of_position(position, None, "stall")
    if move:
        title = f"{move} ?" if position.turn == "O" else f"{move} !"
        last = of_position(position.after(move), move, title)
    right: list[Any] = mistake.right_moves if position.game.cells else []
    # After a pop, the right drop into that column would be drawn on the wrong cell.
    cells = [one.cell for one in right if one.pop or last.marks.get(one.cell) is None]
    below = position.game.below if cells else {}
    supported = [cell for cell in cells if cell not in below or below[cell] in last.marks]
    return [*frames, last._replace(right=supported)]


def of_sequel(mistake: Mistake) -> list[Diagram]:
    """Return one board for each move after the mistake."""
    return [of_position(position, move, str(move)) for move, position in mistake.sequel]


def of_rules(player: AnyPlayer) -> list[Diagram | None]:
    """Return a picture of each rule, where there is a true one."""
    examples = examples_of(player)
    return [
        _of_example(context, thread, examples[index])
        if index in examples
        else next(_of_instances(player.game, context, thread), None)
        for index, (context, thread) in enumerate(player.rules)
    ]


def _of_example(context: Context, thread: Thread, example: Example) -> Diagram:
    """Return a position with the moves that meet a rule's conditions, and the lines they count."""
    position, moves = example
    drawn, step = of_position(position), thread.steps[0]
    if drawn.text is not None:
        return drawn._replace(title=", ".join(move.name for move in moves))
    cells, on_lines = [move.cell for move in moves], set()
    for fact in {fact for condition in context.conditions for _, fact in condition.terms}:
        for move in moves:
            seen = position if fact.time == "now" else position.after(move)
            for line in _lines_counted(fact.name, seen, move.cell):
                on_lines |= {cell for cell in seen.game.cells if line >> (cell - 1) & 1}
    return drawn._replace(
        highlighted=cells if step.request else (),
        blocked=cells if step.block else (),
        on_lines=on_lines,
    )


def _lines_counted(fact: str, position: Any, cell: int) -> list[int]:
    """Return the lines, as masks, that a fact counts for a move's cell."""
    game, side = position.game, fact[:1]
    if lacking := Lacking.named(fact):
        lines, marks = game.sites[cell].lines[lacking.height], lacking.marks
    elif fact in ("X_lines", "O_lines"):
        lines, marks = game.line_masks, 0
    elif fact in ("X_threats", "O_threats"):
        playable = sum(1 << (one - 1) for one in game.cells if position.playable(one))
        lines, marks = [line for line in game.line_masks if line & playable], 1
    else:
        return []
    own, taken = position.marks(side), position.crosses | position.noughts
    open_lines = [line for line in lines if line & taken == line & own]
    return [line for line in open_lines if (line & ~own).bit_count() == marks]


def _of_instances(game: Game, context: Context, thread: Thread) -> Iterator[Diagram]:
    """Yield each instance that can occur, as it stands when the rule first requests or blocks."""
    if not context.instances:
        return
    context, thread = without_unused_slots(context, thread)
    acting = next((n for n, step in enumerate(thread.steps) if step.request or step.block), None)
    step = Step() if acting is None else thread.steps[acting]
    for cells in context.instances:
        needs = [(kind, cells[slot]) for kind, slot in context.when]
        needs += _awaited(game, thread.steps[:acting], cells)
        wanted = [
            ("O" if kind == "pop_O" else "playable", cells[slot]) for kind, slot in step.request
        ]
        possible: list[tuple[str, int]] = []
        for need in wanted:  # Of two cells in one column, only one can be played at a time.
            possible += [need] * (_marks(game, [*needs, *possible, need]) is not None)
        marks = _marks(game, [*needs, *possible])
        if marks is None or (wanted and not possible):
            continue
        names: dict[int, str] = {}
        for cell, name in zip(cells, context.slots, strict=True):
            names[cell] = f"{names[cell]}, {name}" if cell in names else name
        requested = [cell for _, cell in possible]
        blocked = [cells[slot] for _, slot in step.block]
        yield Diagram(game, marks, requested, names=names, blocked=blocked)


def _awaited(game: Game, steps: tuple[Step, ...], cells: tuple[int, ...]) -> list[tuple[str, int]]:
    """Return the marks that must have been made. Waiting once for either of two makes neither."""
    if game.pops:
        return []  # A disc that was awaited may have moved since.
    waits = [frozenset((kind, cells[slot]) for kind, slot in step.wait) for step in steps]
    return sorted({move for wait in waits if waits.count(wait) >= len(wait) for move in wait})


def _marks(game: Game, needs: list[tuple[str, int]]) -> dict[int, str] | None:
    """Return the marks that conditions call for, with what they rest on; `None` if they clash."""
    marks: dict[int, str] = {}
    for kind, cell in needs:
        if kind in ("X", "O") and marks.setdefault(cell, kind) != kind:
            return None
    for kind, cell in needs:
        while kind != "empty" and (cell := game.below.get(cell, 0)):
            marks.setdefault(cell, TAKEN)
    is_clash = any(kind in ("empty", "playable") and cell in marks for kind, cell in needs)
    return None if is_clash else marks
