"""One player in several games: its verdict in each, and the games on which it is proven."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bpevo.reports.blocks import Block, Definitions, Detail, Paragraph, Table, Verdict
from bpevo.reports.play import players, verdicts
from bpevo.subjects.family import EachGame
from bpevo.subjects.game_task import PROOFS
from bpfiles.errors import listed
from players.catalogue import AnyPlayer

_PROVEN = {
    "optimal": "proven optimal",
    "always-wins": "proven always to win",
    "never-loses": "proven never to lose",
    "secure": "proven secure",
}
"""Of two claims that hold in equally many games, a verdict leads with the earlier."""


def of_verdicts(
    in_each: EachGame, loaded: Sequence[AnyPlayer | None], detail: Detail
) -> Iterator[Block]:
    """Yield the verdict in each game, a table of all, and the claim that holds in the most.

    A page has the first game in full.
    """
    name = in_each.seats()[0].player
    goal = max(_PROVEN, key=lambda goal: len(in_each.proven_on(PROOFS[goal])))
    claim = _claim(name, in_each, goal)
    if detail >= Detail.FULL:
        yield from (claim, _table(in_each))
    are_terms_defined = False
    for index, (verdict, player) in enumerate(zip(in_each.named_apart(), loaded, strict=True)):
        if index == 0 and player is not None and detail >= Detail.FULL:
            blocks = players.of_verified_player(player, verdict, detail)
        else:
            blocks = verdicts.of_verification(verdict, player, detail)
        for block in blocks:
            if isinstance(block, Definitions):
                if are_terms_defined:
                    continue
                are_terms_defined = True
            yield block
    if detail is Detail.BRIEF:
        yield from (_table(in_each), claim)


def of_champion(
    champion: AnyPlayer, in_each: EachGame, goal: str, detail: Detail, max_states: int
) -> Iterator[Block]:
    """Yield a champion's first game in full, its figures in each, and where it is proven."""
    claim = _claim("The champion", in_each, goal)
    # A page is read from its top, where the first game's verdict must not pass for that of all.
    if detail >= Detail.FULL:
        yield from (claim, _table(in_each))
        first = in_each.names()[0]
        yield Paragraph(f"The game to play and the figures of each rule are those of {first}.")
    yield from players.of_verified_player(champion, in_each.named_apart()[0], detail, max_states)
    if detail is Detail.BRIEF:
        yield from (_table(in_each), claim)


def _claim(player: str, in_each: EachGame, goal: str) -> Verdict:
    """Say on which of the games a goal is proven."""
    proven = in_each.proven_on(PROOFS[goal])
    others = [name for name in in_each.names() if name not in proven]
    if proven:
        text = f"{player} is {_PROVEN[goal]} on {listed(proven)}"
        if others:
            text += f", but not on {listed(others, 'or')}"
    else:
        text = f"{player} is not {_PROVEN[goal]} on any of these games"
    openers = dict.fromkeys(seat.first for seat in in_each.seats())
    facts = [["who opens", listed(openers, "or")]]
    return Verdict(f"{text}. Nothing is claimed for any other game.", facts, is_a_pass=not others)


def _table(in_each: EachGame) -> Table:
    return verdicts.family_table(in_each.named_apart().seats())
