import math
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from bp import ContextError, Entity, Event, Listener, Program, choose, current_context, sync
from verification import check

WHOLE = [np.int8, np.uint8, np.int64, np.uint64]
REAL = [*WHOLE, np.float16, np.float32, np.float64, np.longdouble, np.array, Fraction, Decimal]


def job(number, priority):
    yield sync(request=Event("run", number), priority=priority)


def jobs(*priorities):
    program = Program()
    for number, priority in enumerate(priorities):
        program.add(job, number, priority)
    return program


@pytest.mark.parametrize("kind", REAL)
def test_priorities(kind):
    program = jobs(kind(1), kind(3), -1, 2.5, kind(0), 10**400)
    assert [event.data for event in program.run()] == [5, 1, 3, 0, 4, 2]
    result = check(jobs(kind(1), kind(3), kind(2)))
    assert (result.verdict, result.states) == ("holds", 4)


def test_priorities_compare_exactly():
    assert len(jobs(np.True_, 1, np.float32(1), Fraction(1)).start().selectable()) == 4
    assert jobs(np.float32(2**24), 2**24 + 1).start().selectable() == (Event("run", 1),)
    assert jobs(np.uint64(2**63 + 1), 2.0**63).start().selectable() == (Event("run", 0),)


@pytest.mark.parametrize(
    "wrong",
    [math.nan, np.float32("nan"), Decimal("nan"), np.complex128(1), np.str_("1"), np.ones(1), None],
)
def test_what_is_no_number_is_refused(wrong):
    with pytest.raises(TypeError, match="not a number"):
        sync(priority=wrong)
    with pytest.raises(TypeError, match="not a number"):
        Program().start().post(Event("ring"), wrong)
    with pytest.raises(ValueError, match="not a number from 0 up"):
        choose({"heads": wrong})


@pytest.mark.parametrize("kind", REAL)
def test_a_posted_priority(kind):
    with jobs(1, 3).start() as run:
        run.post(Event("ring"), kind(2))
        assert str(run.finish()) == "run(1), ring, run(0)"


def tosses(weights):
    def toss():
        while True:
            yield sync(request=Event((yield choose(dict(zip("abcd", weights, strict=True))))))

    program = Program()
    program.add(toss)
    return program


@pytest.mark.parametrize("kind", REAL)
def test_weights_even_if_their_sum_overflows(kind):
    weights = [120, 0, 100, 90]
    assert tosses([*map(kind, weights)]).run(1, max_steps=30) == tosses(weights).run(
        1, max_steps=30
    )


@pytest.mark.parametrize("kind", WHOLE)
def test_seeds_and_step_limits(kind):
    program = tosses([1, 1, 1, 1])
    assert program.run(kind(7), max_steps=kind(30)) == program.run(7, max_steps=30)


def story(kind):
    """Return all that can be seen of a run whose ids, data and arguments are of one kind."""

    def visit(room, extra):
        yield sync(request=Event("visit", (kind(room.id), extra)))
        assert kind(10) in current_context()

    def open_next(context, event):
        if event.data[0] == 2:
            context.update(kind(10), open=True)
            context.add(kind(3), open=True)
            context.remove(kind(2))

    program, names, listener = Program(), [], Listener()
    listener.thread_started = names.append
    program.entity(kind(2), open=True)
    program.entity(kind(10), open=False)
    program.query("open", lambda room: current_context()[kind(room.id)].open)
    program.bind("open", visit, kind(7))
    program.effect("visit", open_next)
    run = program.start(seed=1, listeners=[listener])
    with pytest.raises(ContextError, match=r"no entity 4$"):
        run.context[kind(4)]
    return str(run.finish()), names, repr(list(run.context)), check(program).states


@pytest.mark.parametrize("kind", WHOLE)
def test_entity_ids_and_names(kind):
    assert story(kind) == story(int)
    assert story(kind)[1] == ["visit(7)[2]", "visit(7)[3]", "visit(7)[10]"]


@pytest.mark.parametrize("wrong", [np.True_, np.float64(1), np.timedelta64(1, "ns")])
def test_other_ids_are_still_refused(wrong):
    with pytest.raises(TypeError, match="text or a whole number"):
        Entity(wrong)


def test_data_keeps_its_type():
    assert type(Event("count", np.uint8(1)).data) is type(Entity(1, n=np.uint8(1)).n) is np.uint8


def test_the_runtime_needs_only_the_standard_library(root):
    code = "import bp, fractions; bp.sync(priority=fractions.Fraction(1, 2))"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=root, check=True)
