"""A policy: a player whose moves depend on the position alone, in a game that is solved."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator

from games import Side, Solution
from verification.analysis import Budget, analyse, visits
from verification.figures import Verification
from verification.places import SolvedPlaces


class Policy:
    """A `MoveGraph` whose nodes are the places of the solved graph.

    `choose` is given a place at which O is to move, and returns the numbers of its ties in order.
    """

    start: Hashable = 0

    def __init__(
        self, solution: Solution, first: Side, choose: Callable[[int], Iterable[int]]
    ) -> None:
        self.places = SolvedPlaces(solution, first)
        self._choose = choose

    def options(self, node: int) -> dict[int, int]:
        legal = self.places.successors(node)
        if legal and self.places.turn(node) == "O":
            return {number: legal[number] for number in self._choose(node)}
        return legal

    def result(self, node: int) -> str | None:
        return self.places.result(node)

    def verified(self, labels: Verification) -> Verification:
        """Return the labels with the policy's exact figures."""
        return labels.with_tally(analyse(self, self.places, Budget()))

    def places_of_decisions(self) -> Iterator[int]:
        """Yield the places that it reaches and moves at, those of the shortest lines first."""
        for visit, options, _ in visits(self, self.places, Budget()):
            if options and self.places.turn(visit.position) == "O":
                yield visit.position
