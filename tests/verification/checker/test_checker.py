import asyncio
import json
import subprocess
import sys

import networkx
import pytest

from bp import Event, Program, ProgramError, choose, start, sync
from bpfiles import LimitReached
from verification import check

A, B, C = Event("a"), Event("b"), Event("c")


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(function)
    return program


def switch(name):
    while True:
        yield sync(request=Event("on", name))
        yield sync(request=Event("off", name))


def two_switches():
    program = Program()
    program.add(switch, 'say "hi"')
    program.add(switch, 2)
    return program


def counter():
    count = 0
    while True:
        count += 1
        yield sync(request=A)


def test_exact_state_counts_and_graphs():
    result = check(two_switches(), graph=True)
    assert (result.verdict, result.states, result.transitions) == ("holds", 4, 8)
    assert networkx.is_strongly_connected(result.graph.to_networkx())
    data = json.loads(json.dumps(result.graph.to_json()))
    assert networkx.node_link_graph(data, edges="edges").number_of_edges() == 8
    assert result.graph.to_dot().count(r"""label="on('say \"hi\"')""") == 2


def test_an_assertion_after_three_equal_requests_is_found_and_replays():
    def thrice():
        for _ in range(3):
            yield sync(request=A)
        raise AssertionError("reached")

    program = program_of(thrice)
    violation = check(program).violation
    assert (violation.kind, violation.trace) == ("assertion", [A, A, A])
    with pytest.raises(ProgramError, match="reached"):
        program.replay(violation.trace)


def test_an_exception_before_the_first_sync():
    def early():
        yield sync(request={}["missing"])

    result = check(program_of(early))
    assert (result.violation.kind, result.violation.trace, bool(result)) == ("exception", [], False)


def test_deadlocks():
    def stuck():
        yield sync(request=A)
        yield sync(request=B, block=B)

    program = program_of(stuck)
    assert "stuck requests b, blocked by stuck" in str(check(program))
    assert check(program, deadlocks=False).verdict == "holds"
    program.end_on(A)
    assert check(program).verdict == "holds"


def test_a_nearer_deadlock_beats_a_failing_step_found_first():
    def fork():
        if (yield sync(request=[A, B])) == B:
            yield sync(request=C, block=C)
        yield sync(request=C)
        raise AssertionError

    assert check(program_of(fork)).violation.trace == [B]


def test_invariants_and_goals():
    def program_with(limit):
        program = program_of(lambda: switch(1))
        program.entity("uses", count=0)
        program.effect("on", lambda c, _: c.update("uses", count=(c["uses"].count + 1) % 3))
        program.always("few uses", lambda context: context["uses"].count < limit)
        program.sometimes("twice", lambda context: context["uses"].count == 2)
        return program

    broken = check(program_with(2)).violation
    assert (broken.kind, len(broken.trace)) == ("invariant", 3)
    program = program_with(3)
    assert len(check(program).witnesses["twice"]) == 3
    program.sometimes("explodes", "bang")
    assert check(program).violation.kind == "unreachable"
    assert check(program, max_states=2).verdict == "incomplete"


def test_every_choice_and_child_is_followed_and_replays():
    def child(number):
        yield sync(request=A)
        assert (number, (yield choose({"x": 1, "y": 1e-9}))) != (2, "y")

    def parent():
        while (number := (yield choose([0, 1, 2]))) == 0:
            pass
        yield start(child, number)

    program = program_of(parent)
    violation = check(program).violation
    assert violation, check(program)
    assert [choice.value for choice in violation.trace.choices] == [2, "y"]
    with pytest.raises(ProgramError, match=r"child\(2\) failed"):
        program.replay(violation.trace)


def test_hot_termination():
    def hopeful():
        yield sync(wait_for=B, hot=True)

    assert check(program_of(hopeful)).violation.kind == "hot-termination"
    assert check(program_of(hopeful), liveness=False).verdict == "holds"


def test_a_hot_cycle_is_a_lasso_that_replays():
    def worker():
        yield sync(request=C)
        while True:
            if (yield sync(request=[A, C], hot=True)) == C:
                return
            yield sync(request=B, hot=True)

    program = program_of(worker)
    violation = check(program).violation
    assert (violation.kind, violation.trace, violation.cycle_start) == ("hot-cycle", [C, A, B], 1)
    assert len(program.replay([*violation.trace, A, B]).trace) == 5


def test_taking_turns_at_being_hot_is_a_violation_only_on_request():
    def first():
        while True:
            yield sync(request=A, hot=True)
            yield sync(wait_for=B)

    def second():
        while True:
            yield sync(wait_for=A)
            yield sync(request=B, hot=True)

    def relay():
        yield sync(request=A, hot=True)
        yield start(relay)

    for program in (program_of(first, second), program_of(relay)):
        assert check(program).verdict == "holds"
        assert check(program, hot_program=True).violation.kind == "hot-cycle"


@pytest.mark.parametrize("limit", [{"max_states": 50}, {"max_depth": 50}, {"max_seconds": 0.05}])
def test_limits_never_pass(limit):
    result = check(program_of(counter), **limit)
    assert (result.verdict, result.violation) == ("incomplete", None)
    assert "limit" in result.reason


def test_a_limit_that_is_just_enough_passes():
    assert check(two_switches(), max_states=4, max_depth=2).verdict == "holds"


def test_deep_programs_with_progress(monkeypatch):
    monkeypatch.setattr("verification.checker.search._PROGRESS_SECONDS", -1)

    def long_way():
        for _ in range(5000):
            yield sync(request=A, hot=True)

    reports = []
    assert check(program_of(long_way), progress=reports.append).states == 5001
    assert check(program_of(counter), max_states=50, progress=reports.append).states == 50
    assert (reports[-1].states, reports[-1].depth) == (50, 49)


def test_a_check_in_which_nothing_happens_says_so():
    def listener():
        yield sync(wait_for=A)

    result = check(program_of(listener))
    assert (result.verdict, result.states) == ("holds", 1)
    assert "proves nothing" in str(result)
    assert result.to_json()["warnings"] == list(result.warnings)
    assert not check(two_switches()).warnings


def fails_at_the_third():
    for _ in range(3):
        yield sync(request=A)
    raise AssertionError("<third>")


def hot_loop_of_three():
    while True:
        for event in (A, B, C):
            yield sync(request=event, hot=True)


def stuck_at_the_third():
    for _ in range(3):
        yield sync(request=A)
    yield sync(request=B, block=B)


@pytest.mark.parametrize("thread", [fails_at_the_third, hot_loop_of_three, stuck_at_the_third])
def test_no_trace_is_longer_than_the_depth_limit(thread):
    assert len(check(program_of(thread), max_depth=3).violation.trace) == 3
    result = check(program_of(thread), max_depth=2)
    assert (result.verdict, result.reason) == (
        "incomplete",
        "stopped at the depth limit of 2 events",
    )


def test_no_witness_is_longer_than_the_depth_limit():
    program = program_of(lambda: switch(1))
    program.sometimes("off", "off")
    assert check(program, max_depth=2).verdict == "holds"
    result = check(program, max_depth=1)
    assert (result.verdict, result.witnesses) == ("incomplete", {})


def test_the_graph_has_the_edge_that_fails():
    graph = check(program_of(fails_at_the_third), graph=True).graph
    data = graph.to_json()
    assert data["edges"][-1] == {"source": 2, "target": 3, "event": "a"}
    assert [node["failure"] is None for node in data["nodes"]] == [True, True, True, False]
    assert "failed an assertion: <third>" in graph.to_networkx().nodes[3]["failure"]
    assert '2 -> 3 [label="a"]' in graph.to_dot()


@pytest.mark.parametrize("kind", [BaseException, GeneratorExit, asyncio.CancelledError])
@pytest.mark.parametrize("part", ["b-thread", "effect", "query", "invariant"])
def test_any_exception_is_a_violation_that_replays(kind, part):
    def fail(*_):
        raise kind

    def thread():
        yield sync(request=A)
        if part == "b-thread":
            fail()

    program = program_of(thread)
    program.entity("thing")
    if part == "effect":
        program.effect(A, fail)
    elif part != "b-thread":
        (program.query if part == "query" else program.always)("faulty", fail)
    violation = check(program).violation
    assert (violation.kind, violation.source.split()[0]) == ("exception", part)
    with pytest.raises(ProgramError, match=f"raised {kind.__name__}"):
        program.replay(violation.trace)


def test_the_memory_limit_gives_no_verdict():
    result = check(program_of(counter), max_memory=1)
    assert (result.verdict, result.reason) == ("incomplete", "stopped at the memory limit of 1 MB")


def test_a_limit_without_words_is_still_no_proof(monkeypatch):
    def stop(progress):
        raise LimitReached

    def once():
        yield sync(request=Event("a"))

    monkeypatch.setattr("verification.checker.search._PROGRESS_SECONDS", -1)
    program = Program()
    program.add(once)
    result = check(program, progress=stop)
    assert (result.verdict, result.reason) == ("incomplete", "stopped at a limit")


def test_a_plain_check_loads_no_numpy():
    script = (
        "import sys, bp, verification; "
        "assert verification.check(bp.Program()) and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
