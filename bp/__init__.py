"""Context-oriented behavioral programming, on the standard library alone."""

from bp.context import Context, Entity, current_context
from bp.errors import ContextError, ProgramError
from bp.events import ALL_EVENTS, Event, EventSet, named, where
from bp.foresight import in_context
from bp.listeners import Listener
from bp.program import Program
from bp.run import Run
from bp.selection import Request, first_in_order, random_ties
from bp.statements import Behaviour, choose, start, sync
from bp.trace import Trace
from bp.values import Constant

__all__ = [
    "ALL_EVENTS",
    "Behaviour",
    "Constant",
    "Context",
    "ContextError",
    "Entity",
    "Event",
    "EventSet",
    "Listener",
    "Program",
    "ProgramError",
    "Request",
    "Run",
    "Trace",
    "choose",
    "current_context",
    "first_in_order",
    "in_context",
    "named",
    "random_ties",
    "start",
    "sync",
    "where",
]
