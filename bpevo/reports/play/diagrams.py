"""What is drawn on which cells of a small board: for a position, a mistake or a rule.

A rule that lists cells is drawn as one of its instances. Any other rule is drawn in a real
position in which it applies, which is found by playing seeded games.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from bpevo.reports.blocks import TAKEN, Diagram, Table
from games.arena import Action, Grid, Row, State, kind_of
from games.board.facts import Lacking
from games.board.game import Game, Move, Position
from games.board.relations import answering_cells
from games.coded.answers import NamedMove
from games.coded.game import CodedPosition
from players.catalogue import AnyPlayer
from players.conditions import Condition
from players.contexts import Context, Step, Thread
from players.words import quantities, with_named_cells
from verification.explain.lines import Mistake

_FEWEST_GAMES = 20
_MOST_CHECKS = 100_000
"""How often a rule may be held against a move: about a third of a second's worth."""
_LONGEST_GAME = 500
"""A game with loops need not end."""
_MOST_MOVES_NAMED = 8

_Rules = Mapping[int, tuple[Context, Thread]]


class _Example(NamedTuple):
    """A position with O to move, and all the moves there that meet a rule's conditions."""

    position: State
    last: Action | None
    """The move that led there."""
    moves: Sequence[Action]
    is_idle: bool
    """Whether the rule's request loses there, or its block changes nothing."""
    clutter: int
    """For a rule about lines, the number of its moves, whose lines are drawn over each other."""
    moves_played: int

    @property
    def rank(self) -> tuple[bool, int, int]:
        """The lower, the better it shows its rule."""
        return self.is_idle, self.clutter, self.moves_played


def of_position(position: State, last: Action | None = None, title: str = "") -> Diagram:
    """Return a position's marks, with the cell of the last move highlighted."""
    if not isinstance(position, Position):
        return Diagram(title=title, text=text_of(position))
    game = position.game
    marks = {cell: str(position.mark(cell)) for cell in game.cells if position.mark(cell)}
    highlighted = [last.cell] if isinstance(last, Move) else []
    return Diagram(game.layout, marks, highlighted=highlighted, title=title)


def text_of(position: State) -> str:
    """Return a position as its game draws it. Under a bare state stand its rows and grids."""
    if not isinstance(position, CodedPosition) or hasattr(position.game.code.rules, "draw"):
        return str(position)
    facts = position.facts().items()
    shown = [_row_or_grid(name, value) for name, value in facts if kind_of(value) in (Row, Grid)]
    return "\n".join([str(position), *shown])


def _row_or_grid(name: str, value: Any) -> str:
    if kind_of(value) is Row:
        return f"{name}: {' '.join(map(str, value)) or 'empty'}"
    width = max((len(str(entry)) for row in value for entry in row), default=0)
    rows = [" ".join(f"{entry:{width}}" for entry in row) or "empty" for row in value]
    return "\n  ".join([f"{name}:", *rows])


def values(conditions: Iterable[Condition], position: State, move: Action) -> Table | None:
    """Return what some conditions read in a game without cells, before and after a move."""
    if not isinstance(move, NamedMove):
        return None
    after = position.after(move)
    rows = [[str(one), one.at(position), one.at(after)] for one in quantities(conditions)]
    return Table("", [f"with {move.name}", "before", "after"], rows) if rows else None


def of_moves(moves: Iterable[tuple[Action, State]]) -> list[Diagram]:
    """Return a diagram for each move, in the position that it leads to."""
    return [of_position(position, move, str(move)) for move, position in moves]


def of_mistake(mistake: Mistake) -> list[Diagram]:
    """Return a diagram for each move of a counterexample, up to the mistake."""
    position, move = mistake.position, mistake.move
    if move is None:
        last = of_position(position, None, "stall")
    else:
        title = f"{move} ?" if position.turn == "O" else f"{move} !"
        last = of_position(position.after(move), move, title)
    if isinstance(position, Position):
        right = [one for one in mistake.right_moves if isinstance(one, Move)]
        # After a pop, the right drop into that column would be drawn on the wrong cell.
        cells = [one.cell for one in right if one.pop or one.cell not in last.marks]
        below = position.game.below
        supported = [cell for cell in cells if cell not in below or below[cell] in last.marks]
        last = replace(last, right=supported)
    return [*of_moves(mistake.boards), last]


def of_rules(player: AnyPlayer) -> list[Diagram | None]:
    """Return a picture of each rule, where there is a true one."""
    examples, game = _examples(player), player.game
    pictures: list[Diagram | None] = []
    for index, (context, thread) in enumerate(player.rules):
        if index in examples:
            pictures.append(_of_example(context, thread, examples[index]))
        elif context.instances and isinstance(game, Game):
            pictures.append(next(_of_instances(game, context, thread), None))
        else:
            pictures.append(None)
    return pictures


def _examples(player: AnyPlayer) -> dict[int, _Example]:
    """Return the best example of each rule that does not apply everywhere, from seeded games."""
    rules = {n: rule for n, rule in enumerate(player.rules) if not rule[0].instances}
    wanted = {n for n, (context, _) in rules.items() if context.conditions or context.answers}
    found: dict[int, _Example] = {}
    random, games, checks = Random(0), 0, 0

    def is_complete() -> bool:
        return games >= _FEWEST_GAMES and all(n in found and not found[n].is_idle for n in wanted)

    while wanted and checks < _MOST_CHECKS and not is_complete():
        games, checks = games + 1, checks + len(rules)
        position, last = player.game.start("O" if player.first == "O" else "X"), None
        for played in range(_LONGEST_GAME):
            moves: Sequence[Action] = position.moves()
            if not moves or checks >= _MOST_CHECKS:
                break
            checks += 1
            if position.turn == "O":
                checks += len(rules) * len(moves)
                met = _met(rules, position, moves, last)
                deciding, chosen = _decision(rules, met)
                for n in wanted & met.keys():
                    clutter = len(met[n]) if _counts_lines(rules[n][0]) else 0
                    example = _Example(position, last, met[n], n not in deciding, clutter, played)
                    if n not in found or example.rank < found[n].rank:
                        found[n] = example
                # Every other game is random, to reach the rules that the player seldom needs.
                if chosen and games % 2 == 1:
                    moves = chosen
            last = random.choice(moves)
            position = position.after(last)
    return found


def _counts_lines(context: Context) -> bool:
    return any(Lacking.named(fact.name) for one in context.conditions for fact in one.facts())


def _met(
    rules: _Rules, position: State, moves: Sequence[Action], last: Action | None
) -> dict[int, Sequence[Action]]:
    """Return the moves that meet each rule's conditions, for the rules that have some."""
    met: dict[int, Sequence[Action]] = {}
    for number, (context, _) in rules.items():
        own = _answers(context.answers, position, moves, last) if context.answers else moves
        own = [move for move in own if all(c.holds(position, move) for c in context.conditions)]
        if own:
            met[number] = own
    return met


def _answers(
    relation: str, position: State, moves: Sequence[Action], last: Action | None
) -> Sequence[Action]:
    if not isinstance(position, Position) or not isinstance(last, Move) or last.pop:
        return []
    answers = [Move("O", cell) for cell in answering_cells(position.game, relation)[last.cell]]
    return [move for move in moves if move in answers]


def _decision(rules: _Rules, met: Mapping[int, Sequence[Action]]) -> tuple[set[int], list[Action]]:
    """Return the rules whose request wins or whose block changes the move, and the ties."""
    bids = {n: context.bid_of(thread) for n, (context, thread) in rules.items()}
    blocked = {move for n in met if bids[n].block for move in met[n]}
    requests = [(n, move) for n in met if bids[n].request for move in met[n]]
    top = max((bids[n].priority for n, move in requests if move not in blocked), default=-math.inf)
    strongest = [(n, move) for n, move in requests if bids[n].priority >= top]
    denied = blocked & {move for _, move in strongest}
    deciding = {n for n, move in strongest if move not in blocked}
    deciding |= {n for n in met if bids[n].block and denied.intersection(met[n])}
    return deciding, [move for _, move in strongest if move not in blocked]


def _of_example(context: Context, thread: Thread, example: _Example) -> Diagram:
    """Return a position with the moves that meet a rule's conditions, and the lines they count."""
    position, step = example.position, context.bid_of(thread)
    if not isinstance(position, Position):
        names = [move.name for move in example.moves if isinstance(move, NamedMove)]
        if len(names) > _MOST_MOVES_NAMED:
            names[_MOST_MOVES_NAMED - 1 :] = [f"and {len(names) - _MOST_MOVES_NAMED + 1} more"]
        title = f"{'blocks' if step.block else 'plays'} {', '.join(names)}"
        read = values(context.conditions, position, example.moves[0])
        return Diagram(title=title, text=text_of(position), values=read)
    moves = [move for move in example.moves if isinstance(move, Move)]
    cells, on_lines = [move.cell for move in moves], set()
    for fact in {fact for condition in context.conditions for fact in condition.facts()}:
        for move in moves:
            seen = position if fact.time == "now" else position.after(move)
            for line in _lines_counted(fact.name, seen, move.cell):
                on_lines |= {cell for cell in seen.game.cells if line >> (cell - 1) & 1}
    last = example.last
    return replace(
        of_position(position),
        highlighted=cells if step.request else (),
        blocked=cells if step.block else (),
        answered=[last.cell] if context.answers and isinstance(last, Move) else (),
        on_lines=on_lines,
    )


def _lines_counted(fact: str, position: Position, cell: int) -> list[int]:
    """Return the lines, as masks, that a fact counts for a move's cell."""
    game = position.game
    lines: Sequence[int]
    if lacking := Lacking.named(fact):
        lines, marks = game.sites[cell].lines[lacking.height], lacking.marks
    elif fact in ("X_lines", "O_lines"):
        lines, marks = game.line_masks, 0
    elif fact in ("X_threats", "O_threats"):
        playable = sum(1 << (one - 1) for one in game.cells if position.playable(one))
        lines, marks = [line for line in game.line_masks if line & playable], 1
    else:
        return []
    own = position.crosses if fact.startswith("X") else position.noughts
    taken = position.crosses | position.noughts
    open_lines = [line for line in lines if line & taken == line & own]
    return [line for line in open_lines if (line & ~own).bit_count() == marks]


def _of_instances(game: Game, context: Context, thread: Thread) -> Iterator[Diagram]:
    """Yield each instance that can occur, as it stands when the rule first requests or blocks."""
    context, thread = with_named_cells(context, thread)
    if not (context.when or game.stacks) and (thread.only_plays or thread.only_blocks):
        # Its sentence names all its cells at once.
        labels = {cell: str(cell) for (cell,) in context.all_instances(game)}
        board = Diagram(game.layout, names=labels)
        if thread.only_plays:
            yield replace(board, highlighted=list(labels))
        else:
            yield replace(board, blocked=list(labels))
        return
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
            if _marks(game, [*needs, *possible, need]) is not None:
                possible.append(need)
        marks = _marks(game, [*needs, *possible])
        if marks is None or (wanted and not possible):
            continue
        names = {cell: str(cell) for cell in cells}
        requested = [cell for _, cell in possible]
        blocked = [cells[slot] for _, slot in step.block]
        yield Diagram(game.layout, marks, names, highlighted=requested, blocked=blocked)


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
        while kind != "empty" and cell in game.below:
            cell = game.below[cell]
            marks.setdefault(cell, TAKEN)
    is_clash = any(kind in ("empty", "playable") and cell in marks for kind, cell in needs)
    return None if is_clash else marks
