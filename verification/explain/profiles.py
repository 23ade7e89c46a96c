"""The profile of each of a player's rules: what its moves do, and how often.

`purposes` and `traits` tell from the position what one move does. `profile_rules` adds those up
over all the player's games. Only explanations and names use them; evolution never does.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from bpfiles.budget import Budget, activity
from games.arena import Action, Side, State, within_limits
from games.board.game import Move, Position
from games.catalogue import solution_of
from players.catalogue import AnyPlayer, rule_names
from players.player import Player
from players.words import regions_of
from verification.kernel.layers import LayerWalk
from verification.play.decisions import decision_graph

QUIET, BLOCKING, IDLE, FIRST_MOVE = "fill in", "rule out a move", "never decide", "open"


def purposes(position: State, move: Action) -> Iterator[str]:
    """Yield what a move of O's achieves, the most telling first. The last is always `QUIET`."""
    if isinstance(position, Position) and isinstance(move, Move):
        after = position.after(move)
        if after.lines("O") > position.lines("O"):
            yield "complete a line"
        if position.plies < 2:
            yield FIRST_MOVE
        elif position.game.scoring == "misere":
            yield from _purposes_in_misere(position, move)
        else:
            yield from _tactics(position, after)
            yield from _quiet_purposes(position, move)
    else:
        yield _purpose_in_any_game(position.after(move))
    yield QUIET


def traits(position: State, move: Action) -> list[str]:
    """Return all that can be said of where a move is made, the most telling first."""
    if not (isinstance(position, Position) and isinstance(move, Move)) or move.pop:
        return []
    game, found = position.game, []
    # With X one mark ahead, the move restores a symmetry in which the sides are swapped.
    if _is_mirrored(position.after(move)):
        found.append("restore a symmetry")
    if game.stacks:
        under = game.below.get(move.cell)
        found.append(f"play on top of {position.mark(under)}" if under else "start a column")
    regions = [f"take {name}" for name, cells in regions_of(game).items() if move.cell in cells]
    return [*found, *regions]


def _tactics(position: Position, after: Position) -> Iterator[str]:
    if position.threats("X") - after.threats("X"):
        yield "block a line"
    threats = after.threats("O")
    if len(threats) > 1:
        yield "make a fork"
    # X must answer a threat, so only a fork on that very cell would still work.
    if _forks(position):
        forks_left = _forks(after) & threats if threats else _forks(after)
        if not forks_left:
            yield "prevent a fork"
    if threats:
        yield "threaten a line"


def _purposes_in_misere(position: Position, move: Move) -> Iterator[str]:
    if position.threats("O") and move.cell not in position.threats("O"):
        yield "keep off a line"
    if position.threats("X") and move.cell not in position.threats("X"):
        yield "use up a safe cell"


def _quiet_purposes(position: Position, move: Move) -> Iterator[str]:
    def is_under_a_threat(at: Move) -> bool:
        return bool(position.fact("X_lines_lacking_1_above", at))

    game = position.game
    if move.pop:
        yield "pop a disc"
        return
    after = position.after(move)
    if game.stacks and _gaps(after, "O") - _gaps(position, "O") - after.threats("O"):
        yield "set a trap above"
    drops = [other for other in position.moves() if not other.pop]
    if not is_under_a_threat(move) and any(map(is_under_a_threat, drops)):
        yield "avoid playing under a threat"
    if game.scoring == "most-lines" and position.fact("X_lines_lacking_2", move):
        yield "spoil a line"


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


@dataclass
class RuleProfile:
    """One rule's shares of all of O's decisions, and what its moves have in common."""

    decides: float = 0.0
    purposes: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """For the first purpose of each move. It is empty if the moves were too many to look at."""
    common: list[str] | None = None
    """The purposes and traits that all its moves have, if it makes any and they were asked for."""

    def note(self, share: float, labels: Sequence[str]) -> None:
        """Add a decision, with its first purpose and any further labels."""
        self.decides += share
        self.purposes[labels[0]] += share
        self.common = [label for label in labels if self.common is None or label in self.common]

    def scale(self, decisions: float) -> None:
        """Turn expected numbers of decisions into shares of all of them."""
        self.decides /= decisions or 1  # O may never get a turn.
        self.purposes = {label: count / decisions for label, count in self.purposes.items()}

    def ranked_purposes(self) -> list[str]:
        """Return the purposes, the commonest first."""
        # Rounded, so that the order of a sum does not choose between equals.
        return sorted(self.purposes, key=lambda label: -round(self.purposes[label], 12))

    def certain_deeds(self) -> list[str]:
        """Return what can be said of every one of its moves, the most telling first."""
        if self.common is None:
            return [IDLE]
        vague = {QUIET, FIRST_MOVE}
        deeds = [label for label in self.common if label not in vague]
        if not deeds and len(self.purposes) == 2 and not vague & self.purposes.keys():
            return [" or ".join(self.ranked_purposes())]
        return deeds


def profile_rules(player: AnyPlayer, seats: Sequence[Side], max_states: int) -> list[RuleProfile]:
    """Return each rule's profile from the player's decision graph, or raise `LimitReached`."""
    found, decisions = [RuleProfile() for _ in rule_names(player)], 0.0
    for node in (node for first in seats for node in decision_graph(player, first, max_states)):
        if node.position.turn == "O" and (node.following or not node.position.result()):
            decisions += node.chance
        for move, rules in node.deciders.items():
            labels = [*purposes(node.position, move), *traits(node.position, move)]
            for rule in rules:
                found[rule].note(node.chance / len(node.deciders), labels)
        for rule in node.blockers:
            found[rule].note(node.chance, [BLOCKING, QUIET])
    for profile in found:
        profile.scale(decisions)
    return found


def profile_in_layers(
    player: Player, seats: Sequence[Side], max_states: int, with_purposes: bool
) -> list[RuleProfile]:
    """Return each rule's profile from the kernel's walk, without what its moves have in common.

    Only the purposes are worked out in Python, so a large player goes without them.
    """
    found, decisions = [RuleProfile() for _ in player.rules], 0.0
    for first in seats:
        with activity("Following the rules"):
            for layer in LayerWalk(player, first, oracle=None).decisions(Budget(max_states)):
                decisions += layer.expected
                for profile, blocking in zip(found, layer.blocking.tolist(), strict=True):
                    if blocking:
                        profile.note(blocking, [BLOCKING])
                if not with_purposes:
                    for profile, requests in zip(found, layer.requests, strict=True):
                        profile.decides += float(layer.chance[requests].sum())
                    continue
                for tie, (noughts, crosses, number) in within_limits(
                    enumerate(layer.ties.tolist())
                ):
                    position = Position(player.board, "O", crosses, noughts, layer.plies)
                    purpose = next(purposes(position, Move.numbered("O", number)))
                    for rule in np.flatnonzero(layer.requests[:, tie]):
                        found[rule].note(layer.chance.item(tie), [purpose])
    for profile in found:
        if not with_purposes:
            profile.purposes.clear()
        profile.scale(decisions)
    return found
