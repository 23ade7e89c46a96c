"""Whether a second thread pays. With quick scores, or on a busy machine, it slows a search down."""

from __future__ import annotations

from statistics import median

_ROUND = 500
_TRIAL = 60
"""In the last generations of each round, the two ways take turns."""
_FIRST_ROUND = 150


class Pacing:
    """Times generations both ways now and then, and keeps to the faster in between."""

    def __init__(self) -> None:
        self._left, self._is_sharing_faster = _FIRST_ROUND, True
        self._seconds: dict[bool, list[float]] = {False: [], True: []}

    @property
    def shares(self) -> bool:
        """Whether the next generation is to be shared among threads."""
        return self._left % 2 == 0 if self._left <= _TRIAL else self._is_sharing_faster

    def note(self, seconds: float) -> None:
        """Take note of how long that generation took."""
        if self._left <= _TRIAL:
            self._seconds[self.shares].append(seconds)
        self._left -= 1
        if not self._left:
            self._is_sharing_faster = median(self._seconds[True]) < median(self._seconds[False])
            self._left, self._seconds = _ROUND, {False: [], True: []}
