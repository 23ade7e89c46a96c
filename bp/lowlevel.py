"""The runtime's parts, for tools that drive b-threads themselves, as the model checker does."""

from bp.context import EntityId, Store, active_store, id_order, overlaid_ids
from bp.errors import Unsupported, blame
from bp.events import as_set
from bp.foresight import Scene
from bp.locations import defined_at, paused_at, raised_at
from bp.machine import Machine
from bp.parts import (
    Binding,
    BrokenInvariant,
    Property,
    apply_effects,
    ask,
    call_with,
    holds_event,
    is_true,
    unknown_query,
)
from bp.program import recipe_of
from bp.recipe import Origin, Recipe, origin_of
from bp.statements import Choose, Start, Sync
from bp.store import Match
from bp.threads import abandon, bad_yield, clean_up, free_name, instantiate, source_name
from bp.trace import Choice
from bp.values import PLAIN_TYPES, FrozenMap, plain, real_number

__all__ = [
    "PLAIN_TYPES",
    "Binding",
    "BrokenInvariant",
    "Choice",
    "Choose",
    "EntityId",
    "FrozenMap",
    "Machine",
    "Match",
    "Origin",
    "Property",
    "Recipe",
    "Scene",
    "Start",
    "Store",
    "Sync",
    "Unsupported",
    "abandon",
    "active_store",
    "apply_effects",
    "as_set",
    "ask",
    "bad_yield",
    "blame",
    "call_with",
    "clean_up",
    "defined_at",
    "free_name",
    "holds_event",
    "id_order",
    "instantiate",
    "is_true",
    "origin_of",
    "overlaid_ids",
    "paused_at",
    "plain",
    "raised_at",
    "real_number",
    "recipe_of",
    "source_name",
    "unknown_query",
]
