"""An experiment's config: a search, with its name, its founders and when to stop."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

from pydantic import model_validator

from bpevo.experiments.named_players import NamedPlayer, NamedPlayerField
from bpfiles import Flag, InputError, Number, OneOrMore, Problem, Schema, Versioned, Whole, one_of
from gp import Settings, make_problem, setting

TARGETS = ("never-loses", "secure", "always-wins", "optimal", "none")
"""A run can be resumed with a later one."""


class Stop(Schema):
    """When to stop, apart from `generations`. Whichever comes first ends the run."""

    target: Annotated[str, one_of("target", *TARGETS)] = setting(
        "optimal", "What to prove: optimal, secure, never-loses or always-wins; none to go on."
    )
    size: Whole | None = setting(None, "The target also needs this size or less.", 1)
    win_probability: Number | None = setting(None, "The target also needs this many wins.", 0, 1)
    patience: Whole = setting(
        0, "At the target, go on until this many generations gain nothing.", 0
    )
    candidates: Whole | None = setting(None, "Stop after this many programs were scored.", 1)
    seconds: Number | None = setting(None, "Stop after searching for this long.", 0)


class _Heading(Versioned):
    name: str = setting("experiment", "Names the run folder and the champion.")


class Config(Settings, _Heading):
    """A search, with its name and its limits."""

    ONLY_FOR_GAMES: ClassVar = (*Settings.ONLY_FOR_GAMES, "opponents", "stop.win_probability")
    ONLY_FOR_PLANTS: ClassVar = (*Settings.ONLY_FOR_PLANTS, "stop.patience")

    generations: Whole = setting(5000, "Stop after this many generations.", 0)
    checkpoint_seconds: Number = setting(5, "How often the search is saved.", 0)
    simplify: Flag = setting(True, "Take out of the champion all that it does not need.")
    start_from: OneOrMore[NamedPlayerField] = setting(
        (), "Player files to join the first generation."
    )
    opponents: OneOrMore[NamedPlayerField] = setting(
        (NamedPlayer("random"),), "Who plays X in sampled games."
    )
    plugins: OneOrMore[str] = setting((), "Set by a run: the functions plugged in from Python.")
    plugin_digests: OneOrMore[str] = setting((), "Set by a run: digests of those functions.")
    stop: Stop = Stop()

    @model_validator(mode="after")
    def _players_fit(self) -> Config:
        if self.plant:
            if self.goal != "optimal":
                raise Problem("a plant's stop.target is optimal or none", "stop", "target")
            return self
        if not self.opponents:
            raise Problem("opponents: needs at least 1", "opponents")
        if self.stop.win_probability and self.grammar.rules == "facts" and self.game.cells:
            raise Problem(
                "stop.win_probability needs grammar.rules: cells", "stop", "win_probability"
            )
        for key in ("start_from", "opponents"):
            for index, given in enumerate(getattr(self, key)):
                try:
                    if key == "start_from":
                        make_problem(self).genome(given.on(self.game))
                    elif given.is_for(self.game) and given.on(self.game).reads_a_board:
                        raise InputError("only players that list cells can play sampled games")
                except InputError as error:
                    raise Problem(f"{key}: {error}", key, index) from None
        return self._with_founders_ties()

    def _with_founders_ties(self) -> Config:
        """Unless the config says how ties are broken, they are broken as in `start_from`."""
        if self.kind != "lines" or "ties" in self.grammar.model_fields_set:
            return self
        for given in self.start_from:
            if ties := given.on(self.game).ties:
                grammar = self.grammar.model_copy(update={"ties": ties})
                return self.model_copy(update={"grammar": grammar})
        return self

    @property
    def label(self) -> str:
        """The name of the run's champion."""
        return f"{self.name}-{self.seed}"

    @property
    def seeks_wins(self) -> bool:
        """Whether the fitness or the target asks for wins."""
        return super().seeks_wins or bool(self.stop.win_probability)

    @property
    def goal(self) -> str:
        return "optimal" if self.stop.target == "none" else self.stop.target

    @property
    def subject(self) -> Any:
        """The plant, or else the game."""
        return self.plant or self.game

    @property
    def python_game(self) -> Any:
        """The game, if it is code that a file cannot hold."""
        return self.game if self.game.needs_code else None

    def data(self) -> dict[str, Any]:
        """Return every key and value as plain data."""
        return self.model_dump(mode="json")
