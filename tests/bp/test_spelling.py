"""An event has one spelling, in traces, on pages, in rules, and after a trace was saved."""

import enum
import json
from dataclasses import dataclass

import numpy as np
import pytest

from bp import ALL_EVENTS, Event, Program, Trace, choose, named, start, sync, where
from players.plants.patterns import Pattern, parse_pattern
from verification import Plant, check, load_trace, replay_trace, runs_of, save_trace
from verification.excerpts.views import event_text


class Coin(enum.Enum):
    LARGE = 2


@dataclass(frozen=True)
class Cell:
    row: int


class Token:
    def __init__(self, number):
        self.number = number


WRITTEN = {
    "take(0, 1)": Event("take", [0, np.int8(1)]),
    "take((0,))": Event("take", (0,)),
    "take(0)": Event("take", 0),
    "take(())": Event("take", ()),
    "take(((0, 1),))": Event("take", ((0, 1),)),
    "take((0, 1), 'a')": Event("take", ((0, 1), "a")),
    "take('0, 1')": Event("take", "0, 1"),
    "take(True, None)": Event("take", (True, None)),
}
OTHERS = {
    "take": Event("take"),
    '"take(0, 1)"': Event("take(0, 1)"),
    "take(x=1, y='a')": Event("take", {"y": "a", "x": 1}),
    "take({2: 'a', 10: 'b'})": Event("take", {10: "b", 2: "a"}),
    "take({2, 10, 'a'})": Event("take", {"a", 10, 2}),
    "take(Coin.LARGE)": Event("take", Coin.LARGE),
    "take(Cell(row=1), Token(number=2))": Event("take", (Cell(1), Token(2))),
}


@pytest.mark.parametrize(("text", "event"), [*WRITTEN.items(), *OTHERS.items()])
def test_an_event_reads_the_same_in_a_trace_on_a_page_and_from_a_file(tmp_path, text, event):
    save_trace(Trace([event]), tmp_path / "trace.json")
    assert str(event) == event_text(event) == str(load_trace(tmp_path / "trace.json").trace) == text


@pytest.mark.parametrize(("text", "event"), WRITTEN.items())
def test_a_rule_says_an_event_as_a_trace_does_and_takes_that_text(text, event):
    assert Pattern.of(event).in_words() == text
    assert parse_pattern(text) == parse_pattern(str(Pattern.of(event))) == Pattern.of(event)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("take(Coin.LARGE)", "take(Coin.LARGE)"),
        ("take(y=_, x=1)", "take(x=1, y=_)"),
        ("take(((10, 'b'), (2, _)))", "take({2: _, 10: 'b'})"),
        ("take('a', 10, 2)", "take({2, 10, 'a'})"),
        ("take((_,), 'Token')", "take(Cell(row=_), Token(number=2))"),
        # These stand for events that read differently, or for none.
        ("take(_, _)", "take(_, _)"),
        ("take('SMALL')", "take('SMALL')"),
    ],
)
def test_a_pattern_reads_as_the_plants_events_that_it_stands_for(written, text):
    assert parse_pattern(written).in_words(OTHERS.values()) == text


def test_a_pattern_takes_the_text_of_a_mapping_and_shows_its_wildcards():
    assert parse_pattern("take(y=_, x=1)").matches(OTHERS["take(x=1, y='a')"])
    assert not parse_pattern("take(y=_, x=2)").matches(OTHERS["take(x=1, y='a')"])
    assert parse_pattern('take("a", _)').in_words() == "take('a', _)"


def test_an_object_that_refers_to_many_others_is_cut_short():
    peers = [Token(0) for _ in range(30)]
    for peer in peers:
        peer.number = peers
    assert len(str(Event("join", peers[0]))) < 10_000
    deep = Event("take", Token(Token(Token(Token(1)))))
    assert str(deep) == "take(Token(number=Token(number=Token(number=Token(...)))))"
    assert "number=1" in event_text(deep)


def test_a_trace_of_the_first_release_still_finds_a_b_thread_that_is_named_by_an_event(tmp_path):
    def asker(event):
        yield choose([0, 1])
        yield sync(request=event)

    program = Program()
    program.add(asker, Event("take", (0, 1)))
    choice = {"thread": "asker(take((0, 1)))", "option": 1, "value": 1}
    stored = {"format": 1, "choices": [choice], "steps": [{"event": "take", "data": [0, 1]}]}
    (tmp_path / "trace.json").write_text(json.dumps(stored))
    replayed = replay_trace(program, tmp_path / "trace.json").trace
    assert (str(replayed), str(replayed.choices[0])) == ("take(0, 1)", "asker(take(0, 1)) chose 1")
    for seed in range(8):
        run = program.replay(load_trace(tmp_path / "trace.json").trace, seed=seed)
        assert run.trace.choices[0].value == 1


def test_b_threads_that_are_named_by_events_keep_the_order_of_the_first_release():
    # `parent(take((0, 1)))` came before `parent(take(0))`, and `parent(take(0, 1))` would not.
    def child(number):
        yield sync(request=Event("say", number))

    def parent(event):
        yield start(child, 1 if event.data else True, name="child")

    def witness():
        event = yield sync(wait_for=named("say"))
        assert type(event.data) is int

    def lodger(_, event):
        yield from child(1 if event.data else True)

    with_children, with_copies = Program(), Program()
    with_copies.entity("room")
    with_copies.query("rooms", lambda entity: True)
    for event in (Event("take", 0), Event("take", (0, 1))):
        with_children.add(parent, event)
        with_copies.bind("rooms", lodger, event)
    for program in (with_children, with_copies):
        program.add(witness)
        assert str(program.run()) == "say(1)"
        assert check(program).verdict == "holds"


def test_fingerprints_and_the_order_of_runs_do_not_follow_the_spelling_of_names():
    def asker(event):
        for _ in range((yield choose([1, 2]))):
            yield sync(request=event)

    def made(names):
        program = Program()
        for event, name in zip([Event("take", 0), Event("take", (0, 1))], names, strict=True):
            program.add(asker, event, name=name)
        fingerprint = Plant(program, "take").best_controller().fingerprint
        return fingerprint, [str(trace) for trace in runs_of(program)]

    assert made([None, None]) == made(["asker(take(0))", "asker(take((0, 1)))"])
    assert made([None, None]) != made(["asker(take(0))", "asker(take(0, 1))"])


def is_odd(event):
    return event.data % 2


@pytest.mark.parametrize(
    ("events", "text"),
    [
        (ALL_EVENTS, "any event"),
        (named(), "no event"),
        (named("put") | Event("take", (0, 1)), "put or take(0, 1)"),
        (~Event("take", (0, 1)), "any event but take(0, 1)"),
        (~named("put", "take"), "any event but (put or take)"),
        (where(is_odd) & named("put", "take"), "(put or take) for which is_odd holds"),
        (named("put") | where(lambda _: True), "put or (any event for which a condition holds)"),
        (named("put") & named("put", "take"), "put if it is (put or take)"),
    ],
)
def test_a_set_of_events_reads_as_words(events, text):
    assert str(events) == text


def test_a_first_context_reads_as_attributes():
    def stuck():
        yield choose([{"a": 1}])
        yield sync(request=Event("go"), block=Event("go"))

    program = Program()
    program.entity("door", open=False, at=0)
    program.start_in("the start", [{"door": {"open": True, "at": "top"}}, {}])
    program.add(stuck)
    assert list(map(str, check(program).violation.trace.choices)) == [
        "at the start, door.at = 'top', door.open = True",
        "stuck chose {'a': 1}",
    ]


def test_a_program_may_spell_its_own_events_under_the_checker():
    def speaker():
        for event in (Event("say", ("a", Cell(1))), Event("say", {"x": Coin.LARGE})):
            yield sync(request=Event("said", str(event)))

    program = Program()
    program.add(speaker)
    result = check(program)
    assert (result.verdict, result.states) == ("holds", 3)
    assert "only on its own variables" in result.rests_on[1]
