"""The verdict on a champion, on which two engines have to agree."""

from __future__ import annotations

import dataclasses

from bpfiles import counted
from games import Side
from players import Player
from verification.play.decisions import verify_noting_decisions
from verification.play.engines import verify_seat
from verification.play.figures import FINISHED, Verification
from verification.play.sampling import replay_sample

_RULES_IN_A_STATE = 2
"""The runtime's budget counts a state as several if more rules have to be asked about each move."""


def confirm(player: Player, first: Side, max_states: int) -> Verification:
    """Return the runtime engine's figures, which must be the quick one's, or else the latter."""
    quick = verify_seat(player, first)
    engines = {quick.engine: quick.reason or FINISHED}
    if player.reads_a_board:
        max_states = max_states * _RULES_IN_A_STATE // max(len(player.rules), _RULES_IN_A_STATE)
    if not quick.fits(max_states):
        done = "not run"
        if max_states and player.is_compilable:
            done = f"only replayed {replay_sample(player, first):,} sampled games, which agree"
        engines["runtime"] = f"{done}, since its budget is {counted(max_states, 'state')}"
        return dataclasses.replace(quick, engines=engines)
    runtime = verify_noting_decisions(player, first, max_states)
    if key := runtime.disagreement(quick):
        values = getattr(runtime, key), getattr(quick, key)
        raise RuntimeError(f"the engines disagree on {key} {values}")
    engines["runtime"] = runtime.reason or FINISHED
    return dataclasses.replace(quick if runtime.reason else runtime, engines=engines)
