"""Asking a game in Python all its questions again, in another order, before a proof rests on it.

States that compare equal share one record. One that holds other contents than the record's
own is a *twin*. It is played out in full, and must give that record's answers throughout.
Round a loop, twins may go on without end, as when a state hides a count. That is refused.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError, quoted
from games.arena import SIDES, Side, other
from games.coded.answers import CheckedRules, StateRecord, with_line
from games.coded.inspection import Chance, ChanceWatch, Holdings

MAX_TWINS = 1_000_000
_MOST_ROUNDS = 100
"""How often one line of play may return to a state, each time with other contents."""
_VISITS_WHILE_IT_CHANGES = 2_000
"""For how many positions in all a game is asked again if it never stops changing itself."""
_PURE = "an answer may depend only on the state that is given, not on chance or earlier calls"


class Examiner:
    """Asks a game again, and raises `InputError` if it gives another answer or uses chance."""

    def __init__(self, code: CheckedRules, starts: Mapping[Side, StateRecord]) -> None:
        self._code, self._starts = code, starts
        self._holdings = None if code.is_ours else Holdings(code.rules).values
        """What the user's object held when it was last examined."""

    def examine(self, records: Sequence[StateRecord], first: Side | None) -> None:
        """Ask for all the answers in these records.

        `first` opened the games that they are from. With `None` those are not solved, so twins are
        not played out.
        """
        rules = self._code.rules
        before = Holdings(rules)
        watch = ChanceWatch(before)
        examination = _Examination(self._code, self._starts, watch, plays_twins=first is not None)
        watch.run(partial(examination.ask_all, records[::-1], other(first or "X")))
        after = Holdings(rules)
        if not (self._holdings == before.values == after.values):
            # It writes to itself or to a global. That may be a cache or a count, or a part of the
            # state, which shows best right after the move that set it.
            examination.asks_on_arrival = True
            for _ in range(1 + _VISITS_WHILE_IT_CHANGES // (2 * len(records) + 1)):
                examination.ask_all(records, "X")
                examination.ask_all(records[::-1], "O")
                before, after = after, Holdings(rules)
                if before.values == after.values:
                    break
        self._holdings = after.values

    def examine_briefly(self, record: StateRecord) -> None:
        """Ask only about the starts, one state and its successors."""
        examination = _Examination(self._code, self._starts, None, plays_twins=False)
        examination.asks_on_arrival = True
        examination.ask_all([record], None)


class _Examination:
    """The questions of one examination, and the twins that they bring up."""

    def __init__(
        self,
        code: CheckedRules,
        starts: Mapping[Side, StateRecord],
        watch: ChanceWatch | None,
        plays_twins: bool,
    ) -> None:
        self.code, self.starts, self.watch = code, starts, watch
        self.plays_twins = plays_twins
        self.asks_on_arrival = False
        self._twins: list[tuple[StateRecord, Any]] = []
        self._twins_met: set[tuple[int, int]] = set()

    def ask_all(self, records: Sequence[StateRecord], last_opener: Side | None) -> None:
        """Ask about the starts, and then about each record and each twin that turns up."""
        self._twins_met.clear()
        for first in SIDES:
            if start := self.starts.get(first):
                self._arrive(start, self._ask(start, "start", first), "start", start.state)
        if last_opener:
            # This shows a game that notes the opener on itself. It need not let both sides open.
            with contextlib.suppress(InputError):
                self.code.ask("start", last_opener)
        for record in records:
            if self.code.contents(record.state) != record.contents:
                problem = f"changed the earlier state {quoted(record.state)}; make a new one"
                raise self._fault(record, "play", problem)
            self._visit(record, record.state)
        self._play_twins()

    def _play_twins(self) -> None:
        """Visit the twins depth first, and count how often each record is on the present line."""
        line: list[tuple[StateRecord, int]] = []  # With how many twins waited when it was entered.
        rounds = Counter[StateRecord]()
        while self._twins:
            while line and len(self._twins) <= line[-1][1]:
                rounds[line.pop()[0]] -= 1
            record, state = self._twins.pop()
            line.append((record, len(self._twins)))
            rounds[record] += 1
            if rounds[record] > _MOST_ROUNDS:
                problem = (
                    f"returns to {quoted(record.state)} again and again, but each time it holds "
                    "something else; leave out of a state what `==` does not compare"
                )
                raise self._fault(record, "play", problem)
            self._visit(record, state)

    def _visit(self, record: StateRecord, state: Any) -> None:
        ask_to_go_on()
        self._compare_answers(record, state)
        for move, child in zip(record.moves, record.following, strict=True):
            if child is not None:
                after = self._ask(record, "play", state, move.name)
                self._arrive(child, after, "play", state, record)

    def _compare_answers(self, record: StateRecord, state: Any) -> None:
        kept: dict[str, Any] = {"moves": tuple([move.name for move in record.moves])}
        if record.moves:
            kept["turn"] = record.moves[0].side
        else:
            kept["winner"] = record.result
        if record.facts is not None:
            kept["facts"] = record.facts
        for method, answer in kept.items():
            again = self._ask(record, method, state)
            if again == answer:
                continue
            # A twin may list its moves in another order, as equal sets do.
            is_twin = state is not record.state
            if not (is_twin and method == "moves" and set(again) == set(answer)):
                raise self._disagreement(record, method, state, answer, again)

    def _arrive(
        self,
        record: StateRecord,
        state: Any,
        method: str,
        asked: Any,
        source: StateRecord | None = None,
    ) -> None:
        """Compare a state with its record's. `method` gave it, for the state that was `asked`."""
        contents = self.code.contents(state)
        if contents == record.contents:
            if self.asks_on_arrival:
                self._compare_answers(record, record.state)
            return
        if self.code.differ(method, state, record.state):
            raise self._disagreement(source or record, method, asked, record.state, state)
        twin = record.number, hash(contents)
        if self.plays_twins and twin not in self._twins_met:
            self._twins_met.add(twin)
            self._twins.append((record, state))
        if len(self._twins_met) > MAX_TWINS:
            problem = (
                f"gave over {MAX_TWINS:,} states that equal another but hold something else, "
                "too many to check; leave out of a state what `==` does not compare"
            )
            raise self._fault(record, method, problem)

    def _ask(self, record: StateRecord, method: str, *arguments: Any) -> Any:
        question: Callable[..., Any]
        if method in ("start", "play"):  # Their own methods would ask twice.
            question, arguments = self.code.ask, (method, *arguments)
        else:
            question = getattr(self.code, method)
        try:
            return self.watch.call(question, *arguments) if self.watch else question(*arguments)
        except Chance as chance:
            raise self._fault(record, method, f"{chance}, but a game may have no chance") from None
        except InputError as error:
            raise with_line(error, record.line()) from error.__cause__

    def _disagreement(
        self, record: StateRecord, method: str, state: Any, answer: Any, again: Any
    ) -> InputError:
        if state is record.state:
            problem = f"gave {quoted(answer)} and later {quoted(again)}; {_PURE}"
        else:
            problem = (
                f"gave {quoted(answer)} for {quoted(record.state)}, but {quoted(again)} for "
                f"{quoted(state)}, which compares equal; `==` must tell such states apart"
            )
        return self._fault(record, method, problem)

    def _fault(self, record: StateRecord, method: str, problem: str) -> InputError:
        return with_line(self.code.fault(method, problem), record.line())
