"""The keys of a search, by section: its grammar, fitness, selection and variation.

Each key's description also comments the file that `bpevo init` writes.
"""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import (
    Field,
    model_validator,
)

from bpfiles.errors import InvalidValue
from bpfiles.schema import Flag, Number, OneOrMore, Schema, Whole, one_of
from players.controllers import MAX_RULES
from players.player import TieField


def setting(
    default: Any, description: str, low: float | None = None, high: float | None = None
) -> Any:
    """Declare a key with its default, its one-line description and its range."""
    return Field(default, description=description, ge=low, le=high)


class Grammar(Schema):
    """Which programs can be evolved."""

    rules: Annotated[str, one_of("kind of rules", "cells", "facts", "blocks")] = setting(
        "cells", "On a board: rules that list cells, or conditions on the facts of a move."
    )
    ties: OneOrMore[TieField] = setting((), "With facts: an order such as most lines_through.")
    without: OneOrMore[str] = setting(
        (), "With facts: tests to leave out, as conditions or names of facts."
    )
    answers: Flag = setting(False, "With facts: rules may wait for X's move, and answer it.")
    families: Annotated[str, one_of("families", "all", "drawn")] = setting(
        "all", "With facts: each restart sees all families of tests, or some that are drawn."
    )
    formulas: Annotated[str, one_of("formulas", "all", "listed", "bred", "none")] = setting(
        "all", "With facts: invent formulas by listing and breeding (all), by one of them, or not."
    )
    contexts: Whole = setting(16, "The most contexts in a program.", 1, MAX_RULES)
    instances: Whole = setting(9, "The most instances that a context lists.", 1, 1000)
    slots: Whole = setting(6, "The most cells in an instance.", 1, 26)
    threads: Whole = setting(3, "The most threads in a context.", 1, 100)
    waits: Whole = setting(2, "The most steps before a thread's last one.", 0, 20)
    events: Whole = setting(4, "The most events in one request, wait or block.", 1, 100)
    priorities: Whole = setting(20, "Priorities run from 1 to this.", 1, 10**6)
    symmetry: Flag = setting(True, "Contexts also hold for the board's mirror images and turns.")
    conditions: Flag = setting(True, "Contexts may have `when` conditions.")
    blocks: Flag = setting(False, "Threads may block O's moves.")
    repeats: Flag = setting(False, "Threads may start again after their last step.")
    draws: Annotated[str, one_of("draws", "small", "uniform")] = setting(
        "small", "How many parts a random part has: mostly few (small), or uniform."
    )
    lookahead: Flag = setting(False, "Rules may read the context as an event would leave it.")
    hide: OneOrMore[str] = setting((), "Entities, events and groups that no sensor reports.")


class Fitness(Schema):
    """What counts as better."""

    method: Annotated[str, one_of("method", "exhaustive", "sampled", "paper")] = setting(
        "exhaustive", "Errors on all paths (exhaustive) or in some games (sampled), or paper."
    )
    games: Whole = setting(100, "Games for each candidate, unless exhaustive.", 1, 100_000)
    win_reward: Number = setting(
        0, "The cost of a win that was given away, in wrong moves.", 0, 1e6
    )
    enough_wins: Number = setting(
        1, "With facts and win_reward: wins beyond this share may be given up.", 0, 1
    )
    stall_cost: Number = setting(3, "A stall costs this many wrong moves.", 1, 1e6)
    size_cost: Number = setting(0.0002, "The cost of each unit of size, in wrong moves.", 0, 1e6)
    weight_rise: Number = setting(
        0.3, "Each generation, the leader's faults weigh this much more.", 0, 1e6
    )
    weight_decay: Number = setting(0.005, "The share of extra weight lost each generation.", 0, 1)
    weighting: Annotated[str, one_of("weighting", "relative", "even")] = setting(
        "relative", "A fault's cost rises by a share of its chance (relative), or like the others'."
    )
    scale: Annotated[str, one_of("scale", "linear", "log")] = setting(
        "linear", "The cost of size is added to that of the faults (linear), or to its log."
    )
    size_half_life: Whole = setting(0, "Generations in which size_cost halves; 0 for never.", 0)
    floor: Number = setting(
        0, "With facts: at first, leave out positions less likely than this.", 0, 1
    )
    below_floor: Annotated[str, one_of("choice", "skip", "sample")] = setting(
        "skip", "With facts: skip all positions below the floor, or follow a sample of them."
    )
    horizon: Annotated[Whole, Field(ge=0, le=8)] | None = setting(
        None, "With facts: X's moves to look ahead; 0 asks the oracle, null goes by the board."
    )
    size_in_wins: Number = setting(
        0.02, "With facts: after a proof, the share of wins that a unit of size must gain.", 0, 1
    )


class Selection(Schema):
    """Who gets to breed."""

    method: Annotated[str, one_of("method", "tournament", "lexicase", "nsga2", "best")] = setting(
        "tournament",
        "tournament, lexicase, nsga2 (errors against size), or best (the elite breeds).",
    )
    tournament_size: Whole = setting(5, "How many compete for each place.", 1, 10**4)
    elitism: Whole = setting(2, "How many of the best survive unchanged.", 0, 10**6)


class Levels(Schema):
    """How often crossover and mutation work on each part of a program, as weights."""

    context: Number = setting(3, "Whole contexts and their conditions.", 0, 1e6)
    instance: Number = setting(3, "Instances and their cells.", 0, 1e6)
    thread: Number = setting(1, "Whole threads.", 0, 1e6)
    step: Number = setting(3, "Steps, their events and their priorities.", 0, 1e6)

    @model_validator(mode="after")
    def _some_level(self) -> Levels:
        if not self.context + self.instance + self.thread + self.step:
            raise InvalidValue("at least one level needs a weight above 0")
        return self


class Variation(Schema):
    """How offspring differ from their parents."""

    method: Annotated[str, one_of("method", "edits", "blame")] = setting(
        "edits", "Small edits anywhere, or new subtrees placed by blame in sampled games."
    )
    crossover: Number = setting(
        0.1, "The chance that a child takes a part from a second parent.", 0, 1
    )
    repair: Number = setting(
        0.35, "The chance that it gains a rule for one of its parent's faults.", 0, 1
    )
    mutation: Number = setting(
        1, "The chance that a child which was not repaired is mutated.", 0, 1
    )
    own_operators: Number = setting(
        0.2, "The chance of a plugged-in operator, if there is one.", 0, 1
    )
    greedy: Number = setting(
        0.5, "With facts: the share of repairs that are chosen greedily.", 0, 1
    )
    fresh: Number = setting(0, "The chance that a child is a new random program instead.", 0, 1)
    levels: Levels = Levels()
