"""The symbolic engine on programs that are too large to list, and at its limits."""

import itertools
import subprocess
import sys

import pytest

from bp import Event, Program, choose, in_context, named, start, sync
from bpfiles.budget import Budget
from verification import check
from verification.checker.space.state_space import StateSpace
from verification.checker.symbolic import model, search
from verification.checker.symbolic.ordering import close_order
from verification.checker.violations import Inspections
from verification.plants.plant import Plant


def repeat(*events):
    while True:
        for event in events:
            yield sync(request=event)


def once(*events):
    for event in events:
        yield sync(request=event)


def fork(takes, puts):
    while True:
        yield sync(wait_for=takes)
        yield sync(wait_for=puts, block=takes)


def philosophers(count, arrange=sorted):
    program, verbs = Program(), ("take", "put")
    for seat in range(count):
        forks, users = arrange((seat, (seat + 1) % count)), (seat, (seat - 1) % count)
        program.add(repeat, *[Event(verb, (seat, n)) for verb in verbs for n in forks])
        program.add(fork, *[[Event(verb, (user, seat)) for user in users] for verb in verbs])
    return program


def lamps(count):
    program = Program()
    for number in range(count):
        program.add(repeat, Event("on", number), Event("off", number))
    return program


def endless():
    def count_up():
        value = 0
        while True:
            yield sync(request=Event("tick"))
            value += 1

    program = Program()
    program.add(count_up)
    return program


def symbolic(program, **options):
    result = check(program, engine="symbolic", **options)
    assert result.engine == "symbolic", result.warnings
    return result


def test_counts_are_exact_beyond_what_a_float_holds():
    result = symbolic(philosophers(35))
    assert (result.verdict, result.states, result.can_stop) == ("holds", 3**35, False)
    assert result.transitions == 2 * 35 * 3**34
    assert "an audit of" in result.rests_on[0]


def test_a_deadlock_among_very_many_states_has_a_shortest_trace_that_replays():
    program = philosophers(20, arrange=tuple)
    violation = symbolic(program).violation
    assert (violation.kind, len(violation.trace)) == ("deadlock", 20)
    with program.replay(violation.trace) as run:
        assert run.trace.outcome == "deadlock"


def test_goals_are_decided_among_very_many_states(quick_audit):
    program = lamps(40)
    program.add(once, *map(Event, "abc"))
    program.sometimes("the third", Event("c"))
    program.always_possible("a lamp goes off", Event("off", 7))
    assert list(symbolic(program).witnesses["the third"]) == [*map(Event, "abc")]
    program.always_possible("the second", Event("b"))
    lost = symbolic(program).violation
    assert (lost.kind, [event.name for event in lost.trace]) == ("no-return", ["a", "b"])


@pytest.mark.parametrize("max_states", [200, None])
def test_a_violation_near_the_start_of_an_endless_program_is_found(quick_audit, max_states):
    def fail_late():
        yield from once(*[Event("step")] * 6)
        raise ValueError("too far")

    program = endless()
    program.add(fail_late)
    violation = symbolic(program, max_states=max_states).violation
    assert (violation.kind, len(violation.trace)) == ("exception", 6)


def test_a_deadlock_near_the_start_of_an_endless_program_is_found(quick_audit, monkeypatch):
    def stall():
        yield from once(*[Event("step")] * 6)
        yield sync(block=Event("tick"))

    monkeypatch.setattr(search, "_FIRST_TURN", 0)
    monkeypatch.setattr(search, "_FIRST_WALK", 1)
    program = endless()
    program.add(stall)
    violation = symbolic(program, max_states=None).violation
    assert (violation.kind, len(violation.trace)) == ("deadlock", 6)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"max_states": 300}, "limit of 300 states"),
        ({"max_depth": 9}, "depth limit of 9 events"),
        ({"max_seconds": 0.2, "max_states": None}, "limit of 0.2 seconds"),
        ({"max_memory": 1}, "memory limit"),
    ],
)
def test_an_endless_program_ends_at_a_limit(quick_audit, limit, reason):
    result = check(endless(), engine="symbolic", **limit)
    assert result.verdict == "incomplete"
    assert reason in result.reason


def test_the_limit_on_states_counts_only_what_is_listed(quick_audit):
    assert symbolic(lamps(30), max_states=1000).states == 2**30


def test_no_code_runs_where_the_whole_program_never_comes(quick_audit):
    def climb():
        height = 0
        while 0 <= height <= 1:
            height += (yield sync(request=[Event("up", 1), Event("down", -1)])).data
        while True:
            pass

    def turns():
        while True:
            yield sync(wait_for=named("up"), block=named("down"))
            yield sync(wait_for=named("down"), block=named("up"))

    program = Program()
    program.add(climb)
    program.add(turns)
    assert symbolic(program).states == 2


def test_a_block_outweighs_a_predicate_that_fails(quick_audit):
    def hold(block):
        yield sync(block=block)

    program = lamps(3)
    program.add(once, Event("risky"))
    program.add(hold, in_context(lambda event, now, after: event.name == "risky" and 1 / 0))
    assert symbolic(program).violation.kind == "exception"
    program.add(hold, named("risky"))
    assert symbolic(program).states == 8


def test_both_kinds_of_hang_are_told_as_by_the_explicit_engine(quick_audit):
    def exchange(mine, theirs):
        while True:
            if (yield choose([True, False])):
                yield sync(request=Event(mine))
            yield sync(wait_for=Event(theirs))

    def wait_after(first):
        yield sync(request=Event(first))
        yield sync(wait_for=Event("never"))

    unfinished, circular = Program(), Program()
    for name in "abc":
        unfinished.add(wait_after, name)
    circular.add(once, Event("done"))
    circular.add(exchange, "ping", "pong")
    circular.add(exchange, "pong", "ping")
    for program, words in ((unfinished, "no b-thread has finished"), (circular, "each other")):
        found, listed = symbolic(program).violation, check(program, engine="explicit").violation
        assert words in found.message
        assert (found.message, len(found.trace)) == (listed.message, len(listed.trace))


def test_a_stop_in_a_marked_state_is_no_deadlock(quick_audit):
    def jam():
        yield sync(request=Event("park"))
        yield sync(request=Event("go"), block=Event("go"))

    program = Program()
    program.entity("car", is_parked=False)
    program.effect("park", lambda context, event: context.update("car", is_parked=True))
    program.add(jam)
    assert symbolic(program).violation.kind == "deadlock"
    plant = Plant(program, named("park"), marked=lambda context: context["car"].is_parked)
    assert symbolic(plant.under()).still_waiting == ("jam",)


def test_a_run_may_stop_where_only_the_environment_can_act(quick_audit):
    program = lamps(2)
    assert not symbolic(program).can_stop
    program.environment(named("on"))
    assert symbolic(program).still_waiting == check(program, engine="explicit").still_waiting != ()


def parent():
    yield sync(request=Event("a"))
    yield start(once, Event("b"))


def hot():
    yield sync(request=Event("a"), hot=True)


def variants():
    yield sync(request=Event("a", 1))
    yield sync(request=Event("a", True))


@pytest.mark.parametrize(
    ("thread", "options", "reason"),
    [
        (parent, {}, "starts a child"),
        (hot, {}, "hot has a hot bid"),
        (variants, {}, "equals another"),
        (hot, {"all_violations": True}, "first violation only"),
    ],
)
def test_what_it_cannot_take_goes_to_the_explicit_engine(quick_audit, thread, options, reason):
    program = Program()
    program.add(thread)
    result = check(program, engine="symbolic", **options)
    assert (result.verdict, result.engine) == ("holds", "explicit")
    assert reason in result.warnings[0]


def test_a_full_store_of_nodes_is_enlarged_and_in_the_end_declined(quick_audit, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_NODES", 2**8)
    assert symbolic(philosophers(6)).states == 3**6
    monkeypatch.setattr(search, "_MOST_NODES", 2**8)
    result = check(philosophers(6), engine="symbolic")
    assert (result.states, result.engine) == (3**6, "explicit")
    assert "grow too large" in result.warnings[0]


def test_it_gives_up_after_the_work_that_it_is_allowed():
    with StateSpace(endless()) as space, pytest.raises(model.Declined, match="too long"):
        search.SymbolicSearch(space, Budget(), Inspections(), most_work=10**5).run()


def test_the_audit_notices_a_relation_that_has_lost_a_step(monkeypatch, short_hunt):
    add_bid = model.SymbolicModel._add_bid

    def lose_one(self, bid):
        add_bid(self, bid._replace(events=()) if (bid.slot, bid.value) == (2, 2) else bid)

    monkeypatch.setattr(model.SymbolicModel, "_add_bid", lose_one)
    result = symbolic(lamps(4))
    assert result.verdict == "incomplete"
    assert "cannot be checked" in result.reason


def test_progress_is_shown_and_ctrl_c_ends_the_search(quick_audit, monkeypatch):
    def interrupt(progress):
        if progress.states > 2**20:
            raise KeyboardInterrupt

    monkeypatch.setattr("verification.checker.search._PROGRESS_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        check(lamps(22), engine="symbolic", progress=interrupt)


def test_slots_that_are_used_together_end_up_together():
    chain = [(7 * index) % 30 for index in range(30)]
    order = close_order(31, [*itertools.pairwise(chain), *[(30, slot) for slot in chain]])
    assert order[0] == 30
    assert max(abs(order.index(a) - order.index(b)) for a, b in itertools.pairwise(chain)) <= 2


def test_the_trace_is_the_same_in_every_process():
    code = (
        "from tests.verification.checker.test_symbolic import *\n"
        "print(symbolic(philosophers(6, tuple)).violation)"
    )
    elsewhere = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert elsewhere.stdout.strip() == str(symbolic(philosophers(6, tuple)).violation)
