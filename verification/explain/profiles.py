"""The profile of each of a player's rules: what its moves do, and how often.

`purpose` and `traits` tell from the position what one move does. `profile_rules` adds those up over
the player's decision graph. Only explanations and names use them; evolution never does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from games.arena import Action, Side, State
from games.board.game import Move, Position
from games.catalogue import solution_of
from players.catalogue import AnyPlayer, rule_names
from players.words import regions_of
from verification.play.decisions import decision_graph

QUIET, BLOCKING, IDLE = "fill in", "rule out a move", "never decide"


def purpose(position: State, move: Action) -> str:
    """Return the most telling thing that a move of O's does."""
    if not (isinstance(position, Position) and isinstance(move, Move)):
        return _purpose_in_any_game(position.after(move))
    after, scoring = position.after(move), position.game.scoring
    if after.lines("O") > position.lines("O"):
        return "complete a line"
    if position.plies < 2:
        return "open"
    if scoring == "misere":
        return _purpose_in_misere(position, move)
    if position.threats("X") - after.threats("X"):
        return "block a line"
    threats = after.threats("O")
    if len(threats) > 1:
        return "make a fork"
    # X must answer a threat, so only a fork on that very cell would still work.
    if _forks(position):
        forks_left = _forks(after) & threats if threats else _forks(after)
        if not forks_left:
            return "prevent a fork"
    if threats:
        return "threaten a line"
    return "pop a disc" if move.pop else _quiet_purpose(position, move)


def traits(position: State, move: Action) -> list[str]:
    """Return all that can be said of where a move is made, the most telling first."""
    if not (isinstance(position, Position) and isinstance(move, Move)):
        return []
    game, found = position.game, []
    # With X one mark ahead, the move restores a symmetry in which the sides are swapped.
    if not move.pop and _is_mirrored(position.after(move)):
        found.append("mirror X's move")
    if game.stacks and not move.pop:
        under = game.below.get(move.cell)
        found.append(f"play on top of {position.mark(under)}" if under else "start a column")
    return found + [
        f"take {name}" for name, cells in regions_of(game).items() if move.cell in cells
    ]


def _purpose_in_misere(position: Position, move: Move) -> str:
    if position.threats("O"):
        return "keep off a line"
    is_safe_for_x = move.cell not in position.threats("X")
    return "use up a safe cell" if is_safe_for_x and position.threats("X") else QUIET


def _quiet_purpose(position: Position, move: Move) -> str:
    def lacks_one_above(side: Side, at: Move) -> bool:
        return bool(position.fact(f"{side}_lines_lacking_1_above", at))

    game, after = position.game, position.after(move)
    if game.stacks and _gaps(after, "O") - _gaps(position, "O"):
        return "set a trap above"
    drops = [other for other in position.moves() if not other.pop]
    if not lacks_one_above("X", move) and any(lacks_one_above("X", other) for other in drops):
        return "avoid playing under a threat"
    if game.scoring == "most-lines" and position.fact("X_lines_lacking_2", move):
        return "spoil a line"
    return QUIET


def _is_mirrored(position: Position) -> bool:
    crosses = [cell for cell in position.game.cells if position.mark(cell) == "X"]
    return position.crosses.bit_count() == position.noughts.bit_count() and any(
        all(position.mark(image[cell - 1]) == "O" for cell in crosses)
        for image in position.game.symmetries[1:]
    )


def _purpose_in_any_game(after: State) -> str:
    if result := after.result():
        return {"O": "win at once", "X": "lose at once"}.get(result, "end in a draw")
    if after.turn == "O":
        return "move again"
    value = solution_of(after.game).value(after)
    return {"O": "play for a win", "draw": "hold the draw"}.get(value, "play on")


def _gaps(position: Position, side: Side) -> set[int]:
    """Return the empty cells that would complete one of a side's lines, playable or not."""
    gaps = [line & ~position.marks(side) for line in position.game.line_masks]
    cells = {gap.bit_length() for gap in gaps if gap.bit_count() == 1}
    return {cell for cell in cells if not position.mark(cell)}


def _forks(position: Position) -> set[int]:
    """Return the cells on which X would threaten two lines at once."""
    playable = filter(position.playable, position.game.cells)
    return {c for c in playable if len(position.after(Move("X", c)).threats("X")) > 1}


class RuleProfile(NamedTuple):
    """One rule's shares of all decisions. A move has one purpose, and any number of traits."""

    purposes: dict[str, float]
    traits: dict[str, float]

    def main_purpose(self) -> str:
        """Return the purpose of half of its moves; else such a trait; else the commonest.

        Moves off a board have no traits, and such a rule is left at `fill in`.
        """
        if not self.purposes:
            return IDLE
        half = sum(self.purposes.values()) / 2 - 1e-12
        telling = {label: share for label, share in self.purposes.items() if label != QUIET}
        commonest = telling | self.traits if self.traits else {}
        for shares, least in ((telling, half), (self.traits, half), (commonest, 0)):
            # Rounded, so that the order of a sum does not choose between equals.
            best = max(shares, key=lambda label: round(shares[label], 12), default=None)
            if best and shares[best] >= least:
                return best
        return QUIET


def profile_rules(player: AnyPlayer, seats: Sequence[Side], max_states: int) -> list[RuleProfile]:
    """Return each rule's profile, or raise `LimitReached`."""
    found = [RuleProfile(defaultdict(float), defaultdict(float)) for _ in rule_names(player)]
    decisions = 0.0
    for node in (node for first in seats for node in decision_graph(player, first, max_states)):
        if node.position.turn == "O" and (node.following or not node.position.result()):
            decisions += node.chance
        for move, rules in node.deciders.items():
            label, share = purpose(node.position, move), node.chance / len(node.deciders)
            for rule in rules:
                found[rule].purposes[label] += share
            for trait in traits(node.position, move):
                for rule in rules:
                    found[rule].traits[trait] += share
        for rule in node.blockers:
            found[rule].purposes[BLOCKING] += node.chance
    for profile in found:
        for shares in profile:
            for label in shares:
                shares[label] /= decisions
    return found
