"""Scoring a generation, on a second core if there is one. The scores are the same either way."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from threading import Event

from bpfiles.work import ask_to_go_on, note_progress
from gp.fitness import Judge, Score
from players import Player

_BATCH = 16
"""Enough that a helper seldom needs the lock, and few enough to share a generation evenly."""


def score_new(
    players: Iterable[Player], known: Iterable[bytes], judges: Sequence[Judge]
) -> tuple[list[bytes], dict[bytes, tuple[Player, Score]]]:
    """Return every player's packed form, and the first player and the score of each new one.

    The kernel releases the interpreter's lock, so the other judges work while the players are
    still being bred, and the first judge joins them afterwards.
    """
    waiting: SimpleQueue[dict[bytes, Player] | None] = SimpleQueue()
    scores: dict[bytes, tuple[Player, Score]] = {}

    given_up = Event()

    def work(judge: Judge) -> None:
        for batch in iter(waiting.get, None):
            if given_up.is_set():
                return
            ask_to_go_on()
            new = list(batch.values())
            scores.update(zip(batch, zip(new, judge.score(new), strict=True), strict=True))
            note_progress(len(scores), "candidates")

    forms, seen, batch = [], set(known), {}
    with ThreadPoolExecutor(len(judges)) as pool:
        helpers = [pool.submit(copy_context().run, work, judge) for judge in judges[1:]]
        try:
            for player in players:
                forms.append(packed := player.packed)
                if packed not in seen:
                    seen.add(packed)
                    batch[packed] = player
                if len(batch) == _BATCH:
                    ask_to_go_on()
                    waiting.put(batch)
                    batch = {}
                    if helpers:
                        # Without this, a helper waits 5 ms for the lock before it can begin.
                        time.sleep(0)
            waiting.put(batch)
            for _ in judges:
                waiting.put(None)
            work(judges[0])
        except BaseException:
            # Or the pool would wait for the helpers to score the rest of the generation.
            given_up.set()
            for _ in helpers:
                waiting.put(None)
            raise
    for helper in helpers:
        helper.result()
    return forms, scores
