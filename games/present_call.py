"""What bpevo has found out about a user's games since the user last called it.

A game can change between two calls, as in a notebook, so each call asks it again. One call may
load the same game many times, and asks it only once.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from traceback import walk_stack
from typing import Any, TypeVar

from games.contents import OUR_PACKAGES

_Game = TypeVar("_Game")


def once_in_this_call(source: Any, load: Callable[[], _Game]) -> _Game:
    """Return `load()`, or what it gave earlier in this call for the same path or object."""
    loaded = _notes()
    key: Hashable = source if isinstance(source, str) else id(source)
    if key not in loaded:
        game = load()
        # Each entry holds its source, so that no other object can get that id.
        loaded[key], loaded[id(game)] = (source, game), (game, game)
    found: _Game = loaded[key][1]
    return found


def _notes() -> dict[Hashable, Any]:
    """Return a dictionary that lives among the variables of bpevo's outermost frame.

    So it ends with the call, is the thread's own, and no public function has to set it up.
    """
    ours = [
        frame
        for frame, _ in walk_stack(sys._getframe(1))
        if str(frame.f_globals.get("__name__")).partition(".")[0] in OUR_PACKAGES
        and frame.f_code.co_name != "<module>"
    ]
    notes: dict[Hashable, Any] = ours[-1].f_locals.setdefault("<loaded games>", {})
    return notes
