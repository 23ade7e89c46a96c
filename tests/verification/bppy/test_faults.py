"""What BPpy lets pass in silence, and events that carry containers."""

import bppy
import pytest
from bppy import All, BEvent, choice, sync, thread

from bpevo import from_bppy
from verification import check, replay_trace, save_trace

SELL = BEvent("sell")
SHELF = [0]


class Stock(BEvent):
    def __init__(self, counts):
        super().__init__("stock")
        self.counts = counts


def program_of(*functions):
    strategy = bppy.SimpleEventSelectionStrategy
    return from_bppy(lambda: bppy.BProgram([made() for made in functions], None, strategy()))


@thread
def mistyped():
    yield sync(request=SELL)
    assert {"tea": 3}["Tea"]


def delegating():
    yield from mistyped()


@thread
def bad_weights():
    yield choice({"a": -1})


@pytest.mark.parametrize(
    ("function", "error"),
    [(mistyped, "KeyError: 'Tea'"), (delegating, "KeyError: 'Tea'"), (bad_weights, "ValueError")],
)
def test_an_error_is_a_violation_that_names_the_users_line(function, error):
    message = check(program_of(function)).violation.message
    assert error in message and "test_faults.py:" in message


@pytest.mark.parametrize("key", ["waitfor", "wait_for", "wait", "requets", "Block", "must_finish"])
def test_a_misspelt_key_is_an_error_with_its_line(key):
    def bidder():
        yield sync(**{key: SELL})

    message = check(program_of(bidder)).violation.message
    assert f"ignores the key {key!r}" in message
    assert f"test_faults.py:{bidder.__code__.co_firstlineno + 1}" in message


def test_a_bid_may_carry_other_keys():
    def bidder():
        while True:
            yield sync(request=SELL, localReward=1, interrupt=None, note="daily")

    assert check(program_of(bidder))


@thread
def clerk():
    counts = [0, {"tea": [1], "cups": {2}}]
    for _ in range(2):
        event = yield sync(request=Stock(counts))
        counts = [event.counts[0] + 1, event.counts[1]]


def test_containers_that_nobody_changes_arrive_as_they_are(tmp_path):
    def reader(most):
        while True:
            count, rest = (yield sync(waitFor=All())).counts
            assert count <= most and rest == {"tea": [1], "cups": {2}}

    assert check(program_of(clerk, lambda: reader(1)))
    failing = program_of(clerk, lambda: reader(0))
    save_trace(check(failing).violation, file := tmp_path / "trace.json")
    assert len(replay_trace(failing, file).violation.trace) == 2


@thread
def keeps_its_list():
    counts = [0]
    yield sync(request=Stock(counts))
    counts[0] = 1
    yield sync(request=SELL)


@thread
def offers():
    yield sync(request=Stock([0]))
    yield sync(request=BEvent("pause"))
    yield sync(request=SELL)


@thread
def changes_it_later():
    counts = (yield sync(waitFor=All())).counts
    yield sync(waitFor=All())
    counts[0] = 1


@thread
def changes_a_global():
    yield sync(request=Stock(SHELF))
    SHELF[0] = 1
    yield sync(request=SELL)


@thread
def asks_identity():
    event = yield sync(request=Stock(SHELF))
    assert event.counts is not SHELF
    yield sync(request=SELL)


@pytest.mark.parametrize(
    "threads", [[keeps_its_list], [offers, changes_it_later], [changes_a_global], [asks_identity]]
)
def test_a_list_that_bppy_shares_never_gives_a_false_holds(threads):
    @thread
    def auditor():
        event = yield sync(waitFor=All())
        yield sync(waitFor=SELL)
        assert event.counts == [0]

    SHELF[:] = [0]
    assert check(program_of(*threads, auditor)).verdict == "incomplete"
    SHELF[:] = [0]
    strategy = bppy.SimpleEventSelectionStrategy()
    with pytest.raises(AssertionError):
        bppy.BProgram([made() for made in (*threads, auditor)], None, strategy).run()
