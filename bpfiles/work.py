"""Old spellings of `bpfiles.budget`, until their last callers have moved."""
# ruff: noqa

from bpfiles.budget import (  # noqa: F401
    Activity,
    Budget,
    LimitReached,
    _Clock,
    activities,
    observers,
)


def limited(seconds=None, megabytes=None, too_slow=None):
    return Budget(None, seconds, megabytes, too_slow=too_slow)


def guarded(reason_to_stop):
    return Budget(stop_if=lambda: reason_to_stop(0))


def whole_or_not_at_all():
    return Budget(all_or_nothing=True)
