"""A player's verdict in words: its figures, its counterexample, and tables of several players."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bpevo.reports.blocks import (
    Block,
    Counterexample,
    Data,
    Definitions,
    Detail,
    Paragraph,
    Table,
    Verdict,
    big_count,
    count_cell,
    printable,
)
from bpevo.reports.play import diagrams
from bpfiles.errors import counted, listed
from players.catalogue import AnyPlayer
from players.player import seats
from verification import tally
from verification.explain.lines import Mistake, examine_mistake
from verification.play.duels import Duel
from verification.play.figures import (
    FINISHED,
    BothSeats,
    FaultlessPaths,
    Verification,
    each_seat,
    percent,
)

OPTIMAL = (
    "A move is optimal if it keeps the best result that O can still force; "
    "a player is optimal if all its moves are."
)
PATH = (
    "A path is one whole game, with any moves of X's and any of those that tie for O. "
    "Paths are not equally likely."
)
STALL = "A stall is a turn on which O offers no legal move."
RATES = "A rate is a chance, in games in which X picks any legal move at random and O any tied one."
_ENDLESS = (
    "Play without end is a draw, so an optimal player must also end each game that it should win."
)
SIZE = "Size counts the cells, facts and events in a player's rules, and constants inside formulas."
_ENGINES = (
    "An exhaustive basis is a walk of every path. "
    "The runtime engine runs the b-threads; the kernel and the rules engine are quicker copies."
)
TERMS = (OPTIMAL, PATH, STALL, RATES)

_SEAT_HEADINGS = ("verdict", "optimal play", "wins", "losses", "paths")
_VALUES = {"O": "a win", "draw": "a draw", "X": "a loss"}
_ENDINGS = {"O": "O wins", "draw": "it is a draw", "X": "X wins", None: "O stalls"}


def of_verification(
    result: Verification | BothSeats, player: AnyPlayer | None, detail: Detail
) -> Iterator[Block]:
    """Yield each seat's verdict and figures. With the player, counterexamples are drawn."""
    terms: tuple[str, ...] = TERMS if detail is Detail.BRIEF else (*TERMS, SIZE, _ENGINES)
    terms = (*terms, *terms_for_loops(each_seat(result)))
    are_defined = False
    for figures in each_seat(result):
        facts = figure_rows(figures)
        label, line = _counterexample_label(figures), _counterexample_line(figures)
        if line and detail >= Detail.FULL:
            facts.append([label, line])
        yield Verdict(verdict(figures), facts, is_a_pass(figures))
        if facts and not are_defined:
            yield Definitions(terms)
            are_defined = True
        if line and player is not None:
            yield counterexample(player, figures, detail)
        elif line and detail is Detail.BRIEF:
            yield Paragraph(f"Shortest {label}: {line}", "strong")
    for figures in each_seat(result):
        if figures.faultless:
            yield _faultless_table(figures.faultless, figures.first)


def terms_for_loops(found: Iterable[Verification]) -> list[str]:
    """Return what `OPTIMAL` leaves unsaid, if these verdicts are on a game with loops."""
    return [_ENDLESS] if any(figures.endless is not None for figures in found) else []


def is_a_pass(figures: Verification) -> bool:
    """Return whether the verdict leads with a proof."""
    return bool(figures.optimal or figures.never_loses or figures.secures)


def short_verdict(figures: Verification) -> str:
    """Return the verdict in a word or two. Only an exhaustive walk ever reads as a pass."""
    if figures.basis == "incomplete":
        return "no verdict"
    if figures.basis == "sampled":
        return "sampled"
    if figures.optimal:
        return "proven optimal"
    if figures.never_loses:
        return "always wins" if figures.always_wins else "never loses"
    if figures.secures:
        return "secure, can lose"
    if figures.losses != 0:
        return "can lose" if figures.stalls == 0 else "can lose and stall"
    if figures.stalls != 0:
        return "can stall"
    return "not optimal" if figures.optimal is False else "no fault seen"


def verdict(figures: Verification) -> str:
    """Return the verdict as a sentence."""
    subject = f"{figures.player} as O in {figures.game}, {figures.first} opening"
    if figures.basis == "incomplete":
        return f"NO VERDICT: {subject}: {figures.reason}"
    if figures.optimal:
        return f"PROVEN OPTIMAL: {subject}"
    flaw = "some moves are not optimal"
    if figures.cycle_start is not None:
        flaw = "it need not end a game that it should win"
    caveat = f" ({flaw})" if figures.optimal is False else ""
    if figures.always_wins:
        return f"PROVEN TO WIN: {subject}{caveat}"
    if figures.never_loses:
        return f"PROVEN NEVER TO LOSE: {subject}{caveat}"
    if figures.secures:
        return f"PROVEN SECURE: {subject} (can lose, as any player can; {flaw})"
    if figures.optimal is None and figures.basis == "exhaustive":
        return f"{short_verdict(figures).upper()}: {subject}"
    if figures.optimal is None and figures.never_loses is None:
        return f"NOT PROVEN: {subject}: no fault was seen, but the basis is {figures.basis}"
    return f"NOT OPTIMAL: {subject} ({short_verdict(figures)})"


def figure_rows(figures: Verification) -> list[list[str]]:
    """Return one seat's figures as labels and values."""
    if figures.basis == "incomplete":
        return []
    rows = []
    if figures.secures:
        rows.append(["worst result", _worst_result(figures)])
    if figures.optimal_play_rate is None:
        rows.append(["optimal play", "not known: no oracle gave the values of this board"])
    else:
        rows += _optimal_rates(figures)
    rows.append(["against random X", _chances(figures)])
    if tactics := _tactics(figures):
        rows.append(["tactics", tactics])
    if figures.endless is not None:
        rows.append(["endless play", _endless_play(figures)])
    rows.append(["paths", _paths(figures)])
    if figures.optimal_paths is not None and figures.paths is not None:
        rows.append(["optimal paths", _part_of(figures.optimal_paths, figures.paths)])
    states = counted(figures.states or 0, "state")
    rows.append(["basis", f"{figures.basis}, {figures.engine} engine, {states}"])
    if figures.engines:
        rows.append(["engines", _engines(figures.engines)])
    rows += [["rests on", ground] for ground in figures.rests_on or ()]
    if figures.faults:
        rows.append(["faults", faults(figures.faults)])
    return rows


def _optimal_rates(figures: Verification) -> list[list[str]]:
    games = f"{percent(figures.optimal_play_rate)} of games against a random X"
    games += " are played optimally" if figures.endless else " have only optimal moves"
    moves = f"{percent(figures.optimal_move_rate)} of O's moves are optimal"
    if figures.optimal_move_rate is None:
        moves = "none: O can make endlessly many moves, and not all are optimal"
    return [["optimal-play rate", games], ["optimal-move rate", moves]]


def _endless_play(figures: Verification) -> str:
    if not figures.endless:
        return "none: all of its games end"
    if figures.endless_probability == 0:
        return "possible, though against a random X each game ends sooner or later"
    return f"{percent(figures.endless_probability)} of games against a random X never end"


def _worst_result(figures: Verification) -> str:
    if figures.always_wins:
        return "a win: it always wins"
    result = "a draw: it never loses" if figures.never_loses else "a loss"
    return f"{result}, and no player can be sure of more"


def _chances(figures: Verification) -> str:
    chances = f"wins {percent(figures.win_probability)}, loses {percent(figures.loss_probability)}"
    if figures.stalls != 0:
        chances += f", and otherwise {'stalls' if figures.draws == 0 else 'draws or stalls'}"
    return chances


def _tactics(figures: Verification) -> str:
    parts = []
    if figures.wins_taken is not None:
        taken = f"immediate wins taken {percent(figures.wins_taken)}"
        if figures.optimal and figures.wins_taken != 1:
            taken += " (a slower win is optimal too)"
        parts.append(taken)
    if figures.blocks_made is not None:
        parts.append(f"threats blocked {percent(figures.blocks_made)}")
    return ", ".join(parts)


def _paths(figures: Verification) -> str:
    endings = [
        (figures.wins, "win", "wins"),
        (figures.draws, "draw", "draws"),
        (figures.losses, "loss", "losses"),
        (figures.stalls, "stall", "stalls"),
    ]
    counts = [f"{count_of_paths(n)} {one if n == 1 else many}" for n, one, many in endings]
    return f"{count_of_paths(figures.paths)}: {', '.join(counts)}"


def count_of_paths(count: int | None) -> str:
    """Return a finished walk's count of paths, which is `None` if a loop makes it endless."""
    return "endless" if count is None else big_count(count)


def _part_of(part: int, whole: int) -> str:
    """Return one count as a part of another, so that rounding cannot make it seem to be all.

    >>> _part_of(3, 4), _part_of(10**20 - 7, 10**20)
    ('3 of 4', 'all but 7 of about 1.00e20')
    """
    if part != whole and big_count(part) == big_count(whole):
        return f"all but {big_count(whole - part)} of {big_count(whole)}"
    return f"{big_count(part)} of {big_count(whole)}"


def _engines(endings: dict[str, str]) -> str:
    if set(endings.values()) == {FINISHED}:
        return f"{listed(endings)} both finished, and agree"
    return "; ".join(f"{engine} {ending}" for engine, ending in endings.items())


def faults(counts: dict[str, int]) -> str:
    """Say how often an outside program failed in each way."""
    return ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items())


def _faultless_table(count: FaultlessPaths, first: str) -> Table:
    """Return the three readings of a seat's faultless paths, beside the baseline's."""
    games = big_count(count.games, "game")
    headings = ["player", "paths", "share", "probability", f"against all {games}"]
    rows = [
        [
            one.player,
            _part_of(one.faultless, one.paths),
            *map(percent, (one.share_of_paths, one.probability, one.against_all_games)),
        ]
        for one in (count, count.baseline)
        if one is not None
    ]
    return Table(f"Paths with no loss, stall or missed win, {first} opening", headings, rows)


def counterexample(player: AnyPlayer, figures: Verification, detail: Detail) -> Counterexample:
    """Play a verdict's counterexample out."""
    if detail is Detail.BRIEF:
        heading = f"Shortest {_counterexample_label(figures)}: {_counterexample_line(figures)}"
    else:  # The verdict's facts have the line.
        heading = f"{figures.player}, {figures.first} opening"
    if figures.cycle_start is not None:
        return _lasso(player, figures, heading)
    mistake = examine_mistake(player, figures)
    moves = [move for move, _ in mistake.boards]
    if mistake.move is not None:
        moves.append(mistake.move)
    sequel = [move for move, _ in mistake.sequel]
    return Counterexample(
        heading,
        frames=diagrams.of_mistake(mistake),
        sequel=diagrams.of_moves(mistake.sequel),
        sentences=[*mistake_sentences(mistake), *_worse_than(mistake, figures)],
        line=_to_replay(player, figures, [*moves, *sequel], len(moves), mistake.right_moves),
    )


def _worse_than(mistake: Mistake, figures: Verification) -> list[str]:
    """Name a game that the player loses, if it can and this mistake only gives away a win."""
    if not figures.defeat or mistake.value_after != "draw":
        return []
    *moves, last = figures.defeat
    if last == tally.STALL:
        return [f"It can also stall, as after {_line_of_play(moves)}."]
    return [f"It can also lose, as after {_line_of_play(figures.defeat)}."]


def _to_replay(
    player: AnyPlayer,
    figures: Verification,
    line: Sequence[object],
    until_mistake: int,
    right_moves: Sequence[object] = (),
) -> Data:
    """Return what a page needs to load a counterexample onto its board."""
    return {
        "player": printable(player.name or "player"),
        "first": figures.first,
        "line": list(map(printable, line)),
        "mistake": until_mistake,
        "right": list(map(printable, right_moves)),
    }


def _lasso(player: AnyPlayer, figures: Verification, heading: str) -> Counterexample:
    """Draw a game that O should win, up to the end of the first round of its loop."""
    (first,) = seats(figures.first)
    line, position, boards = figures.counterexample or [], player.game.start(first), []
    for text in line:
        move = position.parse(text)
        position = position.after(move)
        boards.append((move, position))
    frames = diagrams.of_moves(boards)
    for index in range(figures.cycle_start or 0, len(line)):
        frames[index] = replace(frames[index], title=f"{line[index]} (loop)")
    loop = _line_of_play(line[figures.cycle_start :])
    return Counterexample(
        heading,
        frames=frames,
        sequel=[],
        sentences=[
            f"The loop {loop} leads back to where it began, so this game can go on for ever.",
            "O can force a win throughout. No one move gives that up, but the win gets no nearer.",
        ],
        line=_to_replay(player, figures, line, len(line)),
    )


def _counterexample_line(figures: Verification) -> str:
    line, start = figures.counterexample or [], figures.cycle_start
    if start is None:
        return _line_of_play(line)
    loop = f"{_line_of_play(line[start:])} again and again"
    return f"{_line_of_play(line[:start])}, and then {loop}" if start else loop


def _counterexample_label(figures: Verification) -> str:
    """Name a verdict's counterexample, which must not seem to refute what was proven."""
    if figures.cycle_start is not None:
        return "way into a loop"
    return "line to a move that is not optimal" if is_a_pass(figures) else "counterexample"


def _line_of_play(moves: Sequence[str]) -> str:
    """Return moves in a row, with commas if their names have spaces."""
    separator = ", " if any(" " in move for move in moves) else " "
    return separator.join(moves)


def mistake_sentences(mistake: Mistake) -> list[str]:
    """Say what went wrong, who is responsible and what was right."""
    names = ", ".join(mistake.responsible)
    if mistake.move is None:
        cause = f"Its requests are blocked by: {names}." if names else "It offers no legal move."
        lines = ["O stalls.", cause]
    else:
        if mistake.value_before is not None:
            before, after = _VALUES[mistake.value_before], _VALUES[str(mistake.value_after)]
            lines = [f"{mistake.move} turns {before} into {after}."]
        elif mistake.position.after(mistake.move).result() == "X":
            lines = [f"{mistake.move} ends the game, and O has lost."]
        else:
            lines = [f"{mistake.move} is not optimal."]
        if names:
            lines.append(f"Requested by: {names}.")
    if mistake.right_moves:
        lines.append(f"Right: {', '.join(map(str, mistake.right_moves))}.")
    if mistake.sequel:
        moves = _line_of_play([str(move) for move, _ in mistake.sequel])
        ending = _ending(mistake)
        lines.append(f"If X now plays its best, the game can go on {moves}, and {ending}.")
    return lines


def _ending(mistake: Mistake) -> str:
    """Say where the sequel of a mistake leads."""
    *earlier, last = [position for _, position in mistake.sequel]
    if last in earlier or (mistake.move and last == mistake.position.after(mistake.move)):
        return "it is back at an earlier position"
    result = last.result()
    if result and result != mistake.value_after:
        return f"{_ENDINGS[result]}, since O errs again"
    return _ENDINGS[result]


def seat_table(caption: str, players: Sequence[Verification]) -> Table:
    """Return several players' figures in one seat."""
    headings = ["player", *_SEAT_HEADINGS, "size"]
    rows = [[seat.player, *_seat_cells(seat), count_cell(seat.size)] for seat in players]
    return Table(caption, headings, rows, word_columns=2)


def family_table(seats: Sequence[Verification]) -> Table:
    """Return one player's figures in several games."""
    rows = [[seat.game, seat.first, *_seat_cells(seat)] for seat in seats]
    return Table("In each of its games", ["game", "opens", *_SEAT_HEADINGS], rows, word_columns=3)


def _seat_cells(seat: Verification) -> list[str]:
    return [
        short_verdict(seat),
        percent(seat.optimal_play_rate),
        rate_cell(seat, "win_probability"),
        rate_cell(seat, "loss_probability"),
        count_cell(None) if seat.basis == "incomplete" else count_of_paths(seat.paths),
    ]


def rate_cell(result: Verification | Duel, key: str) -> str:
    """Return a probability and, if it was sampled, its interval."""
    if not result.intervals:
        return percent(getattr(result, key))
    low, high = result.intervals[key]
    return f"~{percent(getattr(result, key), 0)} ({percent(low, 0)}-{percent(high, 0)})"
