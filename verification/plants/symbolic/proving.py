"""The verdict on a controller's rules, from diagrams of its closed loop and their audit."""

from __future__ import annotations

import dataclasses

from bp import Program
from bpfiles.budget import activity
from players.controllers import Controller
from verification.plants.symbolic.auditing import Audit
from verification.plants.symbolic.closed_loop import SymbolicLoop
from verification.plants.symbolic.paths import TooFar
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.symbolic.system import within_store
from verification.plants.verdict import ControllerVerdict

_NODES_IF_CORRECT, _NODES_IF_WRONG = 5_000_000, 300_000
"""For the rules' shortest traces. They must not cost the verdict, least of all a counterexample."""
_NO_USES = "what each rule blocks is left out, since the search for shortest traces grew too large"


@within_store()
def proven_on_diagrams(
    verdict: ControllerVerdict, controller: Controller, best: Supervisor, closed_loop: Program
) -> ControllerVerdict:
    """Complete a verdict. `closed_loop` is the plant's program with the controller's b-threads.

    It raises `Unsuited` for rules that diagrams cannot express, or another `LimitReached`.
    """
    with activity("checking the closed loop"):
        loop = SymbolicLoop(controller, best)
        failing, dead_end, needless_block = loop.failure(), loop.dead_end(), loop.needless_block()
        try:
            rules = loop.uses(_NODES_IF_WRONG if failing or dead_end else _NODES_IF_CORRECT)
        except TooFar:
            rules = ()
            verdict = dataclasses.replace(verdict, warnings=(*verdict.warnings, _NO_USES))
    with activity("auditing the closed loop"):
        audit = Audit(loop, closed_loop)
        rests_on = (*best.plant.rests_on, audit.run())
        failure = audit.confirmed(failing) if failing else None
    verdict = dataclasses.replace(
        verdict,
        safe=failure is None,
        nonblocking=dead_end is None,
        states=best.count(loop.states),
        transitions=loop.transitions(),
        given_up=loop.given_up() if best.exists else None,
        needless_block=needless_block,
        rules=rules,
        rests_on=rests_on,
    )
    fault = failure or dead_end or needless_block
    return verdict.concluded(fault, keeps_to_best=loop.states == best.kept)
