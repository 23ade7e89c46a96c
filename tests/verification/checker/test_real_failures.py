"""A violation is reported only while a real run has it: equal events, and replays of claims."""

from dataclasses import replace

import pytest

from bp import Event, Program, ProgramError, first_in_order, start, sync, where
from bpfiles import LimitReached
from verification import check, replay_trace

ONE, TRUE = Event("n", 1), Event("n", True)
DOCK, STAIRS, CLIMB = Event("dock"), Event("stairs"), Event("climb")


class Urgent(Event):
    __slots__ = ()


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(function)
    return program


def asks(*requests, **more):
    def asker():
        for request in requests:
            yield sync(request=request, **more)

    return asker


def late_one():
    yield sync(request=DOCK, priority=1)
    yield sync(request=ONE)


def two_children():
    yield start(asks(TRUE), name="b")
    yield start(asks(ONE), name="a")


def blocks_true():
    yield sync(block=where(lambda event: event.data is True), wait_for=ONE)


@pytest.mark.parametrize(
    ("threads", "fails"),
    [
        ([asks([ONE, TRUE])], False),
        ([asks([TRUE, ONE])], True),
        ([asks(ONE), asks(TRUE)], False),
        ([asks(ONE), asks(TRUE, priority=1)], True),
        ([late_one, asks(TRUE)], False),
        ([two_children], False),
        ([asks([Event("n"), Urgent("n")])], False),
        ([asks(Event("n"), Urgent("n"))], True),
        ([asks(ONE, TRUE), blocks_true, blocks_true], True),
        ([asks([TRUE, ONE, DOCK]), blocks_true], False),
    ],
)
def test_runs_and_checks_deliver_the_same_one_of_equal_events(threads, fails):
    def picky():
        while True:
            event = yield sync(wait_for=[ONE, Event("n")])
            assert event.data is not True and type(event) is not Urgent

    def run_fails(**options):
        try:
            program.run(**options)
        except ProgramError:
            return True
        return False

    program = program_of(*threads, picky)
    assert {run_fails(seed=seed) for seed in range(10)} == {fails}
    assert run_fails(strategy=first_in_order) == fails
    assert check(program).verdict == ("violated" if fails else "holds")


def robot(can_climb):
    def moves():
        while True:
            if (yield sync(request=[DOCK, STAIRS])) == STAIRS:
                while (yield sync(request=[STAIRS, CLIMB][: 1 + can_climb], hot=True)) == STAIRS:
                    pass

    return program_of(moves)


@pytest.mark.parametrize("claim", ["always_possible", "sometimes"])
def test_a_replay_judges_a_goal_again(claim):
    broken, mended = robot(can_climb=False), robot(can_climb=True)
    for program in (broken, mended):
        getattr(program, claim)("home", DOCK if claim == "always_possible" else CLIMB)
    violation = check(broken, liveness=False).violation
    assert replay_trace(broken, violation).violation == violation
    replay = replay_trace(mended, violation)
    assert replay.violation is None and "no longer happens" in replay.note


def test_a_replay_that_cannot_judge_a_goal_gives_no_verdict():
    program = robot(can_climb=False)
    program.sometimes("up", CLIMB)
    with pytest.raises(LimitReached, match="limit of 1 state"):
        replay_trace(program, check(program, liveness=False).violation, max_states=1)


def test_a_replay_asks_a_goal_that_failed():
    broken, mended = robot(can_climb=True), robot(can_climb=True)
    broken.sometimes("far", where(lambda event: event.data > 3))
    mended.sometimes("far", where(lambda event: event.name > "d"))
    violation = check(broken).violation
    assert "TypeError" in replay_trace(broken, violation).violation.message
    assert replay_trace(mended, violation).violation is None


@pytest.mark.parametrize("fairness", [None, "weak", "strong"])
def test_a_replay_judges_fairness_again(fairness):
    violation = check(robot(can_climb=False), fairness=fairness).violation
    assert replay_trace(robot(can_climb=False), violation).violation == violation
    now = replay_trace(robot(can_climb=True), violation).violation
    if fairness:
        assert now is None
    else:  # It is the same loop, but the reason is the mended program's.
        assert replace(now, message=violation.message) == violation
        assert "requests climb, and never gets it" in now.message
