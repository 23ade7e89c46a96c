"""Faults that a search on diagrams meets only after its first stage, or in a later round."""

import pytest

import bpevo
from bp import Event, Program, in_context, sync
from verification import check
from verification.checker.symbolic import search
from verification.plants.plant import load_plant
from verification.plants.symbolic import checking

pytestmark = pytest.mark.usefixtures("quick_audit")


@pytest.fixture
def chaining_alone(monkeypatch):
    """The layers would find a fault of so small a program before chaining has a turn."""
    monkeypatch.setattr(search, "_FIRST_TURN", 0)
    monkeypatch.setattr(search, "_CHAINING_SHARE", 10**12)
    monkeypatch.setattr(search, "_FIRST_WALK", 1)


def count_and_then(steps, last):
    for number in range(steps):
        yield sync(request=Event("count", number))
    yield last


def fault_of(program):
    result = check(program, engine="symbolic")
    assert (result.engine, result.verdict) == ("symbolic", "violated")
    return result.violation.kind, len(result.violation.trace)


def test_chaining_finds_a_hang(chaining_alone):
    program = Program()
    program.add(count_and_then, 8, sync(wait_for=Event("never")))
    assert fault_of(program) == ("hang", 8)


def test_chaining_finds_a_block_that_fails(chaining_alone):
    def guard():
        yield sync(block=in_context(lambda event, now, after: event.name == "risky" and 1 / 0))

    program = Program()
    program.add(count_and_then, 8, sync(request=Event("risky")))
    program.add(guard)
    assert fault_of(program) == ("exception", 8)


def test_saturation_finds_a_deadlock_of_a_model(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "_RINGS_KEPT", 2)
    (tmp_path / "counter.cif").write_text("""
        plant counter:
          controllable up; disc int[0..8] n = 0;
          location: initial; edge up when n < 8 do n := n + 1;
        end""")
    assert fault_of(bpevo.load_program(tmp_path / "counter.cif")) == ("deadlock", 8)


def test_synthesis_gives_up_a_state_whose_only_way_back_it_has_lost(tmp_path):
    (tmp_path / "trap.cif").write_text("""
        plant trap:
          controllable enter, wait, climb, leave; uncontrollable fall;
          location outside: initial; marked; edge enter goto inside;
          location inside: edge wait; edge climb goto ladder;
          location ladder: edge leave goto outside; edge fall goto pit;
          location pit: edge wait;
        end""")
    best = load_plant(tmp_path / "trap.cif").symbolic_controller()
    assert (best.states, best.transitions) == (1, 0)
