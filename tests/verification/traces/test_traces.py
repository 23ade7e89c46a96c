"""Saving traces, and replaying them."""

import enum
import json
import shutil
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import pytest

from bp import Event, Program, Trace, choose, named, sync
from bpfiles import InputError
from verification import check, load_trace, replay_trace, save_trace

A, B = Event("a"), Event("b")


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


@dataclass(frozen=True)
class Box:
    content: object


class Point(NamedTuple):
    x: int


class Plain:
    def __init__(self, size):
        self.size = size


def program_of(*threads):
    program = Program()
    for thread in threads:
        program.add(thread, name=f"t{threads.index(thread)}")
    return program


def bidding(*bids):
    def thread():
        for bid in bids:
            _ = yield bid  # `yield from` cannot send an event into a tuple.

    return thread


VALUES = [1, True, 1.0, -0.0, float("inf"), "1", b"1", (1, (2,)), {(1, 2): {3}}, {"set": [1]}, A]
OBJECTS = [
    Colour.RED,
    Colour.BLUE,
    Box(1),
    Box(True),
    Box(frozenset("xy")),
    Point(1),
    Fraction(1, 3),
]


def test_plain_values_come_back_as_they_were():
    trace = Trace([Event("e", value) for value in [*VALUES, float("nan")]], outcome="limit")
    save_trace(trace, "t.json")
    loaded = load_trace("t.json").trace
    assert (repr(loaded), loaded.outcome) == (repr(trace), "limit")
    save_trace(Trace([Event("e", -(7**9000))]), "t.json")
    assert load_trace("t.json").trace[0].data == -(7**9000)


def test_objects_are_matched_with_the_programs_own():
    events = [Event("e", value) for value in VALUES + OBJECTS]
    for event in events:
        # Of equal events, a run delivers the first.
        others = [other for other in events if other != event]
        program = program_of(bidding(sync(request=[*others, event])))
        save_trace(Trace([event]), "t.json")
        assert replay_trace(program, "t.json").trace[0] is event


def test_options_are_matched_by_value():
    options = [Plain(1), Plain(2), len, bidding, [Box(1)], Colour]
    for seed in range(8):
        trace = program_of(bidding(choose(options))).run(seed)
        save_trace(trace, "t.json")
        (choice,) = replay_trace(program_of(bidding(choose(options[::-1]))), "t.json").trace.choices
        assert choice.value is trace.choices[0].value


def test_posted_events_replay():
    program = program_of(bidding(sync(wait_for=named("x")), sync(wait_for=Event("y", Box(1)))))
    run = program.start()
    run.post(Event("x", (1, 2)))
    run.post(Event("y", Box(1)))
    save_trace(run.finish(), "t.json")
    replay = replay_trace(program, "t.json")
    assert (replay.trace, replay.trace.external) == (run.trace, {0, 1})
    with pytest.raises(InputError, match=r"step 2 .* holds an object"):
        replay_trace(program_of(bidding(sync())), "t.json")


def failing():
    yield sync(request=A)
    raise AssertionError("no")


@pytest.mark.parametrize(
    ("threads", "cause"),
    [
        ([[sync(request=B)]], "step 1 .* nothing requests a; selectable: b"),
        ([[sync(request=A)], [sync(block=A)]], "step 1 .* blocked by t1"),
        ([[sync(request=A)], [sync(request=B, priority=1)]], "step 1 .* outranked"),
        ([[choose([1])]], "the start .* t0 makes a choice that the trace does not have"),
        ([[sync(request=A), choose([2])]], "step 1 .* t0 has no option 1"),
        ([[sync(request=A), sync(request=B)]], "step 1 .* t0 does not make the choice of 1"),
        ([[sync(request=A), choose([1]), *[sync(request=B)] * 2]], "step 2 .* is now 'running'"),
        ([[sync(request=A), "nonsense"]], "step 1 .* the program fails here"),
    ],
)
def test_a_trace_that_no_longer_fits_says_where_and_why(threads, cause):
    save_trace(program_of(bidding(sync(request=A), choose([1]), sync(request=B))).run(), "t.json")
    with pytest.raises(InputError, match=f"^t.json: {cause}"):
        replay_trace(program_of(*[bidding(*bids) for bids in threads]), "t.json")


@pytest.mark.parametrize(
    ("thread", "kind"),
    [
        (failing, "assertion"),
        (bidding(sync(request=A), sync(request=B, block=B)), "deadlock"),
        (bidding(sync(request=A), sync(hot=True)), "hot-termination"),
    ],
)
def test_a_violation_shows_until_it_is_mended(thread, kind):
    save_trace(check(program_of(thread)).violation, "t.json")
    assert replay_trace(program_of(thread), "t.json").violation.kind == kind
    mended = replay_trace(program_of(bidding(sync(request=A))), "t.json")
    assert (mended.violation, mended.recorded.kind) == (None, kind)


def test_a_loop_that_now_ends_is_no_hot_cycle_though_its_bids_repeat():
    def retrying():
        while True:
            yield sync(request=A, hot=True)

    def giving_up():
        for _ in range(5):
            yield sync(request=A, hot=True)

    violation = check(program_of(retrying)).violation
    assert replay_trace(program_of(retrying), violation).violation.cycle_start == 0
    assert "no longer happens" in replay_trace(program_of(giving_up), violation).note


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", ":1: is not valid JSON"),
        ("\n", ":2: is not valid JSON: Expecting value"),
        ('```json\n{"steps": []}\n```', ":1: .* at '```json'"),
        ('{"format": 1,\n// why\n"steps": []}', ":2: .* at '// why'"),
        ('{"format": 1,\n"steps": [],\n}', ":[23]: .* at '[,}]'"),
        ("{'format': 1}", ":1: .* in double quotes"),
        ('{"format":\N{NO-BREAK SPACE}1}', r":1: .* at '\\xa01}'"),
        (
            '{"format": 1, "steps": [{"event": "a"}], "steps": []}',
            ":1: the key 'steps' is repeated",
        ),
        ('{"a": "}\\"b\\":", "b": [{"c": 1},\n{"c": 1,\n"c"\n: 2}]}', ":3: the key 'c' is"),
        ('{"c": 1, "\\u0063": 2}', ":1: the key 'c' is"),
        pytest.param("[\n" + "[" * 200_000, ":2: is nested too deeply", id="deep"),
        pytest.param(
            '{"a": "N",\n"b": 0.N,\n"c": -N}'.replace("N", "9" * 5000),
            ":3: holds a number with too many digits",
            id="digits",
        ),
        *(
            pytest.param('{"a":\n' + "9" * 5000 + end, ":2: .* too many digits", id=f"digits{end}")
            for end in (".}", "e}", "-}", ".}}")
        ),
        ("[]", ": is not a trace file"),
        ({"format": 2, "new": 1}, ": has format 2, from a later release"),
        ({"steps": [{"event": "a"}, {"event": 3}]}, ": step 2: event: expected text, not 3"),
        ({"steps": [{"event": "a", "dat": 1}]}, ": step 1: unknown key 'dat'"),
        ({"steps": [{"event": "a", "data": {"pickle": "x"}}]}, ": step 1: .* is not a value"),
        ({"choices": [{"thread": "t", "option": -1}]}, ": option: expected an index"),
        ({"violation": {"kind": "dedlock"}}, ": violation: unknown kind 'dedlock'; did you"),
        ({"steps": [{"event": "a", "details": 1}]}, ": step 1: details: expected keys"),
        ({"violation": {"kind": "hot-cycle", "cycle_start": 0}}, ": violation: cycle_start"),
    ],
)
def test_a_damaged_file_is_named(content, cause):
    if isinstance(content, dict):
        content = json.dumps({"format": 1, "steps": [], **content})
    Path("t.json").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"^t.json{cause}"):
        load_trace("t.json")


@pytest.fixture
def sample(root, tmp_path):
    shutil.copytree(root / "tests/samples/format-1/trace", tmp_path, dirs_exist_ok=True)


@pytest.mark.usefixtures("sample")
def test_the_stored_sample_replays(command):
    done = command("replay", "till.py", "till.json", "--json")
    assert (done.returncode, done.json["note"]) == (1, None)
    assert (done.json["violation"]["kind"], done.json["violation"]["cycle_start"]) == (
        "hot-cycle",
        2,
    )
    text = command("replay", "till.py", "till.json").stdout
    assert "customer chose Coin.LARGE" in text
    assert "leave, requested by customer: blocked by door" in text


STUCK = """
from bp import Event, Program, sync
def stuck():
    yield sync(request=Event("a\\x1b[2J"))
    yield sync(request=Event("b"), block=Event("b"))
program = Program()
program.add(stuck)
"""


def test_check_saves_its_counterexample_and_keeps_a_users_file(command):
    Path("p.py").write_text(STUCK)
    Path("mine.json").write_text("notes")
    done = command("check", "p.py", "--no-deadlocks", "--trace", "mine.json")
    assert (done.returncode, "no counterexample" in done.stderr) == (0, True)
    assert command("check", "p.py", "--trace", "mine.json").returncode == 1
    assert Path("mine.kept.json").read_text() == "notes"
    done = command("replay", "p.py", "mine.json")
    assert (done.returncode, done.stdout.splitlines()[0]) == (
        1,
        "  1. a\\x1b[2J, requested by stuck",
    )


@pytest.mark.parametrize("flags", [["p.py"], ["g.json", "--graph", "./g.json"]])
def test_a_trace_takes_the_place_of_neither_the_program_nor_the_graph(command, flags):
    Path("p.py").write_text(STUCK)
    assert command("check", "p.py", "--trace", *flags).returncode == 2
    assert Path("p.py").read_text() == STUCK


def test_a_lost_goal_counts_only_while_the_program_claims_it():
    def once():
        yield sync(request=A)

    program = program_of(once)
    program.always_possible("again", A)
    save_trace(check(program).violation, "t.json")
    assert replay_trace(program, "t.json").violation.kind == "no-return"
    assert replay_trace(program_of(once), "t.json").violation is None


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match=r"not function; for BPpy, write: replay_trace\(bpevo"):
        replay_trace(program_of, Trace())
    with pytest.raises(TypeError, match="a Violation or a file, not CheckResult"):
        replay_trace(Program(), check(Program()))
