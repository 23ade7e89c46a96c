"""One budget of states, seconds and memory. Interruptions are in `test_watchdog`."""

import contextlib
import math

import numpy as np
import pytest

from bpfiles import InputError, LimitReached
from bpfiles.budget import (
    Budget,
    activities,
    activity,
    ask_to_go_on,
    out_of_time,
    reason_to_stop,
    seconds_left,
)


def test_states_are_spent_up_to_the_limit_and_shown_as_progress():
    with activity("walking"):
        Budget(3).spend(3)
        assert str(activities[-1]) == "walking: 3 states"
    with pytest.raises(LimitReached, match="limit of 3 states"):
        Budget(3).spend(4)


@pytest.mark.parametrize("key", ["states", "depth", "seconds", "megabytes"])
@pytest.mark.parametrize("value", [-1, math.nan, "5"])
def test_a_bad_limit_is_refused(key, value):
    with pytest.raises(InputError, match=r"max_\w+: expected"):
        Budget(**{key: value})


def test_memory_has_a_default_limit_and_a_given_one_stays_in_force():
    with Budget():
        assert reason_to_stop() is None
        assert "memory limit" in reason_to_stop(2**50)
    with (
        pytest.raises(LimitReached, match=r"^stopped at the memory limit of 1 MB"),
        Budget(megabytes=np.int64(1)),
        Budget(megabytes=2**30),
    ):
        ask_to_go_on()


def test_the_nearest_deadline_counts_and_a_budget_can_be_entered_again():
    outer = Budget(seconds=1000)
    with outer, Budget(seconds=10**6), outer:
        assert seconds_left() <= 1000
        assert str(out_of_time("a wait")) == "stopped at the limit of 1000 seconds, during a wait"
    assert seconds_left() == math.inf


def test_work_that_made_do_with_less_is_void_under_all_or_nothing():
    def make_do():
        with contextlib.suppress(LimitReached):
            ask_to_go_on(2**50)

    with Budget():
        make_do()
        with pytest.raises(LimitReached, match="memory"), Budget(all_or_nothing=True):
            make_do()
        with Budget(all_or_nothing=True), Budget(megabytes=2**20):
            make_do()  # The inner block's own limit is part of the work.
