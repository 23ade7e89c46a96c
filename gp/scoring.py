"""Scoring a generation, on a second core if there is one. The scores are the same either way."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import takewhile
from queue import SimpleQueue
from typing import Any

from bpfiles import ask_to_go_on, note_progress
from gp.pacing import Pacing
from gp.problem import Scorer
from gp.score import Score

_BATCH = 16
"""Enough that a helper seldom needs the lock, and few enough to share a generation evenly."""

_Scored = dict[Hashable, tuple[Any, Score]]


class Scoring:
    """The scorers of one search, with a thread for each but the first. The threads end with it."""

    def __init__(self, scorers: Sequence[Scorer], population: int) -> None:
        self._scorers, self._pool = scorers, ThreadPoolExecutor(max(len(scorers) - 1, 1))
        self._is_few = population < 3 * _BATCH
        self._pacing = Pacing()

    def score_new(
        self, genomes: Iterable[tuple[Hashable, Any]], known: Iterable[Hashable]
    ) -> tuple[list[Hashable], _Scored]:
        """Given keyed genomes, return every key, and each new one's genome and score."""
        keys: list[Hashable] = []
        scores: _Scored = {}
        is_shared = len(self._scorers) > 1 and self._pacing.shares
        batches = _batches(genomes, set(known), 1 if is_shared and self._is_few else _BATCH, keys)
        began = time.perf_counter()
        if is_shared:
            self._share(batches, scores)
        else:
            _score(self._scorers[0], batches, scores)
        self._pacing.note(time.perf_counter() - began)
        return keys, scores

    def _share(self, batches: Iterable[dict[Hashable, Any]], scores: _Scored) -> None:
        """Compiled scorers release the interpreter's lock, so helpers work during the breeding."""
        waiting: SimpleQueue[Any] = SimpleQueue()
        is_wanted = True

        def work(scorer: Scorer) -> None:
            _score(scorer, takewhile(lambda _: is_wanted, iter(waiting.get, None)), scores)

        helpers = []
        try:
            for scorer in self._scorers[1:]:
                helpers.append(self._pool.submit(copy_context().run, work, scorer))
            for batch in batches:
                ask_to_go_on()
                waiting.put(batch)
                if not self._is_few:
                    # Without this, a helper waits 5 ms for the lock before it can begin.
                    time.sleep(0)
            for _ in self._scorers:
                waiting.put(None)
            work(self._scorers[0])
        except BaseException:
            is_wanted = False
            for _ in self._scorers:
                waiting.put(None)
            wait([helper for helper in helpers if not helper.cancel()])
            raise
        for helper in helpers:
            if not helper.cancel():  # On a busy machine, it may not even have begun.
                helper.result()


def _batches(
    genomes: Iterable[tuple[Hashable, Any]], seen: set[Hashable], most: int, keys: list[Hashable]
) -> Iterator[dict[Hashable, Any]]:
    """Yield the genomes that are new, by their keys, and list every key in `keys`."""
    batch = {}
    for key, genome in genomes:
        keys.append(key)
        if key not in seen:
            seen.add(key)
            batch[key] = genome
            if len(batch) == most:
                yield batch
                batch = {}
    if batch:
        yield batch


def _score(scorer: Scorer, batches: Iterable[dict[Hashable, Any]], scores: _Scored) -> None:
    for batch in batches:
        ask_to_go_on()
        new = list(batch.values())
        scores.update(zip(batch, zip(new, scorer(new), strict=True), strict=True))
        note_progress(len(scores), "candidates")
