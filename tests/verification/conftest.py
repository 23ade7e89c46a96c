import pytest

from verification.checker.audit import auditor
from verification.checker.audit.processes import Here
from verification.checker.purity.monitor import Monitor
from verification.checker.space import threads


@pytest.fixture
def quick_audit(monkeypatch):
    """For many pure programs from one generator: audit each in this process, without a fork.

    They share their source, so it is not searched for chance again each time either.
    """
    monkeypatch.setattr(auditor, "clean_executor", lambda program, reach: Here(program))
    monkeypatch.setattr(Monitor, "left_to_chance", lambda monitor: None)


@pytest.fixture
def short_hunt(monkeypatch):
    """For a refused program with no failure to find, which would take 200 processes."""
    monkeypatch.setattr(auditor, "_HUNT_RUNS", 5)


@pytest.fixture
def unaudited(monkeypatch):
    """The audit would hide a fault of the search. Every step is taken on a copy, if it can be."""
    monkeypatch.setattr(auditor.Auditor, "audit", lambda *given: [])
    monkeypatch.setattr(auditor.Auditor, "confirm", lambda self, violation: violation)
    monkeypatch.setattr(threads, "_CHEAP_REPLAY", 0)
