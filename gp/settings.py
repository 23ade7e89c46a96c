"""The settings of a search, with one model for games and one for plants, and which keys fit each.

Both have the same `sections`. A key that only another kind of search reads is accepted at its
default, and refused otherwise.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    PlainSerializer,
    PlainValidator,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from bpfiles.errors import InvalidValue, quoted
from bpfiles.schema import OneOrMore, Schema, Whole, normal_name
from games.arena import Arena
from games.board.game import MAX_COMPILED_CELLS, Game, estimated_positions
from games.catalogue import AbsentGame, GameField, is_plain_board, load_game
from gp.sections import Fitness, Grammar, Selection, Variation, setting
from players.controllers import MAX_RULES
from players.player import Seat
from verification.checker.check import DEFAULT_MAX_STATES
from verification.plants.plant import Plant

_HOW = "--plant FILE or plant="
_NO_PLANT = f"this config evolves a controller, so it needs a plant; give one with {_HOW}"


def _read_plant(value: Any) -> Plant:
    if isinstance(value, Plant):
        return value if value.is_for_one_call else value.afresh()
    name = value.get("name") if isinstance(value, dict) else value
    raise InvalidValue(f"{quoted(name)} is a plant, and files hold no code; give it with {_HOW}")


def _described(plant: Plant) -> dict[str, str]:
    """Return a plant's name and fingerprint. It was explored before, within the user's limits."""
    return {"name": plant.name, "fingerprint": plant.best_controller(max_states=None).fingerprint}


PlantField = Annotated[Plant, PlainValidator(_read_plant), PlainSerializer(_described)]


_WITH_FACTS: dict[str, Any] = {
    "population": 12,
    "restart_after": 2000,
    "grammar": {"contexts": 1000},
    "fitness": {
        "size_cost": 0.1,
        "size_half_life": 1000,
        "weight_rise": 0.1,
        "weighting": "even",
        "scale": "log",
        "floor": 0.001,
    },
    "selection": {"method": "best", "elitism": 1},
    "variation": {"crossover": 0, "repair": 0.6},
}
"""The defaults that differ under `grammar.rules: facts`."""
_FOR_PLANTS: dict[str, Any] = {
    "population": 3,
    "grammar": {"rules": "blocks", "contexts": MAX_RULES},
    "selection": {"method": "best", "elitism": 1},
    "variation": {"crossover": 0, "repair": 0.8},
}
"""The defaults that differ with a plant."""

# The keys that only some searches for a player read. The others refuse them.
_FOR_CELLS = (
    *("grammar.instances", "grammar.slots", "grammar.threads", "grammar.waits", "grammar.events"),
    *("grammar.priorities", "grammar.symmetry", "grammar.conditions", "grammar.repeats"),
    *("grammar.draws", "fitness.method", "variation.method", "variation.levels"),
)
_FOR_LISTS = ("grammar.without", "grammar.formulas", "fitness.size_in_wins", "fitness.enough_wins")
_FOR_LISTS_ON_A_BOARD = (
    *("grammar.ties", "grammar.answers", "grammar.families"),
    *("fitness.floor", "fitness.below_floor", "fitness.horizon"),
)

_MOST_FOR_THE_ORACLE = 3e8
"""On a board with more positions, a search goes by a look-ahead if its target allows that."""
_USUAL_HORIZON = 3
_MOST_CONTEXTS = 1000


class SearchSettings(Schema):
    """What every search has, whether it is for a player or for a controller."""

    FOREIGN: ClassVar[dict[str, Any]] = {}
    """The keys that only the other kind of search reads, with their defaults."""
    _WHY_FOREIGN: ClassVar[str] = ""

    seed: Whole = setting(1, "The same seed gives the same run.")
    population: Whole = setting(100, "Programs in each generation.", 1, 500_000)
    restart_after: Whole = setting(
        300, "Start again after this many generations without progress; 0 for never.", 0
    )
    grammar: Grammar = Grammar()
    fitness: Fitness = Fitness()
    selection: Selection = Selection()
    variation: Variation = Variation()

    @property
    def goal(self) -> str:
        """What a program should do: `optimal`, `secure`, `never-loses` or `always-wins`."""
        return "optimal"

    def default_of(self, key: str) -> Any:
        """Return the default of a key such as `fitness.floor`, for this kind of rules."""
        differing = {"facts": _WITH_FACTS, "blocks": _FOR_PLANTS}.get(self.grammar.rules, {})
        section, _, name = key.rpartition(".")
        model = type(self)
        if section:
            model, differing = type(getattr(self, section)), differing.get(section, {})
        return differing.get(name, model.model_fields[name].default)

    @model_validator(mode="before")
    @classmethod
    def _without_foreign_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key, value in data.items():
            if key in cls.FOREIGN and value is not None and not _spells(value, cls.FOREIGN[key]):
                raise InvalidValue(f"{key} {cls._WHY_FOREIGN}", key)
        return {key: value for key, value in data.items() if key not in cls.FOREIGN or "." in key}

    def _refuse_foreign_keys_in_sections(self) -> None:
        for key, default in self.FOREIGN.items():
            if "." in key and attrgetter(key)(self) != default:
                raise InvalidValue(f"{key} {self._WHY_FOREIGN}", *key.split("."))

    @model_serializer(mode="wrap")
    def _own_keys(self, dump: SerializerFunctionWrapHandler) -> Any:
        data = dump(self)
        for key in self.FOREIGN:
            section, _, name = key.rpartition(".")
            data.get(section, {}).pop(name, None)
        return data


def _defaults(*keys: str) -> dict[str, Any]:
    """Return keys such as `fitness.floor` with their defaults."""
    return {key: attrgetter(key)(SearchSettings.model_construct()) for key in keys}


class _GameKeys(Schema):
    """A base of its own, so that these keys come first in a file."""

    game: GameField = setting(load_game("tic-tac-toe"), "The game; `bpevo list` names them.")
    more_games: OneOrMore[GameField] = setting((), "With facts: other games that it must play too.")
    first: Seat = setting("X", "Who opens: X, O or both. The evolved player is always O.")


class GameSettings(SearchSettings, _GameKeys):
    """A search for a player. Its kind of rules decides some of the defaults.

    >>> GameSettings().population
    100
    >>> GameSettings(grammar={"rules": "facts"}).population
    12
    """

    FOREIGN: ClassVar[dict[str, Any]] = {
        "plant": None,
        "max_states": DEFAULT_MAX_STATES,
        **_defaults("grammar.lookahead", "grammar.hide"),
    }
    _WHY_FOREIGN: ClassVar[str] = "needs a plant"

    @property
    def kind(self) -> str:
        """The kind of search: `cells` for rules that list cells, or `lists` for decision lists."""
        if self.grammar.rules == "cells" and is_plain_board(self.game):
            return "cells"
        return "lists"

    @property
    def board(self) -> Game:
        """The game, for a search that only runs on a board."""
        assert isinstance(self.game, Game)
        return self.game

    def horizon_on(self, game: Arena) -> int:
        """Return how many of X's moves the search looks ahead in a game; 0 if it asks an oracle."""
        if self.kind == "cells" or not is_plain_board(game):
            return 0
        if self.fitness.horizon is not None:
            return self.fitness.horizon
        assert isinstance(game, Game)
        needs_values = self.goal in ("optimal", "secure")
        if needs_values or estimated_positions(game) <= _MOST_FOR_THE_ORACLE:
            return 0
        return _USUAL_HORIZON

    @property
    def seeks_wins(self) -> bool:
        """Whether winning more often against a random X counts for anything."""
        return bool(self.fitness.win_reward)

    @property
    def enough_wins(self) -> float:
        """The share of wins beyond which simplifying may give some up."""
        return self.fitness.enough_wins if self.seeks_wins else 0.0

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        if isinstance(data.get("game"), list) and data["game"]:
            data = _with_games_apart(data, info)
        grammar = data.get("grammar")
        if isinstance(grammar, dict) and normal_name(str(grammar.get("rules"))) == "facts":
            return _filled(data, _WITH_FACTS)
        return data

    @field_validator("game")
    @classmethod
    def _game_is_here(cls, game: Any) -> Any:
        if isinstance(game, AbsentGame):
            raise InvalidValue(game.advice)
        return game

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.grammar.rules == "blocks":
            raise InvalidValue(_NO_PLANT, "grammar", "rules")
        self._refuse_foreign_keys_in_sections()
        self._require_few_contexts()
        self._require_fitting_fitness()
        if self.kind == "cells":
            self._refuse((*_FOR_LISTS, "variation.greedy"), "facts")
        if self.grammar.rules == "cells":
            self._refuse(_FOR_LISTS_ON_A_BOARD, "facts")
            if self.more_games:
                raise InvalidValue("more_games: several games need grammar.rules: facts", "game")
        else:
            self._refuse(_FOR_CELLS, "cells")
            self._require_games_for_facts()
        return self

    def _require_few_contexts(self) -> None:
        if self.grammar.contexts > _MOST_CONTEXTS:
            too_many = f"grammar.contexts: a player has at most {_MOST_CONTEXTS} contexts"
            raise InvalidValue(too_many, "grammar", "contexts")

    def _require_fitting_fitness(self) -> None:
        exhaustive = self.fitness.method == "exhaustive"
        if self.variation.method == "blame" and exhaustive:
            message = "blame comes from games, so it needs fitness.method: sampled or paper"
            raise InvalidValue(message, "variation", "method")
        if not isinstance(self.game, Game) and not exhaustive:
            raise InvalidValue("only a board's games can be sampled", "fitness", "method")
        if self.fitness.win_reward and not exhaustive:
            raise InvalidValue(
                "win_reward needs fitness.method: exhaustive", "fitness", "win_reward"
            )
        if self.fitness.horizon and self.goal in ("optimal", "secure"):
            message = "a look-ahead needs stop.target: never-loses or always-wins"
            raise InvalidValue(f"fitness.horizon: {message}", "fitness", "horizon")
        games = (self.game, *self.more_games)
        has_own_facts = any(isinstance(game, Game) and game.own_fact_names for game in games)
        if has_own_facts and (self.more_games or self.grammar.ties or not exhaustive):
            needs = "one board, fitness.method: exhaustive, and no grammar.ties or more_games"
            raise InvalidValue(f"facts of your own need {needs}", "game")

    def _refuse(self, keys: Iterable[str], rules: str) -> None:
        """Refuse keys of another kind of rules, which would be ignored without a word."""
        for key in keys:
            if attrgetter(key)(self) != self.default_of(key):
                raise InvalidValue(f"{key} needs grammar.rules: {rules}", *key.split("."))

    def _require_games_for_facts(self) -> None:
        for game in (self.game, *self.more_games):
            if isinstance(game, Game):
                if len(game.cells) > MAX_COMPILED_CELLS:
                    too_large = f"{game} has more than the limit of {MAX_COMPILED_CELLS} cells"
                    raise InvalidValue(too_large, "game")
            elif self.grammar.ties:
                raise InvalidValue(
                    f"{game} is no board, so it needs a config such as own-game", "game"
                )


class _PlantKeys(Schema):
    """A base of its own, so that these keys come first in a file."""

    plant: PlantField = setting(..., "Set by a run: the plant's name and fingerprint.")
    max_states: Whole = setting(DEFAULT_MAX_STATES, "The most states that may be listed.", 1)


class PlantSettings(SearchSettings, _PlantKeys):
    """A search for a controller. The plant goes in as an object, and is written out by name."""

    FOREIGN: ClassVar[dict[str, Any]] = {
        "game": None,
        "more_games": (),
        "first": "X",
        **_defaults(*_FOR_CELLS, *_FOR_LISTS, *_FOR_LISTS_ON_A_BOARD),
        **_defaults("grammar.blocks", "fitness.games", "fitness.win_reward", "fitness.stall_cost"),
    }
    _WHY_FOREIGN: ClassVar[str] = "is for games, not for a plant"

    @property
    def kind(self) -> str:
        """The kind of search."""
        return "plant"

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("game") is not None:
            raise InvalidValue("a search is for a game or for a plant, not for both", "game")
        return _filled(data, _FOR_PLANTS)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.grammar.rules != "blocks":
            for_a_game = f"grammar.rules: {self.grammar.rules} is for games; a plant needs blocks"
            raise InvalidValue(for_a_game, "grammar", "rules")
        self._refuse_foreign_keys_in_sections()
        return self


def _with_games_apart(data: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """Return the data with a list under `game` split into `game` and `more_games`."""
    if data.get("more_games"):
        raise InvalidValue("give a list under game, or more_games, not both", "more_games")
    try:
        games = TypeAdapter(list[GameField]).validate_python(data["game"], context=info.context)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidValue(str(fault["ctx"]["error"]), "game", *fault["loc"]) from None
    return data | {"game": games[0], "more_games": games[1:]}


def _spells(value: Any, default: Any) -> bool:
    """Return whether a file's value is the default, in any spelling that its key accepts."""

    def words(given: Any) -> list[str]:
        items = given if isinstance(given, list | tuple) else [given]
        return [normal_name(str(item)) for item in items]

    if isinstance(default, int):
        with contextlib.suppress(ValidationError):
            value = TypeAdapter(Whole).validate_python(value)
    return default is not None and words(value) == words(default)


def _filled(data: Any, defaults: Any) -> Any:
    """Return nested data with the defaults wherever it has no value."""
    if data is None:
        return defaults
    if not isinstance(data, dict) or not isinstance(defaults, dict):
        return data
    return data | {key: _filled(data.get(key), value) for key, value in defaults.items()}
