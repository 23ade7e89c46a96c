"""Everything about a search that can be set. Each description also comments `bpevo init`."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from bpfiles import Flag, Number, Problem, Schema, Whole, one_of
from games import AbsentGame, GameField, load_game
from players import Seat


def setting(
    default: Any, description: str, low: float | None = None, high: float | None = None
) -> Any:
    """Declare a key with its default, its one-line description and its range."""
    return Field(default, description=description, ge=low, le=high)


class Grammar(Schema):
    """Which programs can be evolved."""

    contexts: Whole = setting(16, "The most contexts in a program.", 1, 1000)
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


class Fitness(Schema):
    """What counts as better."""

    method: Annotated[str, one_of("method", "exhaustive", "sampled", "paper")] = setting(
        "exhaustive", "Errors on all paths (exhaustive) or in some games (sampled), or paper."
    )
    games: Whole = setting(100, "Games for each candidate, unless exhaustive.", 1, 100_000)
    win_reward: Number = setting(
        0, "The cost of a win that was given away, in wrong moves.", 0, 1e6
    )
    stall_cost: Number = setting(3, "A stall costs this many wrong moves.", 1, 1e6)
    size_cost: Number = setting(0.0002, "The cost of each unit of size, in wrong moves.", 0, 1e6)
    weight_rise: Number = setting(
        0.3, "Each generation, the leader's faults weigh this much more.", 0, 1e6
    )
    weight_decay: Number = setting(0.005, "The share of extra weight lost each generation.", 0, 1)


class Selection(Schema):
    """Who gets to breed."""

    method: Annotated[str, one_of("method", "tournament", "lexicase", "nsga2")] = setting(
        "tournament", "tournament, lexicase, or nsga2 for errors against size."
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
            raise Problem("at least one level needs a weight above 0")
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
    levels: Levels = Levels()


class Settings(Schema):
    """One search."""

    game: GameField = setting(load_game("tic-tac-toe"), "The game; `bpevo list` names them.")
    first: Seat = setting("X", "Who opens: X, O or both. The evolved player is always O.")
    seed: Whole = setting(1, "The same seed gives the same run.")
    population: Whole = setting(100, "Programs in each generation.", 2, 500_000)
    restart_after: Whole = setting(
        300, "Start again after this many generations without progress; 0 for never.", 0
    )
    grammar: Grammar = Grammar()
    fitness: Fitness = Fitness()
    selection: Selection = Selection()
    variation: Variation = Variation()

    @property
    def seeks_wins(self) -> bool:
        """Whether winning more often against a random X counts for anything."""
        return bool(self.fitness.win_reward)

    @field_validator("game")
    @classmethod
    def _game_is_here(cls, game: Any) -> Any:
        if isinstance(game, AbsentGame):
            raise Problem(game.advice)
        return game

    @model_validator(mode="after")
    def _parts_fit(self) -> Settings:
        exhaustive = self.fitness.method == "exhaustive"
        if self.variation.method == "blame" and exhaustive:
            message = "blame comes from games, so it needs fitness.method: sampled or paper"
            raise Problem(message, "variation", "method")
        if not self.game.cells and not exhaustive:
            raise Problem("only a board's games can be sampled", "fitness", "method")
        if self.fitness.win_reward and not exhaustive:
            raise Problem("win_reward needs fitness.method: exhaustive", "fitness", "win_reward")
        return self
