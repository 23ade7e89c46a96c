"""The states that a check saw, for users: as networkx, Graphviz or JSON."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bp import Context, ProgramError
from bp.statements import Sync
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.space.stepping import NO_EVENT, Step

if TYPE_CHECKING:
    import networkx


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
