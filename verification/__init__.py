"""The model checker for any program, and the exact analysis of a player."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from verification.checker.check import DEFAULT_MAX_STATES, CheckResult, check
from verification.checker.violations import Violation

if TYPE_CHECKING:
    from verification.excerpts import Excerpt, check_with_excerpt, closed_loop_excerpt
    from verification.explain.explanation import (
        ExplainedRule,
        Explanation,
        explain_player,
        explain_verified,
        is_walked_unsolved,
    )
    from verification.explain.lines import Mistake, Turn, examine_mistake, retrace
    from verification.explain.naming import with_telling_names
    from verification.loading import load_program, made_by
    from verification.plants import (
        BestController,
        ControllerVerdict,
        Decisions,
        Plant,
        PlantGraph,
        RuleUse,
        load_plant,
        verify_controller,
    )
    from verification.play.agent import Agent
    from verification.play.confirmation import confirm
    from verification.play.decisions import DecisionNode, decision_graph
    from verification.play.duels import Difference, Duel, compare_by_sampling, compare_exactly
    from verification.play.engines import (
        MAX_PLAYER_STATES,
        PolicyMoves,
        count_faultless,
        fits_the_kernel,
        stays_within,
        unverified,
        verify_seat,
    )
    from verification.play.figures import (
        FINISHED,
        BothSeats,
        FaultlessPaths,
        Verification,
        each_seat,
        interval,
        percent,
    )
    from verification.play.move_graphs import is_decision_list
    from verification.play.oracles import search_oracle
    from verification.play.sampling import live_player
    from verification.traces import (
        Replay,
        Runs,
        SavedTrace,
        Unbounded,
        load_trace,
        replay_trace,
        runs_of,
        save_trace,
        trace_json,
    )

__all__ = [
    "DEFAULT_MAX_STATES",
    "FINISHED",
    "MAX_PLAYER_STATES",
    "Agent",
    "BestController",
    "BothSeats",
    "CheckResult",
    "ControllerVerdict",
    "DecisionNode",
    "Decisions",
    "Difference",
    "Duel",
    "Excerpt",
    "ExplainedRule",
    "Explanation",
    "FaultlessPaths",
    "Mistake",
    "Plant",
    "PlantGraph",
    "PolicyMoves",
    "Replay",
    "RuleUse",
    "Runs",
    "SavedTrace",
    "Turn",
    "Unbounded",
    "Verification",
    "Violation",
    "check",
    "check_with_excerpt",
    "closed_loop_excerpt",
    "compare_by_sampling",
    "compare_exactly",
    "confirm",
    "count_faultless",
    "decision_graph",
    "each_seat",
    "examine_mistake",
    "explain_player",
    "explain_verified",
    "fits_the_kernel",
    "interval",
    "is_decision_list",
    "is_walked_unsolved",
    "live_player",
    "load_plant",
    "load_program",
    "load_trace",
    "made_by",
    "percent",
    "replay_trace",
    "retrace",
    "runs_of",
    "save_trace",
    "search_oracle",
    "stays_within",
    "trace_json",
    "unverified",
    "verify_controller",
    "verify_seat",
    "with_telling_names",
]

_LOADED_LATER = (
    "loading",  # These first, so that asking for their names loads no games.
    "traces",
    "excerpts",
    "plants",
    "play.figures",
    "play.oracles",
    "play.move_graphs",
    "play.agent",
    "play.engines",
    "play.decisions",
    "play.sampling",
    "play.confirmation",
    "play.duels",
    "explain.lines",
    "explain.naming",
    "explain.explanation",
)


def __getattr__(name: str) -> Any:
    # On first use, since the checker alone needs neither games nor Numba.
    for part in _LOADED_LATER if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"verification.{part}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'verification' has no attribute {name!r}")
