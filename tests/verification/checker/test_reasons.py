"""What a `holds` leaves out or assumes, and why an event never happens on a loop."""

import pytest
from IPython.lib.pretty import pretty

from bp import Event, Program, named, sync, where
from verification import check, load_trace, replay_trace, save_trace
from verification.loading import load_program

SERVE, TICK, TOCK = map(Event, ["serve", "tick", "tock"])
NEVER = "and never gets it on the loop: it is"


def program_of(**bids):
    """Return a program in which each b-thread makes its bids in turn, for ever."""

    def repeat(*own):
        while True:
            for bid in own:
                yield sync(**bid)

    program = Program()
    for name, own in bids.items():
        program.add(repeat, *own, name=name)
    return program


def once(bid):
    yield sync(**bid)


def reasons(program, tmp_path, **options):
    """Return the further lines of the violation's message, which a replay has to give too."""
    violation = check(program, **options).violation
    save_trace(violation, tmp_path / "trace.json")
    replayed = replay_trace(program, load_trace(tmp_path / "trace.json")).violation
    assert replayed.message == violation.message
    return [line.strip() for line in violation.message.splitlines()[1:]]


@pytest.mark.parametrize("engine", ["explicit", "symbolic"])
def test_holds_says_which_checks_were_switched_off(engine):
    program = program_of(stuck=[{"request": TICK}, {"request": TOCK, "block": TOCK, "hot": True}])
    result = check(program, engine=engine, deadlocks=False, liveness=False)
    assert (result.verdict, result.engine) == ("holds", engine)
    assert result.to_json()["switched_off"] == ["deadlocks", "liveness"]
    assert str(result).splitlines()[1:3] == [
        "Not checked: deadlocks and hangs.",
        "Not checked: hot b-threads and leads_to.",
    ]
    assert pretty(result) == str(result)


def test_holds_says_which_fairness_it_assumes_and_a_depth_weakens_nothing():
    program = program_of(clock=[{"request": TICK}])
    assert check(program, max_depth=5).provisos == []
    program.add(once, {"request": SERVE, "hot": True})
    result = check(program, fairness="weak")
    assert (result.to_json()["assumed"], result.switched_off) == (["weak fairness"], ())
    assert "\nAssumed: weak fairness, so an event that stays selectable" in str(result)
    for engine in ("explicit", "symbolic"):
        assert check(program, engine=engine, liveness=False, max_depth=0).verdict == "incomplete"


@pytest.mark.parametrize("engine", ["explicit", "symbolic"])
def test_holds_says_that_a_model_may_stop_where_it_is_marked(tmp_path, engine):
    text = (
        "plant a: controllable go; location s: initial; edge go goto t; location t: marked; end\n"
    )
    (tmp_path / "a.cif").write_text(text)
    program = load_program(tmp_path / "a.cif")
    assert check(program, engine=engine).assumed == ("marked ends",)
    unchecked = check(program, engine=engine, deadlocks=False)
    assert unchecked.provisos == [("not checked", "deadlocks and hangs")]


@pytest.mark.parametrize(
    ("bid", "clock", "reason"),
    [
        ({"request": SERVE}, [{}], f"requests serve, {NEVER} possible but not chosen"),
        ({"request": SERVE}, [{"block": SERVE}], f"requests serve, {NEVER} blocked by clock"),
        ({"request": SERVE}, [{"priority": 1}], f"requests serve, {NEVER} outranked by tick"),
        (
            {"request": SERVE},
            [{"block": SERVE}, {}],
            f"requests serve, {NEVER} either blocked by clock, or possible but not chosen",
        ),
        ({"wait_for": named("serve")}, [{}], f"waits for serve, {NEVER} not requested"),
        ({"interrupt": SERVE}, [{}], f"would end at serve, {NEVER} not requested"),
        ({}, [{}], "requests nothing, and waits for nothing"),
    ],
)
def test_a_hot_cycle_says_what_never_happens_and_why(tmp_path, bid, clock, reason):
    program = program_of(clock=[{"request": TICK, **more} for more in clock])
    program.add(once, {"hot": True, **bid}, name="guest")
    assert reasons(program, tmp_path) == [f"guest {reason}"]


def test_a_hot_cycle_does_not_say_never_of_what_happens(tmp_path):
    program = program_of(guest=[{"request": TICK, "wait_for": SERVE, "hot": True}])
    assert reasons(program, tmp_path) == [
        f"guest waits for serve, {NEVER} not requested",
        "guest moves on at tick, but stays hot",
    ]
    turns = program_of(
        a=[{"request": TICK, "hot": True}, {"wait_for": TOCK}],
        b=[{"wait_for": TICK}, {"request": TOCK, "hot": True}],
    )
    assert reasons(turns, tmp_path, hot_program=True) == ["a and b take turns at being hot"]


def test_a_predicate_that_fails_on_an_event_that_is_never_selected_is_no_error(tmp_path):
    program = program_of(clock=[{"request": [Event("tick", 1), SERVE], "block": SERVE}])
    program.add(once, {"wait_for": where(lambda event: event.data > 1), "hot": True}, name="guest")
    assert reasons(program, tmp_path) == [
        f"guest waits for any event for which a condition holds, {NEVER} not requested"
    ]


def test_a_predicate_is_asked_before_the_step_changes_what_it_reads(tmp_path):
    def guest():
        turn = 0
        while True:
            yield sync(wait_for=where(lambda event: event.data == turn), hot=True)  # noqa: B023
            turn = 1 - turn

    program = program_of(clock=[{"request": Event("tick", 0)}, {"request": Event("tick", 1)}])
    program.add(guest)
    assert reasons(program, tmp_path) == ["guest moves on at tick(0) or tick(1), but stays hot"]


def test_an_event_that_comes_while_nobody_waits_for_it_is_not_said_never_to_come(tmp_path):
    program = program_of(
        clock=[{"request": TICK}, {"request": SERVE}, {"request": TICK}],
        guest=[{"wait_for": [TICK, SERVE], "hot": True}, {"wait_for": TICK, "hot": True}],
    )
    assert reasons(program, tmp_path) == [
        "guest waits for serve at times, and never gets it then: it is not requested",
        "guest moves on at tick, but stays hot",
    ]


@pytest.mark.parametrize(
    ("bid", "declaration", "reason"),
    [
        ({"wait_for": SERVE}, None, "waits for serve, but it is not requested"),
        ({"request": SERVE}, None, "requests serve, but it is blocked by clock"),
        ({"request": SERVE}, "end_on", "requests serve, but the program has declared its end"),
        ({"wait_for": SERVE}, "environment", "waits for serve, but it is not requested"),
        ({}, None, "requests nothing, and waits for nothing"),
    ],
)
def test_a_hot_termination_says_what_never_happened(tmp_path, bid, declaration, reason):
    program = program_of(clock=[{"request": TICK, "block": SERVE}, {"block": SERVE}])
    program.add(once, {"hot": True, **bid}, name="guest")
    if declaration:
        getattr(program, declaration)(TICK)
    assert reasons(program, tmp_path, deadlocks=False) == [f"guest {reason}"]


def test_fairness_is_still_read_from_a_message_with_reasons(tmp_path):
    def made(first_bid):
        program = program_of(clock=[{"request": TICK, **first_bid}, {"request": TOCK}])
        program.add(once, {"request": SERVE, "hot": True})
        return program

    violation = check(made({"block": SERVE}), fairness="weak").violation
    assert replay_trace(made({"block": SERVE}), violation).violation
    assert replay_trace(made({}), violation).violation is None


def test_an_unanswered_trigger_says_why_its_goal_does_not_happen(tmp_path):
    def reasons_with(clock, environment=None):
        program = program_of(waiter=[{"request": SERVE}], clock=clock)
        program.leads_to("served", TICK, SERVE)
        if environment:
            program.environment(environment)
        return reasons(program, tmp_path, deadlocks=False)

    assert reasons_with([{"request": TICK}]) == ["on the loop, serve is possible but not chosen"]
    assert reasons_with([{"request": TICK}, {"block": SERVE}]) == [
        "there, serve is blocked by clock"
    ]
    assert reasons_with([{"request": TICK}, {}], SERVE) == [
        "there, serve is left to the environment, which need not act"
    ]
