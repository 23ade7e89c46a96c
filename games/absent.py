"""What stands in for a game whose code a data file cannot hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

from bpfiles import InputError, quoted


@dataclass(frozen=True)
class AbsentGame:
    """A game in Python, or a board with a user's `facts`, as a data file knows it.

    Any use of it asks for the game itself.
    """

    name: str
    fingerprint: str
    facts: tuple[str, ...] = ()

    @property
    def advice(self) -> str:
        """What to tell a user who has not supplied it."""
        if self.facts:
            return (
                f"{quoted(self.name)} has facts of your own, and files hold no code; give "
                f"bpevo.with_facts(board, {', '.join(self.facts)}) with --game FILE.py or game="
            )
        return (
            f"{quoted(self.name)} is a game in Python, and files hold no code; "
            "give it with --game FILE.py or game="
        )

    def description(self) -> Any:
        """Return what the file held."""
        facts = {"facts": list(self.facts)} if self.facts else {}
        return {"name": self.name, "fingerprint": self.fingerprint, **facts}

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError(self.advice)

    def __str__(self) -> str:
        return self.name
