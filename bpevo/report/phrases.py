"""The sentences and figures that the terminal and the report have in common."""

from __future__ import annotations

from collections.abc import Sequence

from bpevo.experiments.comparison import Comparison
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.report.diagrams import TAKEN, Diagram
from bpfiles import counted
from players import Context, Thread, where_it_applies, without_unused_slots
from verification import FINISHED, Difference, Mistake, Rule, Verification, percent

_VALUES = {"O": "a win", "draw": "a draw", "X": "a loss"}
_ENDINGS = {"O": "O wins", "draw": "it is a draw", "X": "X wins", None: "O stalls"}
_STOPS = {
    "target": "reached its target",
    "obstacle": "stopped at the most that its facts allow",
    "callback": "was stopped by its callback",
    "seconds": "stopped at its time limit",
}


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
    if figures.stalls or figures.losses:
        faults = ["lose"] * bool(figures.losses) + ["stall"] * bool(figures.stalls)
        return f"can {' and '.join(faults)}"
    return "not optimal" if figures.optimal is False else "no fault seen"


def verdict(figures: Verification) -> str:
    """Return the verdict as a sentence."""
    subject = f"{figures.player} as O in {figures.game}, {figures.first} opening"
    if figures.basis == "incomplete":
        return f"NO VERDICT: {subject}: {figures.reason}"
    if figures.optimal:
        return f"PROVEN OPTIMAL: {subject}"
    caveat = " (some moves are not optimal)" if figures.optimal is False else ""
    if figures.always_wins:
        return f"PROVEN TO WIN: {subject}{caveat}"
    if figures.never_loses:
        return f"PROVEN NEVER TO LOSE: {subject}{caveat}"
    if figures.secures:
        return f"PROVEN SECURE: {subject} (can lose, as any player can; some moves are not optimal)"
    if figures.optimal is None and figures.basis == "exhaustive":
        return f"{short_verdict(figures).upper()}: {subject}"
    if figures.optimal is None and figures.never_loses is None:
        return f"NOT PROVEN: {subject}: no fault was seen, but the basis is {figures.basis}"
    return f"NOT OPTIMAL: {subject} ({short_verdict(figures)})"


def figure_rows(figures: Verification) -> list[list[str]]:
    """Return one seat's figures as labels and values."""
    if figures.basis == "incomplete":
        return []
    losses = f"{figures.losses:,} loss{'es' * (figures.losses != 1)}"
    counts = [counted(figures.wins or 0, "win"), counted(figures.draws or 0, "draw"), losses]
    counts.append(counted(figures.stalls or 0, "stall"))
    shares = {"immediate wins taken": figures.wins_taken, "threats blocked": figures.blocks_made}
    tactics = [f"{deed} {percent(share)}" for deed, share in shares.items() if share is not None]
    if figures.optimal and figures.wins_taken not in (None, 1):
        tactics[0] += " (a slower win is optimal too)"
    chances = f"wins {percent(figures.win_probability)}, loses {percent(figures.loss_probability)}"
    if figures.stalls:
        chances += f", and otherwise {'draws or stalls' if figures.draws else 'stalls'}"
    optimal_paths = []
    optimal_play = [["optimal play", "not known: the oracle cannot solve this board in its limits"]]
    if figures.optimal_paths is not None:
        optimal_paths = [["optimal paths", f"{figures.optimal_paths:,} of {figures.paths:,}"]]
        in_games = "of games against a random X have only optimal moves"
        optimal_play = [
            ["optimal-play rate", f"{percent(figures.optimal_play_rate)} {in_games}"],
            ["optimal-move rate", f"{percent(figures.optimal_move_rate)} of O's moves are optimal"],
        ]
    return [
        *([["worst result", _worst_result(figures)]] if figures.secures else []),
        *optimal_play,
        ["against random X", chances],
        *([["tactics", ", ".join(tactics)]] if tactics else []),
        ["paths", f"{figures.paths:,}: {', '.join(counts)}"],
        *optimal_paths,
        [
            "basis",
            f"{figures.basis}, {figures.engine} engine, {counted(figures.states or 0, 'state')}",
        ],
        *([["engines", _engines(figures.engines)]] if figures.engines else []),
        *[["rests on", ground] for ground in figures.rests_on or ()],
        *([["faults", _faults(figures.faults)]] if figures.faults else []),
    ]


def _worst_result(figures: Verification) -> str:
    if figures.always_wins:
        return "a win: it always wins"
    result = "a draw: it never loses" if figures.never_loses else "a loss"
    return f"{result}, and no player can be sure of more"


def _engines(endings: dict[str, str]) -> str:
    if set(endings.values()) == {FINISHED}:
        return f"{' and '.join(endings)} both finished, and agree"
    return "; ".join(f"{engine} {ending}" for engine, ending in endings.items())


def _faults(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items())


def comparison_notes(comparison: Comparison) -> list[str]:
    """Say which figures are not exact, and how outside programs failed."""
    notes = []
    for name, seats in comparison.figures.items():
        for first, seat in seats.items():
            if seat.basis == "sampled":
                notes.append(
                    f"SAMPLED: {counted(seat.paths or 0, 'game')} for each figure, with 95% "
                    "intervals. Nothing is proven."
                )
            if seat.basis == "assumed":
                notes.append(
                    f"ASSUMED: {name} was asked once for each line of play; its ties are unknown."
                )
            if seat.faults and any(seat.faults.values()):
                notes.append(f"{name}, {first} opening: {_faults(seat.faults)}.")
    return list(dict.fromkeys(notes))


def line_of_play(moves: list[str]) -> str:
    """Return moves in a row, with commas if their names have spaces."""
    return (", " if any(" " in move for move in moves) else " ").join(moves)


def mistake_sentences(mistake: Mistake) -> list[str]:
    """Say what went wrong, who is responsible and what was right."""
    names = ", ".join(mistake.responsible)
    if mistake.move is None:
        cause = f"Its requests are blocked by: {names}." if names else "It offers no legal move."
        lines = ["O stalls.", cause]
    elif mistake.value_before is None:
        is_over = mistake.position.after(mistake.move).result() == "X"
        fault = "ends the game, and O has lost" if is_over else "is not optimal"
        lines = [f"{mistake.move} {fault}.", *([f"Requested by: {names}."] if names else [])]
    else:
        change = f"{_VALUES[mistake.value_before]} into {_VALUES[str(mistake.value_after)]}"
        lines = [f"{mistake.move} turns {change}.", *([f"Requested by: {names}."] if names else [])]
    right = ", ".join(map(str, mistake.right_moves))
    lines += [f"Right: {right}."] if right else []
    if mistake.sequel:
        result = mistake.sequel[-1][1].result()
        ending = _ENDINGS[result]
        if result and result != mistake.value_after:
            ending = f"{ending}, since O errs again"
        moves = line_of_play([str(move) for move, _ in mistake.sequel])
        lines.append(f"If X now plays its best, the game can go on {moves}, and {ending}.")
    return lines


def run_summary(run: Run) -> str:
    """Say how a search ended and what it cost."""
    ending = _STOPS.get(run.stopped_by, f"stopped at its limit of {run.stopped_by}")
    if run.stopped_by == "target" and not run.success:
        confirmer = "checker" if run.config.plant else "verifier"
        ending = f"stopped at rules that the {confirmer} did not confirm"
    elif run.stopped_by == "target" and run.config.goal != "optimal":
        ending += f", {run.config.goal},"
    restarts = f", restarts: {run.restarts}" if run.restarts else ""
    published = ""
    if run.published_fitness is not None:
        published = f" The champion's published fitness is {run.published_fitness:.2f} of 100."
    return (
        f"Seed {run.config.seed} {ending} after {counted(run.generations, 'generation')}, "
        f"{counted(run.candidates, 'candidate')} and {run.seconds:.1f} s{restarts}.{published}"
    )


def failures(batch: Batch) -> list[str]:
    """Return a sentence for each run that failed."""
    failed = [run for run in batch.runs if run["error"]]
    return [f"{run['variant']}, seed {run['seed']} failed: {run['error']}" for run in failed]


def rule_facts(rule: Rule) -> list[str]:
    """Say what a rule's moves do, how often it decides, and what it is worth."""
    if rule.decides is None:
        return []
    deeds = [f"{deed} {percent(share, 0)}" for deed, share in rule.purposes.items() if share >= 0.1]
    decides = f"Decides {percent(rule.decides, 1)} of moves: {', '.join(deeds)}."
    without = rule.optimal_play_rate_without
    return [
        decides if rule.purposes else "Never decides a move.",
        *([] if without is None else [f"Optimal play without it: {percent(without)}."]),
    ]


def where(context: Context, thread: Thread) -> str | None:
    """Say which cells a rule is about, if it lists any."""
    used, _ = without_unused_slots(context, thread)
    return where_it_applies(used) if context.instances else None


def is_a_pass(figures: Verification) -> bool:
    """Return whether the verdict leads with a proof."""
    return bool(figures.optimal or figures.never_loses or figures.secures)


def counterexample_label(figures: Verification) -> str:
    """Name a verdict's counterexample, which must not seem to refute what was proven."""
    return "line to a move that is not optimal" if is_a_pass(figures) else "counterexample"


def difference_sentences(difference: Difference) -> list[str]:
    """Say how likely a position is, what each player does there, and who is right."""
    lines = [
        f"Reached in {percent(difference.probability, 1)} of games when {difference.first} opens."
    ]
    for name, moves in zip(difference.players, difference.moves, strict=True):
        deed = f"plays {_series(moves, 'or')}" if moves else "stalls"
        wrong = [str(move) for move in moves if move in difference.wrong]
        judgement = "optimal" if name in difference.right else "not optimal"
        if 0 < len(wrong) < len(moves):
            judgement = f"{_series(wrong, 'and')} {'is' if len(wrong) == 1 else 'are'} not optimal"
        lines.append(f"{name} {deed}: {judgement}.")
    return lines


def _series(items: Sequence[object], conjunction: str) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def of_diagram(diagram: Diagram) -> str:
    """Describe a board for a reader who cannot see it."""
    parts = []
    for cell in diagram.game.cells:
        mark = diagram.marks.get(cell, "")
        said = ["taken" if mark == TAKEN else mark, diagram.names.get(cell)]
        notes = {"framed": diagram.highlighted, "blocked": diagram.blocked, "right": diagram.right}
        said += [note for note, cells in notes.items() if cell in cells]
        parts += [f"cell {cell}: {', '.join(filter(None, said))}"] if any(said) else []
    return "; ".join(parts) or "empty board"
