"""BPpy programs, held against BPpy itself."""

import subprocess
import sys
from collections import Counter

import bppy
import pytest
from bppy import All, AllExcept, BEvent, EmptyEventSet, EventSet, EventSetList, choice, sync, thread
from bppy.analysis.dfs_bprogram_verifier import DFSBProgramVerifier

from bp import Event, ProgramError
from bpevo import InputError, from_bppy
from bpfiles import load_program
from verification import check

A, B, C = BEvent("a"), BEvent("b"), BEvent("c")
SEEN = []


class Move(BEvent):
    def __init__(self, step):
        super().__init__("move", {"step": step})
        self.double = 2 * step


def simple(*threads):
    return bppy.BProgram(list(threads), None, bppy.SimpleEventSelectionStrategy())


@thread
def says(*statements):
    for statement in statements:
        yield sync(**statement)


def mixture(strategy):
    far = EventSet(lambda e, data: isinstance(e, Move) and e.double > data["limit"], limit=2)
    threads = [
        says({"request": [A, B]}, {"request": (Move(1), Move(2)), "priority": 3}),
        says({"request": C, "priority": 1}, {"request": BEvent(7), "block": EmptyEventSet()}),
        says({"waitFor": AllExcept(A), "block": far}, {"waitFor": All(), "block": [C]}),
        says({"waitFor": BEvent("move", {"step": 1})}, {"request": A, "priority": -1}),
        says({"waitFor": EventSetList([B, far])}, {"waitFor": A, "block": BEvent(7)}),
    ]
    return bppy.BProgram(threads, event_selection_strategy=strategy)


@pytest.mark.parametrize(
    "strategy",
    [
        bppy.SimpleEventSelectionStrategy(),
        bppy.PriorityBasedEventSelectionStrategy(),
        bppy.PriorityBasedEventSelectionStrategy(default_priority=2),
    ],
)
def test_the_same_events_are_selectable_after_every_prefix(strategy):
    def ours(event):
        if event.name == 7:
            return Event("BEvent", (7, {}))
        return Event(event.name, event.data or None)

    program, prefixes = from_bppy(lambda: mixture(strategy)), [()]
    for prefix in prefixes:
        theirs, run = mixture(strategy), program.start()
        theirs.setup()
        for event in prefix:
            theirs.advance_bthreads(theirs.tickets, event)
            run.step(next(e for e in run.selectable() if e == ours(event)))
        events = strategy.selectable_events(theirs.tickets)
        assert set(run.selectable()) == set(map(ours, events))
        prefixes += [(*prefix, event) for event in events]
    assert len(prefixes) > 5
    assert check(program, deadlocks=False)


@thread
def walker():
    while True:
        yield sync(request=[Move(1), Move(2)])


@thread
def counter(forbidden):
    total = 0
    while True:
        total = (total + (yield sync(waitFor=All())).double) % 10
        assert total != forbidden


@pytest.mark.parametrize("forbidden", [7, 8])
def test_the_verdict_is_that_of_bppys_verifier(forbidden):
    def make():
        return simple(walker(), counter(forbidden))

    result = check(program := from_bppy(make))
    assert bool(result) == DFSBProgramVerifier(make).verify()[0] == (forbidden == 7)
    if result:
        assert result.states <= 6  # The first state lacks the locals that pytest adds.
    else:
        with pytest.raises(ProgramError, match=r"test_bppy.py:\d+: b-thread counter\(8\) failed"):
            program.replay(result.violation.trace)


def test_an_equal_event_arrives_with_its_own_attributes():
    def marked(double):
        event = Move(1)
        event.double = double
        return {"request": event}

    program = from_bppy(lambda: simple(says(marked(2), marked(5)), counter(7)))
    assert check(program).violation.kind == "assertion"
    with pytest.raises(ProgramError, match="failed an assertion"):
        program.run()


def test_a_set_that_blocks_one_of_two_equal_events_is_refused():
    def make():
        moves = EventSet(lambda event: isinstance(event, Move))
        return simple(says({"request": [BEvent("move", {"step": 1}), Move(1)], "block": moves}))

    assert "only one of two equal requests" in check(from_bppy(make)).reason


def test_plain_generators_and_dicts_and_must_finish():
    def plain(first, *rest, hot, **more):
        yield {"request": [first, *rest, *more.values()]}
        yield {"waitFor": A, "mustFinish": hot}

    assert len(from_bppy(lambda: simple(plain(A, B, hot=False, c=C))).start().selectable()) == 3
    assert check(from_bppy(lambda: simple(plain(A, hot=False))))
    assert check(from_bppy(lambda: simple(plain(A, hot=True)))).violation.kind == "hot-termination"


@pytest.mark.parametrize(
    "options", [{}, {"repeat": 2}, {"repeat": 2, "replace": False, "sorted": True}]
)
def test_a_choice_has_bppys_outcomes_and_probabilities(options):
    weights = {"z": 0.7, "x": 0.2, "y": 0.1}

    @bppy.analysis_thread
    def dice(forbidden):
        while True:
            die = choice(weights, **options)
            value = yield die
            assert value != forbidden
            yield sync(request=BEvent("got", {"value": value}))

    expected = dict(choice(weights, **options).options())
    program = from_bppy(lambda: simple(dice(None)))
    counts = Counter(event.data["value"] for event in program.run(1, max_steps=1000))
    assert {value: n / 1000 for value, n in counts.items()} == pytest.approx(expected, abs=0.05)
    assert check(program)
    rarest = min(expected, key=expected.get)
    assert check(from_bppy(lambda: simple(dice(rarest)))).violation.kind == "assertion"


def sharing(how):
    flag, box = False, []
    SEEN.clear()

    @thread
    def writer(argument):
        nonlocal flag
        yield sync(request=A)
        if how == "closure":
            flag = True
        else:
            (argument if how == "argument" else SEEN).append(1)

    @thread
    def reader(argument):
        yield sync(request=B)
        assert not (flag or argument or SEEN)

    return simple(writer(box), reader(box))


@pytest.mark.parametrize("how", ["closure", "argument", "global"])
def test_shared_state_is_seen_by_every_check_and_is_new_in_every_run(how):
    program = from_bppy(lambda: sharing(how))
    for _ in range(2):
        assert check(program).verdict == "violated"
        assert len(program.replay([Event("b"), Event("a")]).trace) == 2


@thread
def changes_attribute():
    event = yield sync(waitFor=A)
    yield sync(waitFor=B)
    event.mark = 1


@thread
def changes_data():
    data = (yield sync(waitFor=A)).data
    yield sync(waitFor=B)
    data["mark"] = 1


@thread
def asks_identity():
    assert (yield sync(waitFor=All())) is not A


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (changes_attribute, "changes an event"),
        (changes_data, "changes an"),
        (asks_identity, "`is`"),
    ],
)
def test_what_could_tell_an_event_from_its_copy_is_refused(function, reason):
    result = check(from_bppy(lambda: simple(says({"request": A}, {"request": B}), function())))
    assert result.verdict == "incomplete"
    assert reason in result.reason


def test_a_b_thread_may_add_another_but_not_look_into_the_program():
    def make(action):
        @thread
        def parent():
            yield sync(request=A)
            getattr(made, action)(says({"request": B}))
            yield sync(waitFor=B)
            yield sync(request=C)

        made = simple(parent())
        return made

    program = from_bppy(lambda: make("add_bthread"))
    program.sometimes("c", "c")
    assert str(program.run()) == "a, b, c"
    assert len(check(program).witnesses["c"]) == 3
    result = check(from_bppy(lambda: make("enqueue_external_event")))
    assert result.verdict == "incomplete"
    assert "BProgram.enqueue_external_event" in result.reason


def test_other_strategies_and_used_programs_are_refused():
    with pytest.raises(InputError, match="strategy SMTEventSelectionStrategy is not"):
        from_bppy(lambda: mixture(bppy.SMTEventSelectionStrategy()))
    made = simple(walker())
    for given in (made, lambda: made):
        with pytest.raises(InputError, match="def program"):
            from_bppy(given)


def test_a_file_is_loaded_and_bppy_only_with_it(tmp_path):
    (file := tmp_path / "model.py").write_text(
        "from bppy import *\n"
        "@thread\n"
        "def fails():\n"
        "    yield sync(request=BEvent('a'))\n"
        "    assert False\n"
        "def program():\n"
        "    return BProgram([fails()], None, SimpleEventSelectionStrategy())\n"
        "made = program()\n"
    )
    assert "model.py:5" in str(check(load_program(str(file))))
    with pytest.raises(InputError, match="def program"):
        load_program(f"{file}:made")
    code = "import sys; from bpevo import from_bppy; sys.exit('bppy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
