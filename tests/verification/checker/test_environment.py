"""Events that need never happen, and `leads_to`, on known cases."""

import subprocess
import sys

import pytest

from bp import Event, Program, named, sync, where
from verification import check, load_trace, replay_trace, save_trace

CALL, OPEN, CLOSE, TICK = map(Event, ["call", "open", "close", "tick"])


def program_of(*threads):
    program = Program()
    for thread in threads:
        program.add(thread)
    return program


def caller():
    while True:
        yield sync(request=CALL)
        yield sync(wait_for=OPEN)


def door():
    while True:
        yield sync(wait_for=CALL)
        yield sync(request=OPEN)


def repeats(*events):
    def thread():
        while True:
            yield sync(request=events)

    return thread


def says(*events):
    def thread():
        for event in events:
            yield sync(request=event)

    return thread


def lift(loses_calls, *, hot=False):
    """Two passengers, and a door that may miss a call that comes while it closes."""

    def passenger(floor):
        while True:
            yield sync(request=Event("call", floor))
            yield sync(wait_for=OPEN, hot=hot)

    def control():
        while True:
            yield sync(wait_for=named("call"))
            yield sync(request=OPEN)
            yield sync(request=CLOSE, block=() if loses_calls else named("call"))

    program = program_of(control)
    program.add(passenger, 0)
    program.add(passenger, 1)
    return program


def served(program):
    program.environment(named("call"))
    program.leads_to("served", named("call"), OPEN)
    return program


def test_a_lost_wake_up_shows_once_the_world_may_rest():
    def impatient():
        while True:
            yield sync(request=CALL)
            yield sync(request=CALL, wait_for=OPEN, hot=True)

    def sleepy():
        while True:
            yield sync(wait_for=CALL)
            yield sync(wait_for=CALL)
            yield sync(request=OPEN, block=CALL)

    program = program_of(impatient, sleepy)
    assert check(program).stopping == "No run stops."
    program.environment("call")
    violation = check(program).violation
    assert (violation.kind, violation.source) == ("hot-termination", "impatient")
    assert (violation.trace, violation.trace.outcome) == ([CALL], "stopped")
    assert replay_trace(program, violation).violation == violation
    assert check(program, liveness=False).still_waiting == ("impatient", "sleepy")


def test_a_rest_is_no_deadlock_and_no_hang_but_a_stop():
    def stuck():
        yield sync(request=TICK, block=TICK)

    program = served(program_of(caller, door, stuck))
    result = check(program)
    assert (result.verdict, result.can_stop, result.warnings) == ("holds", True, ())
    assert result.still_waiting == ("caller", "door", "stuck")


def test_a_world_that_is_blocked_for_ever_is_still_a_deadlock():
    def forbids():
        yield sync(block=CALL)

    assert check(served(program_of(caller, forbids))).violation.kind == "deadlock"


def test_a_hot_rest_goes_before_a_later_stop():
    program = lift(True, hot=True)
    assert len(check(program, deadlocks=False).violation.trace) == 5
    program.environment("call")
    assert len(check(program, deadlocks=False).violation.trace) == 4


def test_an_open_trigger_names_what_never_happens_and_replays_until_it_is_mended(tmp_path):
    program, file = served(lift(True)), tmp_path / "lost.json"
    violation = check(program, deadlocks=False).violation
    assert (violation.kind, violation.source, violation.cycle_start) == ("leads-to", "served", None)
    assert violation.message == (
        "in 'served', call(0) at step 3 is never followed by open: the program may stop, "
        "since only the environment's events can be selected\n  there, open is not requested"
    )
    save_trace(violation, file)
    assert load_trace(file).violation == replay_trace(program, file).violation == violation
    assert "no longer makes the claim" in replay_trace(lift(True), file).note
    forced = lift(True)
    forced.leads_to("served", named("call"), OPEN)
    assert replay_trace(forced, file).violation is None
    assert check(served(lift(False)))


@pytest.mark.parametrize("fairness", ["weak", "strong"])
def test_fairness_owes_the_environment_nothing(tmp_path, fairness):
    def waits():
        yield sync(wait_for=CALL, hot=True)

    program = program_of(repeats(TICK), repeats(CALL), waits)
    program.leads_to("called", TICK, CALL)
    assert check(program, fairness=fairness)
    program.environment(CALL)
    found = check(program, fairness=fairness, all_violations=True).violations
    assert [(one.kind, one.trace, one.cycle_start) for one in found] == [
        ("hot-cycle", [TICK], 0),
        ("leads-to", [TICK], 0),
    ]
    for violation in found:
        assert f"even under {fairness} fairness\n" in violation.message
        save_trace(violation, tmp_path / "loop.json")
        assert replay_trace(program, tmp_path / "loop.json").violation == violation


def test_the_programs_own_events_are_still_owed():
    program = served(program_of(repeats(CALL), door))
    assert check(program).violation.cycle_start == 1
    assert check(program, fairness="weak")


def test_an_environment_that_outranks_the_program_may_keep_it_waiting():
    def urgent():
        yield sync(request=CALL, priority=1)

    program = program_of(urgent, says(TICK))
    program.environment(CALL)
    assert "the environment's call outranks tick" in check(program).warnings[0]
    program.leads_to("ticks", lambda context: True, TICK)
    assert check(program).violation.trace == []


@pytest.mark.parametrize(
    ("events", "trigger", "goal", "holds"),
    [
        ([CALL], CALL, CALL, True),
        ([CALL, CALL, OPEN], CALL, OPEN, True),
        ([CALL, OPEN, CALL], CALL, OPEN, False),
        ([CALL], CALL, lambda context: context["queue"].length == 1, True),
        ([CALL], CALL, lambda context: context["queue"].length == 0, False),
        ([CALL, CALL, OPEN], lambda context: context["queue"].length, OPEN, False),
        ([CALL, CALL, OPEN, OPEN], lambda context: context["queue"].length, OPEN, True),
    ],
)
@pytest.mark.usefixtures("quick_audit")
def test_an_event_comes_before_the_state_that_it_leads_to(events, trigger, goal, holds):
    def count(context, event):
        context.update("queue", length=context["queue"].length + (1 if event == CALL else -1))

    program = program_of(says(*events))
    program.entity("queue", length=0)
    program.effect([CALL, OPEN], count)
    program.leads_to("claim", trigger, goal)
    assert check(program).verdict == ("holds" if holds else "violated")


def test_a_declared_end_or_an_allowed_deadlock_does_not_close_a_trigger():
    def stuck():
        yield sync(request=CALL)
        yield sync(request=OPEN, block=OPEN)

    ended, blocked = program_of(caller, door), program_of(stuck)
    ended.end_on(CALL)
    for program, outcome in [(ended, "ended"), (blocked, "deadlock")]:
        violation = check(served(program), deadlocks=False).violation
        assert (violation.kind, violation.trace.outcome) == ("leads-to", outcome)
        assert replay_trace(program, violation).violation == violation


def test_a_claim_that_is_idle_or_left_out_is_warned_of():
    program = program_of(says(CALL))
    program.leads_to("never", TICK, OPEN)
    program.leads_to("at once", CALL, CALL)
    never, at_once = check(program).warnings
    assert "its trigger never happens" in never and "meets the goal at once" in at_once
    result = check(served(program), liveness=False)
    assert result and "'served' is not checked, as liveness is left out" in result.warnings


def test_half_a_search_can_refute_a_claim_but_never_prove_it():
    def counts():
        count = 0
        while True:
            yield sync(request=CALL)
            count += 1
            yield sync(request=OPEN if count != 3 else CLOSE)

    program = served(program_of(counts))
    assert check(program, max_states=6).verdict == "incomplete"
    assert check(program, max_depth=5).verdict == "incomplete"
    for limit in ({"max_states": 20}, {"max_depth": 6}):
        assert check(program, **limit).violation.trace == [CALL, OPEN] * 2 + [CALL, CLOSE]


def test_a_trace_may_be_deeper_than_any_state():
    program = program_of(repeats(CALL))
    program.environment(CALL)
    program.leads_to("served", CALL, OPEN)
    assert check(program, max_depth=0).verdict == "incomplete"
    assert check(program, max_depth=1).violation.trace == [CALL]


@pytest.mark.parametrize(
    "declare",
    [
        lambda program: program.environment(where(lambda event: 1 / (event != OPEN) < 0)),
        lambda program: program.leads_to("claim", where(lambda event: 1 / (event != OPEN)), TICK),
        lambda program: program.leads_to("claim", CALL, lambda context: 1 / context["door"].shut),
    ],
)
def test_a_predicate_that_fails_is_a_violation(declare):
    program = program_of(says(CALL, OPEN))
    program.entity("door", shut=1)
    program.effect(OPEN, lambda context, _: context.update("door", shut=0))
    declare(program)
    violation = check(program).violation
    assert (violation.kind, violation.trace) == ("exception", [CALL, OPEN])
    assert "ZeroDivisionError" in replay_trace(program, violation).violation.message


@pytest.mark.parametrize("role", ["environment", "trigger", "goal"])
@pytest.mark.usefixtures("short_hunt")
def test_a_predicate_that_remembers_gets_no_verdict(role):
    asked = []
    remembers = where(lambda event: asked.append(event) or len(asked) > 9)
    program = program_of(caller, door)
    program.environment(remembers if role == "environment" else CALL)
    trigger = remembers if role == "trigger" else CALL
    program.leads_to("served", trigger, remembers | OPEN if role == "goal" else OPEN)
    assert check(program).verdict == "incomplete"


def test_include_carries_both_and_numbers_a_repeated_name():
    whole = served(program_of(says(CALL, TICK, OPEN)))
    part = Program()
    part.environment(TICK)
    part.leads_to("served", OPEN, CLOSE)
    whole.include(part)
    found = check(whole, all_violations=True).violations
    assert [(one.source, len(one.trace)) for one in found] == [("served", 1), ("served #2", 3)]


def test_mistakes_show_the_right_call():
    with pytest.raises(TypeError, match=r"the environment is .* write: where\(predicate\)"):
        Program().environment(lambda event: True)
    with pytest.raises(TypeError, match=r'write: leads_to\("served"'):
        Program().leads_to(CALL, OPEN, "served")
    with pytest.raises(TypeError, match="the goal is None, not an event"):
        Program().leads_to("served", CALL, None)


def test_a_check_without_such_questions_does_not_import_numpy():
    code = """
import sys
from bp import Event, Program, sync
from verification import check
def hangs():
    yield sync(request=Event("ping"))
    yield sync(wait_for=Event("pong"))
program = Program()
program.add(hangs)
print(check(program).violation.kind, "numpy" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "hang False\n"
