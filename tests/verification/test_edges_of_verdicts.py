"""Verdicts in rare cases, each of which one line of the verifier decides."""

from bp import Event, Program, choose, sync
from games import load_game
from players import Player, load_player
from verification import check
from verification.play import confirmation
from verification.play.engines import verify_seat

ASK, ANSWER = Event("ask"), Event("answer")
BOARD = "mnk:columns=3,rows=2,connect=3"


def test_the_search_finds_a_hang_without_the_help_of_the_audit():
    def asker():
        yield sync(request=ASK)
        yield sync(wait_for=ANSWER)

    program = Program()
    program.add(asker)
    result = check(program)
    assert (result.violation.kind, result.reason) == ("hang", None)


def test_b_threads_that_wait_for_each_other_before_any_event_do_not_hang():
    def partner(own, awaited):
        if (yield choose([False, True])):
            yield sync(request=own)
        yield sync(wait_for=awaited)

    program = Program()
    program.add(partner, ASK, ANSWER)
    program.add(partner, ANSWER, ASK)
    result = check(program)
    assert (result.verdict, result.reason) == ("holds", None)


def test_a_violation_brings_no_probabilities_that_rest_on_the_order_of_a_set():
    def greeter(names):
        while True:
            yield sync(request=Event(next(iter(names))), hot=True)

    program = Program()
    program.add(greeter, frozenset({"ann", "bob"}))
    program.sometimes("ann is greeted", "ann")
    result = check(program, probabilities=True)
    assert (result.violation.kind, result.probabilities) == ("hot-cycle", {})
    assert any("depends on the order of a set" in warning for warning in result.warnings)


def test_a_stall_is_a_counterexample():
    silent = Player(load_game(BOARD), ())
    assert verify_seat(silent, "O").counterexample == ["stall"]


def test_a_runtime_that_was_stopped_is_not_said_to_have_confirmed(monkeypatch):
    walk = confirmation.verify_noting_decisions
    monkeypatch.setattr(
        confirmation, "verify_noting_decisions", lambda player, first, _: walk(player, first, 2)
    )
    verdict = confirmation.confirm(load_player("random", BOARD), "X", 10_000)
    assert (verdict.engine, verdict.basis) == ("kernel", "exhaustive")
    assert "2 states" in verdict.engines["runtime"]
