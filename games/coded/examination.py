"""Asking a game in Python all its questions again, in another order, before a proof rests on it.

States that compare equal share one position. One that holds other contents than the position's
own is a *twin*. It is played out in full, and must give that position's answers throughout.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from bpfiles import InputError, ask_to_go_on, quoted
from games.arena import SIDES, Side, other
from games.coded.contents import Holdings
from games.coded.position import CodedPosition, moves_leading_there
from games.coded.user_code import Chance, ChanceWatch

if TYPE_CHECKING:
    from games.coded.game import CodedGame

MAX_TWINS = 1_000_000
_VISITS_WHILE_IT_CHANGES = 2_000
"""For how many positions in all a game is asked again if it never stops changing itself."""
_PURE = "an answer may depend only on the state that is given, not on chance or earlier calls"


def examine(game: CodedGame, positions: Sequence[CodedPosition], first: Side | None) -> None:
    """Raise `InputError` unless the game gives all its kept answers again, and uses no chance.

    `first` opened the games that these positions are from. With `None` they are not solved, so
    their twins are not played out.
    """
    rules = game.code.rules
    before = Holdings(rules)
    watch = ChanceWatch(before)
    examination = _Examination(game, watch, plays_twins=first is not None)
    watch.run(partial(examination.ask_all, positions[::-1], other(first or "X")))
    after = Holdings(rules)
    if not (game.holdings == before.values == after.values):
        # It writes to itself or to a global. That may be a cache or a count, or a part of the
        # state, which shows best right after the move that set it.
        examination.asks_on_arrival = True
        for _ in range(1 + _VISITS_WHILE_IT_CHANGES // (2 * len(positions) + 1)):
            examination.ask_all(positions, "X")
            examination.ask_all(positions[::-1], "O")
            before, after = after, Holdings(rules)
            if before.values == after.values:
                break
    game.holdings = after.values


def examine_briefly(position: CodedPosition) -> None:
    """Raise `InputError` unless the starts, a position and its successors are as they were."""
    examination = _Examination(position.game, None, plays_twins=False)
    examination.asks_on_arrival = True
    examination.ask_all([position], None)


class _Examination:
    def __init__(self, game: CodedGame, watch: ChanceWatch | None, plays_twins: bool) -> None:
        self.game, self.code, self.watch = game, game.code, watch
        self.plays_twins = plays_twins
        self.asks_on_arrival = False
        self._twins: list[tuple[CodedPosition, Any]] = []
        self._twins_met: set[tuple[int, int]] = set()

    def ask_all(self, positions: Sequence[CodedPosition], last_opener: Side | None) -> None:
        """Ask about the starts, and then about each position and each twin that turns up."""
        self._twins_met.clear()
        for first in SIDES:
            if start := self.game.starts.get(first):
                self._arrive(start, self._ask(start, "start", first), "start", start.state)
        if last_opener:
            # This shows a game that notes the opener on itself. It need not let both sides open.
            with contextlib.suppress(InputError):
                self.code.ask("start", last_opener)
        for position in positions:
            if self.code.contents(position.state) != position.record.contents:
                problem = f"changed the earlier state {quoted(position.state)}; make a new one"
                raise self._fault(position, "play", problem)
            self._visit(position, position.state)
        while self._twins:
            self._visit(*self._twins.pop())

    def _visit(self, position: CodedPosition, state: Any) -> None:
        ask_to_go_on()
        self._compare_answers(position, state)
        record = position.record
        for move, child in zip(record.moves, record.following, strict=True):
            if child is not None:
                after = self._ask(position, "play", state, move.name)
                self._arrive(child, after, "play", state, position)

    def _compare_answers(self, position: CodedPosition, state: Any) -> None:
        record = position.record
        kept: dict[str, Any] = {"moves": tuple([move.name for move in record.moves])}
        if record.moves:
            kept["turn"] = position.turn
        else:
            kept["winner"] = record.result
        if record.facts is not None:
            kept["facts"] = record.facts
        for method, answer in kept.items():
            again = self._ask(position, method, state)
            # Equal sets need not list their members in the same order.
            if again != answer and (
                method != "moves" or state is record.state or set(again) != set(answer)
            ):
                raise self._disagreement(position, method, state, answer, again)

    def _arrive(
        self,
        position: CodedPosition,
        state: Any,
        method: str,
        asked: Any,
        source: CodedPosition | None = None,
    ) -> None:
        """Compare a state with its position's. `method` gave it, for the state that was `asked`."""
        record = position.record
        if (contents := self.code.contents(state)) != record.contents:
            if self.code.differ(method, state, record.state):
                raise self._disagreement(source or position, method, asked, record.state, state)
            if (
                self.plays_twins
                and (key := (position.number, hash(contents))) not in self._twins_met
            ):
                self._twins_met.add(key)
                self._twins.append((position, state))
            if len(self._twins_met) > MAX_TWINS:
                problem = (
                    f"gave over {MAX_TWINS:,} states that equal another but hold something else, "
                    "too many to check; leave out of a state what `==` does not compare"
                )
                raise self._fault(position, method, problem)
        elif self.asks_on_arrival:
            self._compare_answers(position, record.state)

    def _ask(self, position: CodedPosition, method: str, *arguments: Any) -> Any:
        if method in ("start", "play"):  # Their own methods would ask twice.
            question, arguments = self.code.ask, (method, *arguments)
        else:
            question = getattr(self.code, method)
        try:
            return self.watch.call(question, *arguments) if self.watch else question(*arguments)
        except Chance as chance:
            raise self._fault(
                position, method, f"{chance}, but a game may have no chance"
            ) from None
        except InputError as error:
            raise InputError(
                f"{error}\n{moves_leading_there(position.line())}"
            ) from error.__cause__

    def _disagreement(
        self, position: CodedPosition, method: str, state: Any, answer: Any, again: Any
    ) -> InputError:
        if state is position.state:
            problem = f"gave {quoted(answer)} and later {quoted(again)}; {_PURE}"
        else:
            problem = (
                f"gave {quoted(answer)} for {quoted(position.state)}, but {quoted(again)} for "
                f"{quoted(state)}, which compares equal; `==` must tell such states apart"
            )
        return self._fault(position, method, problem)

    def _fault(self, position: CodedPosition, method: str, problem: str) -> InputError:
        fault = self.code.fault(method, problem)
        return InputError(f"{fault}\n{moves_leading_there(position.line())}")
