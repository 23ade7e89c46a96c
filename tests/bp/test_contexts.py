import pytest

from bp import ALL_EVENTS, Event, Program, ProgramError, current_context, sync

ON, OFF, TICK = Event("on"), Event("off"), Event("tick")


def script(*events):
    for event in events:
        yield sync(request=event, priority=-1)


def lamp_program(copy, *events, lit=False):
    program = Program()
    program.entity("lamp", lit=lit, ticks=0)
    program.query("lit", lambda lamp: lamp.lit)
    program.effect([ON, OFF], lambda context, event: context.update("lamp", lit=event == ON))
    program.effect(TICK, lambda context, _: context.update("lamp", ticks=context["lamp"].ticks + 1))
    program.bind("lit", copy)
    program.add(script, *events)
    return program


def glow(lamp):
    yield sync(request=Event("glow"))


def names(trace):
    return " ".join(event.name for event in trace)


def test_entities_that_match_at_the_start_get_copies_at_once():
    assert names(lamp_program(glow, TICK, lit=True).run()) == "glow tick"


def test_staying_restarts_nothing_and_returning_starts_afresh():
    assert names(lamp_program(glow, ON, TICK, ON, OFF, ON).run()) == "on glow tick on off on glow"


def test_a_copy_sees_neither_the_event_that_starts_it_nor_the_one_that_ends_it():
    seen = []

    def watch(lamp):
        try:
            while True:
                seen.append((yield sync(wait_for=ALL_EVENTS)))
        finally:
            seen.append(current_context()["lamp"].lit)

    lamp_program(watch, ON, TICK, OFF, TICK).run()
    assert seen == [TICK, False]


def test_b_threads_resume_after_the_effect():
    def report(lamp):
        yield sync(wait_for=TICK)
        yield sync(request=Event("ticks", (lamp.ticks, current_context()["lamp"].ticks)))

    assert lamp_program(report, TICK, lit=True).run()[-1].data == (0, 1)


def test_effects_add_and_remove_entities():
    def greet(guest):
        yield sync(request=Event("hello", guest.id))
        yield sync(block=TICK)

    program = Program()
    program.query("guests", kind="guest")
    program.bind("guests", greet)
    program.effect("arrive", lambda context, event: context.add(event.data, "guest"))
    program.effect("leave", lambda context, event: context.remove(event.data))
    program.add(script, Event("arrive", 2), Event("arrive", 1), Event("leave", 2), TICK)
    with program.start() as run:
        assert names(run.finish()) == "arrive hello arrive hello leave"
        assert [guest.id for guest in run.context.query("guests")] == [1]


def test_a_query_follows_the_other_entities_that_it_reads():
    program = lamp_program(glow, TICK, TICK, TICK)
    program.entity("alarm", "alarm", lit=False, at=2)
    program.query("due", lambda alarm: current_context()["lamp"].ticks == alarm.at, kind="alarm")
    program.bind("due", glow)
    assert names(program.run()) == "tick tick glow tick"


@pytest.mark.parametrize(
    "change",
    [
        lambda lamp: setattr(lamp, "lit", False),
        lambda lamp: current_context().update("lamp", lit=False),
        lambda lamp: current_context().add("other"),
        lambda lamp: current_context().remove("lamp"),
    ],
)
def test_a_b_thread_may_not_change_the_context(change):
    def meddle(lamp):
        change(lamp)
        yield sync()

    with pytest.raises(ProgramError, match=r"meddle\['lamp'\].*only an effect"):
        lamp_program(meddle, ON).run()


def test_a_step_does_not_touch_idle_copies():
    asked = []

    def idle(room):
        yield sync(wait_for=Event("wake", room.id))

    program = Program()
    for number in range(200):
        program.entity(number, "room", visits=0)
    program.query("rooms", lambda room: not asked.append(room.id), kind="room")
    program.bind("rooms", idle)
    program.effect(TICK, lambda context, _: context.update(7, visits=1))
    program.add(script, TICK)
    with program.start() as run:
        asked.clear()
        run.step()
    assert asked == [7]
