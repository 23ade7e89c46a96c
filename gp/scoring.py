"""Scoring a generation, on a second core if there is one. The scores are the same either way."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from threading import Event
from typing import Any

from bpfiles import ask_to_go_on, note_progress
from gp.problem import Scorer
from gp.score import Score

_BATCH = 16
"""Enough that a helper seldom needs the lock, and few enough to share a generation evenly."""


def score_new(
    genomes: Iterable[tuple[Hashable, Any]],
    known: Iterable[Hashable],
    scorers: Sequence[Scorer],
    count: int,
) -> tuple[list[Hashable], dict[Hashable, tuple[Any, Score]]]:
    """Given `count` keyed genomes, return every key, and each new one's genome and score.

    Compiled scorers release the interpreter's lock, so the others work while the genomes are
    still being bred, and the first joins them afterwards.
    """
    if len(scorers) == 1 and count <= _BATCH:
        return _score_at_once(list(genomes), set(known), scorers[0])
    waiting: SimpleQueue[dict[Hashable, Any] | None] = SimpleQueue()
    scores: dict[Hashable, tuple[Any, Score]] = {}

    given_up = Event()

    def work(scorer: Scorer) -> None:
        for batch in iter(waiting.get, None):
            if given_up.is_set():
                return
            ask_to_go_on()
            new = list(batch.values())
            scores.update(zip(batch, zip(new, scorer(new), strict=True), strict=True))
            note_progress(len(scores), "candidates")

    keys, seen, batch = [], set(known), {}
    most = 1 if len(scorers) > 1 and count < 3 * _BATCH else _BATCH
    with ThreadPoolExecutor(len(scorers)) as pool:
        helpers = [pool.submit(copy_context().run, work, scorer) for scorer in scorers[1:]]
        try:
            for key, genome in genomes:
                keys.append(key)
                if key not in seen:
                    seen.add(key)
                    batch[key] = genome
                if len(batch) == most:
                    ask_to_go_on()
                    waiting.put(batch)
                    batch = {}
                    if helpers:
                        # Without this, a helper waits 5 ms for the lock before it can begin.
                        time.sleep(0)
            waiting.put(batch)
            for _ in scorers:
                waiting.put(None)
            work(scorers[0])
        except BaseException:
            # Or the pool would wait for the helpers to score the rest of the generation.
            given_up.set()
            for _ in helpers:
                waiting.put(None)
            raise
    for helper in helpers:
        helper.result()
    return keys, scores


def _score_at_once(
    genomes: list[tuple[Hashable, Any]], known: set[Hashable], scorer: Scorer
) -> tuple[list[Hashable], dict[Hashable, tuple[Any, Score]]]:
    batch: dict[Hashable, Any] = {}
    for key, genome in genomes:
        if key not in known:
            batch.setdefault(key, genome)
    ask_to_go_on()
    new = list(batch.values())
    scores = dict(zip(batch, zip(new, scorer(new), strict=True), strict=True))
    return [key for key, _ in genomes], scores
