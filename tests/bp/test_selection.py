import os
import subprocess
import sys
from collections import Counter

import pytest

from bp import Event, Program, first_in_order, sync

A, B, C = Event("a"), Event("b"), Event("c")


def bid(statement):
    yield statement


def program_of(*statements):
    program = Program()
    for statement in statements:
        program.add(bid, statement)
    return program


def test_events_are_immutable_values():
    data = {"items": [1, 2]}
    event = Event("order", data)
    data["items"].append(3)
    assert event == Event("order", {"items": (1, 2)})
    assert len({event, Event("order", {"items": [1, 2]})}) == 1
    with pytest.raises(AttributeError):
        event.name = "other"
    with pytest.raises(TypeError):
        event.data["items"] = ()
    with pytest.raises(TypeError, match="can change"):
        Event("raw", bytearray(1))


def test_blocks_come_before_priorities():
    program = program_of(sync(request=A, priority=9), sync(request=B, priority=-3), sync(block=A))
    trace = program.run()
    assert trace == [B]
    assert trace.outcome == "deadlock"


def test_zero_and_negative_priorities_are_ordinary():
    program = program_of(
        sync(request=A, priority=-1), sync(request=B), sync(request=C, priority=0.5)
    )
    assert program.run() == [C, B, A]


def test_tied_events_count_once_each():
    program = program_of(*[sync(request=A)] * 9, sync(request=B))
    firsts = Counter(program.run(seed)[0] for seed in range(1000))
    assert 440 < firsts[B] < 560


def test_a_program_is_a_reusable_recipe():
    program = program_of(sync(request=A), sync(request=B), sync(request=C))
    assert program.run(seed=4) == program.run(seed=4)
    assert len({program.run(seed) for seed in range(60)}) == 6


def test_the_yield_returns_the_selected_event():
    def echo():
        event = yield sync(wait_for=[A, B])
        yield sync(request=Event("saw", event.name))

    program = program_of(sync(request=B))
    program.add(echo)
    assert program.run() == [B, Event("saw", "b")]


def test_strategies():
    program = program_of(sync(request=[B, A]), sync(request=C), sync(request=A, priority=-1))
    assert program.run(strategy=first_in_order) == [B, C, A]
    assert program.run(strategy=lambda requests, random: requests[-1].event) == [A, C]


def output_of(code, hash_seed):
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_a_set_of_requests_gives_the_same_run_in_any_process():
    code = (
        "from bp import *\n"
        "def go():\n"
        "    for _ in range(20): yield sync(request={Event(n) for n in 'abcdef'})\n"
        "p = Program(); p.add(go); print(p.run(seed=1))"
    )
    assert output_of(code, "1") == output_of(code, "2")


def test_importing_bp_loads_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import bp\n"
        "names = {name.split('.')[0] for name in set(sys.modules) - before}\n"
        "print(sorted(names - sys.stdlib_module_names))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['bp']"


def test_sets_inside_events_and_options_have_one_order_in_every_process():
    code = """if True:
        from bp import Entity, Event, Program, choose, sync
        pairs = {frozenset(pair) for pair in ("az", "by", "cx")}
        def picker():
            print(*sync(request={Event("e", pair) for pair in pairs}).request)
            yield choose(pairs)
            yield sync(request=Event("e", [{"tags": {"b", "a", 10, 9}}]))
        program = Program()
        program.add(picker)
        trace = program.run(seed=1)
        print(*trace.choices, repr(trace[0]), Entity(1, tags={"b", "a"}), sep="\\n")
    """
    for seed in "123":
        assert output_of(code, seed).splitlines() == [
            "e({'a', 'z'}) e({'b', 'y'}) e({'c', 'x'})",
            "picker chose {'a', 'z'}",
            "Event('e', ({'tags': frozenset({9, 10, 'a', 'b'})},))",
            "Entity(1, tags=frozenset({'a', 'b'}), kind=None)",
        ]
