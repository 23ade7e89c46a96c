"""Copies of b-threads, locals that are never read again, and remembered queries."""

import collections
import contextlib
import dataclasses
import itertools
import sys

import pytest

from bp import Event, Program, current_context, sync, where
from bpfiles.budget import Budget
from verification import check
from verification.checker.graph import Exploration
from verification.checker.identity import frames, sets
from verification.checker.search import Search
from verification.checker.space import contexts as memos
from verification.checker.space import threads
from verification.checker.space.runner import Runner
from verification.checker.space.state_space import StateSpace
from verification.checker.violations import Inspections

A, B = Event("a"), Event("b")
KNOWN_LAYOUT = sys.version_info < (3, 14)


def require(claim):
    """Pytest rewrites an `assert` to use `locals()`, which would keep every local alive."""
    assert claim


def program_of(function, *arguments):
    program = Program()
    program.add(function, *arguments)
    return program


@dataclasses.dataclass
class Tally:
    seen: list


def with_a_loop(size):
    total = 0
    for _ in range(size):
        total += (yield sync(request=[A, B])) == A
    yield sync(request=Event("total", total))


def with_aliases(size):
    first = []
    pair = (first, {"same": first})
    while len(pair[1]["same"]) < size:
        first.append((yield sync(request=[A, B])).name)
    yield sync(request=Event("word", pair[0]))


def with_a_closure(size):
    total = 0

    def helper():
        nonlocal total
        too_much = where(lambda event: event == A and total > 3)
        for step, _ in enumerate(itertools.repeat(0, size)):
            event = yield sync(request=[A, B], block=too_much)
            total += step * (event == A)

    try:
        yield from helper()
    finally:
        require(total >= 0)
    yield sync(request=Event("total", total))


def with_objects(size):
    tally = Tally(recent := [])
    counts = collections.Counter()
    while counts.total() < size:
        event = yield sync(request=[A, B])
        counts[event.name] += 1
        recent[:] = [*tally.seen[-1:], event.name]
    yield sync(request=Event("last", (tally.seen, counts["a"])))


def in_a_frozen_set(size):
    seen = []
    holder = frozenset([lambda event: seen.append(event.name)])
    while len(seen) < size:
        for note in holder:
            note((yield sync(request=[A, B])))
    yield sync(request=Event("word", seen))


def while_handling(size):
    try:
        raise ValueError(size)
    except ValueError:
        yield from with_a_loop(size)


@pytest.mark.parametrize(
    "function",
    [with_a_loop, with_aliases, with_a_closure, with_objects, in_a_frozen_set, while_handling],
)
def test_copies_give_the_graph_that_replays_give(function, monkeypatch):
    monkeypatch.setattr(threads, "_CHEAP_REPLAY", 0)
    copied = check(program_of(function, 5), graph=True)
    monkeypatch.setattr(frames, "can_copy", lambda: False)
    replayed = check(program_of(function, 5), graph=True)
    assert copied.verdict == replayed.verdict == "holds"
    assert copied.graph.to_json() == replayed.graph.to_json()


@pytest.mark.skipif(not KNOWN_LAYOUT, reason="b-threads are replayed on this Python")
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_counter_takes_a_few_steps_for_each_state(wrapped, monkeypatch):
    def count():
        value = 0
        while True:
            event = yield sync(request=[A] * (value < 499) + [B] * (value > 0))
            value += 1 if event == A else -1

    def wrapper():
        yield from count()

    steps, copy = itertools.count(), Runner.__init__
    monkeypatch.setattr(Runner, "__init__", lambda *given: (next(steps), copy(*given))[1])
    replays, take = itertools.count(), threads.Threads._take_runners
    monkeypatch.setattr(threads.Threads, "_take_runners", lambda *g: (next(replays), take(*g))[1])
    result = check(program_of(wrapper if wrapped else count))
    assert (result.verdict, result.states) == ("holds", 500)
    assert next(steps) < 2000 and next(replays) < 20


@pytest.mark.skipif(not KNOWN_LAYOUT, reason="b-threads are replayed on this Python")
def test_a_copy_counts_its_references():
    def hold(value):
        yield
        yield value

    assert frames.can_copy()
    original = hold(held := object())
    next(original)
    before, frame = sys.getrefcount(held), frames.read(original)
    frames.fill(twin := frames.blank(hold), frame, frame.values)
    del frame
    assert sys.getrefcount(held) == before + 1
    assert next(twin) is held
    del twin
    assert sys.getrefcount(held) == before


def test_only_the_frontier_holds_generators():
    def count():
        value = 0
        while True:
            event = yield sync(request=[A] * (value < 99) + [B] * (value > 0))
            value += 1 if event == A else -1

    with StateSpace(program_of(count)) as space:
        Search(seen := Exploration(space), Budget(), Inspections()).run()
        holding = [local for local in space.threads.locals[1:] if local.runners]
    assert len(seen.states) == 100
    assert len(holding) <= (threads._CHEAP_REPLAY if KNOWN_LAYOUT else 100)


def fails_in_its_clean_up():
    try:
        yield sync(wait_for=B)
    finally:
        require(False)


def holds_one_that_does():
    inner = fails_in_its_clean_up()
    with contextlib.closing(inner):
        yield next(inner)


def delegates_to_one_that_does():
    yield from fails_in_its_clean_up()


@pytest.mark.parametrize(
    "function", [fails_in_its_clean_up, holds_one_that_does, delegates_to_one_that_does]
)
def test_a_clean_up_is_run_wherever_there_is_one(function):
    assert check(program_of(function)).violation.kind == "assertion"


def test_an_event_that_is_thrown_away_resumes_a_b_thread_once(monkeypatch):
    def listen():
        yield sync(request=[Event("n", n) for n in range(50)])
        require((yield sync(request=[A, B])) == A)

    steps, run = itertools.count(), threads.Threads._run
    monkeypatch.setattr(threads.Threads, "_run", lambda *given: (next(steps), run(*given))[1])
    assert check(program_of(listen)).violation.trace == [Event("n", 0), B]
    assert next(steps) == 4


def both(size):
    word = ""
    for _ in range(size):
        word += (yield sync(request=[A, B])).name
    return word


@dataclasses.dataclass(frozen=True, slots=True)
class Square:
    row: int


class Board:
    def __init__(self):
        self.cells = {}

    def __setitem__(self, place, mark):
        self.cells[place] = mark


class Move(Event):
    pass


def over_a_dictionary():
    words = {"x": "", "y": ""}
    values = words.values()
    for place, (key, word) in enumerate(words.items()):
        words["y"] += key + word + (yield from both(place + 1))
    yield sync(request=Event("words", list(values)))


def over_a_used_set():
    numbers = set(range(40))
    numbers -= set(range(37))
    total = 0
    for number in numbers:
        total += number * ((yield sync(request=[A, B])) == A)
    while numbers:
        numbers.discard(38 if (yield sync(request=[A, B])) == A else 0)
        numbers |= {total} if len(numbers) == 3 else set()
        yield sync(request=Event("next", numbers.pop() if numbers else None))
        total = 0 if len(numbers) < 3 else 39


def with_a_board():
    board, squares = Board(), frozenset({Square(1), Square(2)})
    for square in sorted(squares, key=lambda square: square.row):
        board[square] = yield from both(1)
    yield sync(request=Event("board", (board.cells, squares)))


def with_bound_methods():
    @contextlib.contextmanager
    def noting(note):
        yield
        note("left")

    log = []
    add = log.append
    with contextlib.suppress(KeyError), noting(add):
        add((yield from both(2)))
    yield sync(request=Event("log", log))


def with_attributes_on_a_function():
    def note(word, *, log=[]):  # noqa: B006
        log.append(word)
        return log

    def noted(word):
        noted.calls += 1
        return note(word)

    noted.calls = 0
    noted((yield from both(2)))
    yield sync(request=Event(noted.__name__, (noted("end"), noted.calls)))


def with_attributes_on_an_event():
    move = Move("move")
    move.word = ""
    while len(move.word) < 3:
        event = yield sync(request=[A, B])
        move.word += event.name
    yield sync(request=Event(move.word))


def with_its_own_attributes():
    tally = Tally("")
    fields = vars(tally)
    for _ in range(3):
        event = yield sync(request=[A, B])
        fields["seen"] += event.name
    yield sync(request=Event(tally.seen))


def with_a_clean_up_and_a_faulty_copy():
    log, order = collections.deque(), collections.OrderedDict(x=1, y=2)
    add = log.append
    for _ in order:
        try:
            yield sync(request=[A, B])
        finally:
            add("left")
    yield sync(request=Event("log", list(log)))


COPIED = [over_a_dictionary, over_a_used_set, with_a_board, with_bound_methods]
COPIED += [with_attributes_on_a_function, with_attributes_on_an_event]


@pytest.mark.parametrize(
    "function", [*COPIED, with_its_own_attributes, with_a_clean_up_and_a_faulty_copy]
)
def test_everyday_objects_are_copied_faithfully(function, unaudited, monkeypatch):
    copies, copy = [], Runner.copy
    monkeypatch.setattr(Runner, "copy", lambda runner: copies.append(copy(runner)) or copies[-1])
    copied = check(program_of(function), graph=True)
    assert copies and all(copies) == (KNOWN_LAYOUT and function in COPIED)
    monkeypatch.setattr(frames, "can_copy", lambda: False)
    replayed = check(program_of(function), graph=True)
    assert copied.verdict == replayed.verdict == "holds"
    assert copied.graph.to_json() == replayed.graph.to_json()


def test_a_cloned_set_has_the_same_table_and_counts_its_references():
    for size in (2, 50):
        original = {held := Square(0), *range(size)}
        original.remove(1)
        before, twin = sys.getrefcount(held), sets.clone(original)
        assert (list(twin), sets.layout(twin)) == (list(original), sets.layout(original))
        assert sys.getrefcount(held) == before + 1
        twin.update(range(500))
        del twin
        assert (sys.getrefcount(held), len(original)) == (before, size)


def test_a_program_that_uses_is_keeps_its_very_objects(unaudited):
    def compares():
        first = second = ([],)
        for _ in range(3):
            require((yield sync(wait_for=where(lambda event: True))))
            require(first is second)

    program = program_of(compares)
    program.add(both, 3)
    assert check(program).verdict == "holds"


def test_a_deque_that_changes_under_its_loop_fails(unaudited):
    def grows():
        queue = collections.deque([1, 2])
        for item in queue:
            if (yield sync(request=[A, B])) == B and item == 1:
                queue.append(queue.pop())
            yield sync(request=[A, B])

    assert "mutated" in check(program_of(grows)).violation.message


def test_a_dead_name_for_a_set_does_not_hide_its_order(unaudited):
    def fills():
        box, other = [set()], set()
        alias = box[0]
        alias.add(0 if (yield sync(request=[A, B])) == A else 8)
        alias.add(8 if 0 in alias else 0)
        yield sync(request=A)
        require(box[0].pop() == 0 and not other)

    assert check(program_of(fills)).verdict == "violated"


def forgets():
    while True:
        event = yield sync(request=[A, B])
        names = [event.name]
        require(names)


def reads_in_a_handler():
    event = yield sync(request=[A, B])
    try:
        yield sync(request=A)
        raise KeyError
    except KeyError:
        require(event == A)


def reads_by_name():
    event = yield sync(request=[A, B])
    yield sync(request=A)
    require(locals()["event"] == A)


def reads_from_outside():
    def peek():
        return sys._getframe(1).f_locals["event"]

    event = yield sync(request=[A, B])  # noqa: F841
    yield sync(request=A)
    require(peek() == A)


def reads_on_one_branch():
    event = yield sync(request=[A, B])
    if (yield sync(request=[A, B])) == A:
        event = A
    yield sync(request=A)
    require(event == A)


def test_a_local_that_is_never_read_again_tells_no_states_apart():
    assert check(program_of(forgets)).states == 1


@pytest.mark.parametrize(
    "function", [reads_in_a_handler, reads_by_name, reads_from_outside, reads_on_one_branch]
)
def test_a_local_that_is_read_again_still_does(function):
    assert check(program_of(function)).verdict == "violated"


@pytest.mark.parametrize(("attribute", "states"), [("id", 6), ("level", 12)])
def test_of_a_stale_entity_only_what_is_read_counts(attribute, states):
    def by_id(entity):
        while True:
            yield sync(wait_for=Event("never", entity.id))

    def by_level(entity):
        while True:
            yield sync(wait_for=Event("never", entity.level * 0))

    def change(context, event):
        tank = context["tank"]
        context.update("tank", level=(tank.level + (event == A)) % 3, on=tank.on ^ (event == B))

    program = program_of(forgets)
    program.entity("tank", level=0, on=False)
    program.effect([A, B], change)
    program.query("on", lambda tank: tank.on)
    program.bind("on", by_id if attribute == "id" else by_level)
    assert check(program).states == states


@pytest.mark.parametrize("trial", [0, 3, 200])
def test_remembered_queries_and_invariants_follow_what_they_read(trial, monkeypatch):
    def offer(entity):
        yield sync(request=Event("both"), priority=1)

    def step(context, event):
        context.update(event.name, value=(context[event.name].value + 1) % 4)

    monkeypatch.setattr(memos, "_TRIAL", trial)
    program = program_of(forgets)
    program.entity("a", "first", value=0)
    program.entity("b", value=0)
    program.effect([A, B], step)
    program.query(
        "both", lambda a: a.value == 3 and current_context()["b"].value == 2, kind="first"
    )
    program.bind("both", offer)
    program.sometimes("both", Event("both"))
    result = check(program)
    assert (result.verdict, result.states, len(result.witnesses["both"])) == ("holds", 17, 6)
    program.always("apart", lambda context: context["a"].value + context["b"].value < 6)
    assert len(check(program).violation.trace) == 6
