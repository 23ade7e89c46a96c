import asyncio
import threading
from collections import Counter

import pytest

from bp import ALL_EVENTS, Event, Listener, Program, ProgramError, choose, named, start, sync, where

A, B, C = Event("a"), Event("b"), Event("c")


def program_of(*functions):
    program = Program()
    for function in functions:
        program.add(function)
    return program


def requests(*events, **options):
    def requester():
        for event in events:
            yield sync(request=event, **options)

    return requester


def test_event_sets():
    big = named("n") & where(lambda event: event.data > 2)
    assert [Event("n", n) in big for n in (2, 3)] == [False, True]
    assert A not in where(lambda event: event.data > 2) & named("n")
    assert [event in A | big for event in (A, B)] == [True, False]
    assert [event in ~(A | B) for event in (A, C)] == [False, True]
    assert [event in ALL_EVENTS & ~A for event in (A, B)] == [False, True]


def test_an_interrupt_cleans_up_through_sub_behaviours_without_seeing_the_event():
    log = []

    def inner():
        try:
            log.append((yield sync(wait_for=A, block=B, interrupt=named("a"))))
        finally:
            log.append("inner")

    def outer():
        try:
            yield from inner()
        finally:
            log.append("outer")

    assert program_of(outer, requests(A), requests(B)).run() == [A, B]
    assert log == ["inner", "outer"]


def test_started_b_threads_do_not_see_the_event_that_started_them():
    def child(number):
        yield sync(wait_for=A)
        yield sync(request=Event("child", number))

    def parent():
        yield sync(wait_for=A)
        yield start(child, 1)
        yield start(child, 1)

    with program_of(parent, requests(A, A)).start() as run:
        run.step()
        assert run.threads == ("requester", "child(1)", "child(1) #2")
        assert run.finish() == [A, A, Event("child", 1)]


def gambler():
    for _ in range(3):
        yield sync(request=Event((yield choose({"heads": 1, "tails": 3, "edge": 0}))))


def test_choices_are_weighted_seeded_and_replayed():
    program = program_of(gambler)
    counts = Counter(event.name for seed in range(400) for event in program.run(seed))
    assert counts.keys() == {"heads", "tails"}
    assert 250 < counts["heads"] < 350
    for seed in range(10):
        trace = program.run(seed)
        assert program.replay(trace).trace == trace == program.run(seed)


def test_replay_refuses_an_event_that_cannot_happen():
    with pytest.raises(
        ValueError, match=r"after 1 events, c cannot be selected\s+nothing requests"
    ):
        program_of(requests(A, B)).replay([A, C])


def test_step_limit_and_outcomes():
    program = program_of(requests(A, B, C))
    assert [program.run(max_steps=n).outcome for n in (0, 2, 3, 4)] == ["limit"] * 2 + [
        "finished"
    ] * 2
    program.end_on(B)
    assert (program.run(), program.run().outcome) == ([A, B], "ended")


def test_listeners():
    log = []

    class Recorder(Listener):
        def thread_started(self, name):
            log.append(f"+{name}")

        def thread_ended(self, name):
            log.append(f"-{name}")

        def closed(self, trace):
            log.append(trace.outcome)

    program_of(requests(A)).run(listeners=[Recorder(), log.append])
    assert log == ["+requester", A, "-requester", "finished"]


def guard():
    yield sync(block=B, wait_for=C)


def test_why_not():
    run = program_of(requests(A), requests(B, priority=9), requests(C, priority=1), guard).start()
    assert [request.thread for request in run.why_not(A).outranked_by] == ["requester #3"]
    assert run.why_not(B).blocked_by == ("guard",)
    assert run.why_not(C).selectable
    assert "nothing requests it" in str(run.why_not(Event("d")))


def test_external_events_obey_blocks_and_replay():
    program = program_of(guard, requests(A))
    run = program.start()
    for event in (B, C):
        run.post(event)
    run.post(Event("urgent"), priority=1)
    trace = run.finish()
    assert trace == [Event("urgent"), A, C, B]
    assert program.replay(trace).trace == trace


def test_serving_events_from_other_threads():
    run = Program().start()

    def post(name):
        for number in range(300):
            run.post(Event(name, number))

    posters = [threading.Thread(target=post, args=(name,)) for name in "abc"]
    server = threading.Thread(target=run.serve)
    for thread in (server, *posters):
        thread.start()
    for thread in posters:
        thread.join()
    run.stop()
    server.join(10)
    for name in "abc":
        assert [event.data for event in run.trace if event.name == name] == list(range(300))


def test_serving_under_asyncio():
    program = program_of(guard)
    program.end_on(B)

    async def main():
        run = program.start()
        served = asyncio.create_task(run.serve_async())
        run.post(B)
        await asyncio.to_thread(run.post, C)
        return await asyncio.wait_for(served, 10)

    assert asyncio.run(main()) == [C, B]


def line_of(function, offset):
    return f"test_running.py:{function.__code__.co_firstlineno + offset}: "


def test_errors_name_their_source_line_and_trace():
    def divide():
        yield sync(wait_for=B)
        yield sync(priority=1 / 0)

    with pytest.raises(
        ProgramError, match=line_of(divide, 2) + "b-thread divide raised Zero"
    ) as caught:
        program_of(divide, requests(A, B)).run()
    assert caught.value.trace == [A, B]
    assert isinstance(caught.value.__cause__, ZeroDivisionError)

    program = program_of(requests(A))
    program.entity("box")
    program.effect(A, lambda context, event: context.update("missing"))
    with pytest.raises(ProgramError, match=r"effect <lambda> .* no entity 'missing'\n.*: a"):
        program.run()
    program.query("heavy", lambda box: box.weight > 1)
    with pytest.raises(ProgramError, match=r"query 'heavy' .* has no 'weight'"):
        program.run()


def test_bad_yields_point_at_the_users_line():
    def wrong():
        yield "X"

    def outer():
        yield from wrong()

    def holed():
        yield sync(request=[A, None])

    def stubborn():
        try:
            yield sync(interrupt=A)
        finally:
            yield sync(request=B)

    with pytest.raises(ProgramError, match=line_of(wrong, 1) + r".*write: yield sync\(request=Ev"):
        program_of(outer).run()
    with pytest.raises(ProgramError, match=line_of(holed, 1) + ".*request holds None"):
        program_of(holed).run()
    with pytest.raises(ProgramError, match=line_of(stubborn, 4) + ".*clean-up may not yield"):
        program_of(stubborn, requests(A)).run()
    with pytest.raises(TypeError, match=r"write \(wrong, argument\)"):
        Program().add(wrong())
