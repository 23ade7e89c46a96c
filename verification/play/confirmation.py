"""The verdict on a champion, on which two engines have to agree.

No verdict comes from the search. The quickest engine walks the champion, and so does the runtime
engine, on its real b-threads. If the champion is too large for that, the runtime plays seeded
games, in which the quick engine has to offer the same moves at every turn.
"""

from __future__ import annotations

import dataclasses

from bpfiles.budget import Budget, activity
from bpfiles.errors import counted
from games.arena import Side
from players.player import Player
from verification.kernel.layers import BoardStepper
from verification.play.decisions import verify_noting_decisions
from verification.play.engines import RUNTIME, fits_the_kernel, moves_for, verify_seat
from verification.play.figures import FINISHED, Verification
from verification.play.sampling import any_move, live_player, sampled_games

_RULES_IN_A_STATE = 2
"""The runtime's budget counts a state as several if more rules have to be asked about each move."""
_MOST_REPLAYS, _FEWEST_REPLAYS = 200, 20
_REPLAYED_RULES = 8000
"""Games times rules. A longer player gets fewer games, since each of its moves takes longer."""


def confirm(player: Player, first: Side, max_states: int) -> Verification:
    """Return a player's figures, with how each of the `engines` ended.

    `max_states` is the runtime engine's budget; with 0 it is not run. Engines that disagree are a
    fault in bpevo, and raise `RuntimeError`.

    >>> from players import load_player
    >>> confirm(load_player("random", "mnk:columns=2,rows=2,connect=2"), "O", 1000).engines
    {'kernel': 'finished', 'runtime': 'finished'}
    """
    quick = verify_seat(player, first)
    engines = {quick.engine: quick.reason or FINISHED}
    if quick.engine == RUNTIME:  # No other engine takes it, as can happen once a file is edited.
        return dataclasses.replace(quick, engines=engines)
    if player.reads_a_board:
        max_states = max_states * _RULES_IN_A_STATE // max(len(player.rules), _RULES_IN_A_STATE)

    if quick.fits(max_states):
        runtime = verify_noting_decisions(player, first, max_states)
        if key := runtime.disagreement(quick):
            values = getattr(runtime, key), getattr(quick, key)
            raise RuntimeError(f"the engines disagree on {key} {values}")
        if not runtime.reason:
            return dataclasses.replace(runtime, engines=engines | {RUNTIME: FINISHED})
        if runtime.reason != Budget(max_states).too_large:  # Time or memory has run out.
            return dataclasses.replace(quick, engines=engines | {RUNTIME: runtime.reason})

    done = "not run"
    if max_states:
        done = f"only replayed {_replay_sample(player, first):,} sampled games, which agree"
    engines[RUNTIME] = f"{done}, since its budget is {counted(max_states, 'state')}"
    return dataclasses.replace(quick, engines=engines)


def _replay_sample(player: Player, first: Side) -> int:
    """Hold the quick engine's moves in seeded games against the runtime's; return how many."""
    count = _REPLAYED_RULES // max(len(player.rules), 1)
    count = min(max(count, _FEWEST_REPLAYS), _MOST_REPLAYS)
    with activity("Replaying sampled games"), live_player(player, first) as (ties, _):
        games = list(sampled_games(player.game.start(first), ties, any_move, count, seed=1))
    lines = [[move.number for move in game.line] for game in games]
    for game, quick in zip(games, _quick_options(player, first, lines), strict=True):
        played = [[move.number for move in options] for options in game.options]
        for turn in range(max(len(played), len(quick))):
            if played[turn : turn + 1] != quick[turn : turn + 1]:
                line = " ".join(map(str, game.line[:turn])) or "the start"
                raise RuntimeError(f"the engines disagree after {line}")
    return count


def _quick_options(player: Player, first: Side, lines: list[list[int]]) -> list[list[list[int]]]:
    """Return for each line the moves that the quick engine offers at each turn of it."""
    if fits_the_kernel(player):
        return BoardStepper(player, first).options_along(lines)
    found: list[list[list[int]]] = []
    with moves_for(player, first) as move_graph:
        for line in lines:
            node, turns = move_graph.start, []
            for move in [*line, None]:
                if move_graph.result(node):
                    break
                options = move_graph.options(node)
                turns.append(list(options))
                if move is None or move not in options:
                    break
                node = options[move]
            found.append(turns)
    return found
