"""Earlier names, until their last callers have changed."""

from typing import Any

from verification.play.confirmation import _replay_sample as replay_sample
from verification.play.engines import PolicyMoves as Policy
from verification.play.engines import verify_seat
from verification.play.move_graphs import is_decision_list as is_rule_list

__all__ = ["Policy", "is_rule_list", "replay_sample", "walk_rule_list"]


def walk_rule_list(player: Any, first: Any, max_states: Any = None) -> Any:
    """See `verify_seat`."""
    return verify_seat(player, first, max_states=max_states)
