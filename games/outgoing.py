# mypy: ignore-errors
"""The members that games had before, until their last callers have moved."""

import sys

from games.board import facts
from games.board.game import Game
from games.catalogue import needs_code, referee_of, solution_of
from games.coded.game import CodedGame

_MOVED = "rules add_free_player offer offered_move is_move move_kind entity_kinds events"
for _kind in Game, CodedGame:
    _kind.solve = solution_of
    _kind.needs_code = property(needs_code)
    for _name in _MOVED.split():
        if not hasattr(_kind, _name):
            setattr(_kind, _name, property(lambda game, n=_name: getattr(referee_of(game), n)))
CodedGame.cells = CodedGame.own_fact_names = ()
CodedGame.fits_a_bitboard, CodedGame.fits_the_solver = False, True
CodedGame.without_own_facts = property(lambda game: game)
facts.fact_reader = lambda name: lambda position, move: position.fact(name, move)
sys.modules["games.board.move"] = facts
