import pytest

from bp import Event, Program, ProgramError, Trace, in_context, sync
from verification import load_trace, save_trace

FILL = Event("fill")


def tank(role="block", predicate=lambda event, now, after: after.query("overfull")):
    def guard():
        yield sync(**{role: FILL & in_context(predicate)})

    program = Program()
    program.entity("tank", level=0)
    program.query("overfull", lambda tank: tank.level > 1)
    program.effect(FILL, lambda c, event: c.update("tank", level=c["tank"].level + 1))
    program.effect("drain", lambda c, event: c.update("tank", level=0))
    program.add(guard)
    return program


def test_an_external_event_waits_until_the_context_allows_it():
    run = tank().start()
    run.post(FILL)
    run.post(FILL)
    assert (run.step(), run.step(), run.why_not(FILL).blocked_by) == (FILL, None, ("guard",))
    assert run.context["tank"].level == 1
    run.post(Event("drain"))
    assert (run.step(), run.step()) == (Event("drain"), FILL)
    save_trace(run.trace, "trace.json")
    assert tank().replay(load_trace("trace.json").trace).trace == run.trace
    with pytest.raises(ValueError, match="blocked by guard"):
        tank().replay(Trace([FILL, FILL], external=[0, 1]))


@pytest.mark.parametrize(
    ("role", "predicate", "cause"),
    [
        ("wait_for", lambda event, now, after: True, "can only be blocked"),
        ("interrupt", lambda event, now, after: True, "can only be blocked"),
        ("block", lambda event, now, after: now.remove("tank"), "only an effect"),
        ("block", lambda event, now, after: after.remove("tank"), "only an effect"),
    ],
)
def test_other_uses_fail(role, predicate, cause):
    run = tank(role, predicate).start()
    run.post(FILL)
    with pytest.raises(ProgramError, match=cause):
        run.step()
