"""The part of a state space that a search has seen, and its export as networkx, Graphviz or JSON.

An `Exploration` keeps the transitions in compressed sparse rows, and each state's parent in the
breadth-first tree. So the way back along the parents is a shortest path.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from bp import Context, ProgramError, Trace
from bp.statements import Sync
from verification.checker.space.outcomes import trace_of
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State, Step

if TYPE_CHECKING:
    import networkx


START = -1
_REPEATS_KEPT = 200


class Exploration:
    """States in the order found. Those of state `n` lead to `targets[offsets[n]:offsets[n + 1]]`.

    Events are not stored: for the few steps in a trace, the space is simply asked again.
    """

    def __init__(self, space: StateSpace) -> None:
        self.space = space
        self.states: list[State] = []
        self.numbers: dict[State, int] = {}
        self.parents = array("i")
        self.offsets = array("q", [0])
        self.targets = array("i")
        self.costly = array("i")
        """The states from which the program's code really ran, since no cache had the step."""

    @property
    def expanded(self) -> int:
        """How many states have had all their steps recorded."""
        return len(self.offsets) - 1

    def steps(self, number: int) -> list[Step]:
        """Return the steps from a state, or from `START`."""
        return self.space.start() if number == START else self.space.successors(self.states[number])

    def unmerged_steps(self, number: int) -> tuple[list[Step], bool]:
        """Like `steps`, with the choices that lead to the same state too, and whether all fit."""
        state = None if number == START else self.states[number]
        return self.space.unmerged_steps(state, _REPEATS_KEPT)

    def path_to(self, number: int) -> list[int]:
        """Return a shortest path from `START` to a state."""
        path = [number]
        while path[-1] != START:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def steps_along(self, path: Sequence[int]) -> list[Step]:
        """Return a step from each state of a path to the next."""
        return [
            next(step for step in self.steps(source) if step[1] == self.states[target])
            for source, target in pairwise(path)
        ]

    def trace(self, path: Sequence[int], *last: Step, outcome: str = "running") -> Trace:
        """Return the trace along a path, followed by any further step."""
        events, steps = self.space.events, (*self.steps_along(path), *last)
        return trace_of(
            [(None if n == NO_EVENT else events[n], picked) for n, _, picked in steps], outcome
        )


class StateGraph:
    """The states that a check saw, numbered in the order found, and the events between them.

    After them comes a node for each step that fails, with the message under `failure`.
    """

    def __init__(
        self, seen: Exploration, failed_steps: Iterable[tuple[int, Step, ProgramError]] = ()
    ) -> None:
        space = seen.space
        self._nodes: list[dict[str, Any]] = []
        self._edges: list[tuple[int, int, Any]] = []
        for number, state in enumerate(seen.states):
            bids = space.bids(state)
            self._nodes.append(
                {
                    "initial": seen.parents[number] == START,
                    "ended": space.has_ended(state),
                    "explored": number < seen.expanded,
                    "hot": sorted(name for name in bids if bids[name].hot),
                    "threads": bids,
                    "context": Context(space.context(state)),
                    "failure": None,
                }
            )
            steps = seen.steps(number) if number < seen.expanded else []
            self._edges += dict.fromkeys(
                (number, seen.numbers[target], space.events[event])
                for event, target, _ in steps
                if isinstance(target, tuple) and target in seen.numbers
            )
        failures = [(source, step[0], error.summary) for source, step, error in failed_steps]
        for source, event, message in dict.fromkeys(failures):
            if source != START:
                label = None if event == NO_EVENT else space.events[event]
                self._edges.append((source, len(self._nodes), label))
            blank = {"ended": False, "explored": True, "hot": [], "threads": {}, "context": ()}
            self._nodes.append({"initial": source == START, **blank, "failure": message})

    def to_networkx(self) -> networkx.MultiDiGraph:
        """Return the graph. Edges have an `event`; nodes have the keys that `to_json` lists."""
        import networkx

        graph = networkx.MultiDiGraph()
        graph.add_nodes_from(enumerate(self._nodes))
        graph.add_edges_from((start, end, {"event": event}) for start, end, event in self._edges)
        return graph

    def to_json(self) -> dict[str, Any]:
        """Return the graph in networkx's node-link layout, with events and entities as text."""
        nodes = [
            {
                "id": number,
                **node,
                "threads": {name: _describe(bid) for name, bid in sorted(node["threads"].items())},
                "context": [repr(entity) for entity in node["context"]],
            }
            for number, node in enumerate(self._nodes)
        ]
        edges = [{"source": a, "target": b, "event": str(e or "")} for a, b, e in self._edges]
        return {"format": 1, "directed": True, "multigraph": True, "nodes": nodes, "edges": edges}

    def to_dot(self) -> str:
        """Return Graphviz source. First states are bold, hot ones red, unexplored ones dashed.

        A failure is a red box with its message.
        """
        looks = (("initial", "penwidth=3"), ("ended", "peripheries=2"), ("hot", "color=red"))
        lines = ["digraph states {", "  node [shape=circle];"]
        for number, node in enumerate(self._nodes):
            style = [look for key, look in looks if node[key]]
            if not node["explored"]:
                style.append("style=dashed")
            if node["failure"]:
                style += ["shape=box", "color=red", _label(node["failure"])]
            lines.append(f"  {number} [{', '.join(style)}];")
        for start, end, event in self._edges:
            lines.append(f"  {start} -> {end} [{_label(event or '')}];")
        return "\n".join([*lines, "}", ""])


def _label(value: object) -> str:
    # Graphviz reads backslash escapes and HTML entities inside a label.
    text = str(value).replace("\\", "\\\\").replace("&", "&amp;").replace('"', '\\"')
    return f'label="{text}"'


def _describe(bid: Sync) -> dict[str, Any]:
    described: dict[str, Any] = {"priority": repr(bid.priority)} if bid.priority else {}
    for role in ("request", "wait_for", "block", "interrupt"):
        if events := getattr(bid, role):
            described[role] = list(map(str, events)) if type(events) is tuple else repr(events)
    return described
