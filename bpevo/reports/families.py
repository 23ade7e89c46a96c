"""One player in several games: its verdict in each, and the games on which it is proven."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bpevo.reports import players, verdicts
from bpevo.reports.blocks import Block, Definitions, Detail, Paragraph, Table, Verdict
from bpevo.subjects.family import EachGame
from bpevo.subjects.game_task import PROOFS
from bpfiles.errors import listed
from players.catalogue import AnyPlayer
from verification.play.figures import each_seat

_PROVEN = {
    "optimal": "proven optimal",
    "secure": "proven secure",
    "never-loses": "proven never to lose",
    "always-wins": "proven always to win",
}


def of_verdicts(
    in_each: EachGame, loaded: Sequence[AnyPlayer | None], detail: Detail
) -> Iterator[Block]:
    """Yield the verdict in each game, and a table of all. A page has the first game in full."""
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
    yield _table(in_each)


def of_champion(
    champion: AnyPlayer, in_each: EachGame, goal: str, detail: Detail, max_states: int
) -> Iterator[Block]:
    """Yield a champion's first game in full, its figures in each, and where it is proven."""
    claim = _claim(in_each, goal)
    # A page is read from its top, where the first game's verdict must not pass for that of all.
    if detail >= Detail.FULL:
        yield Verdict(claim, is_a_pass=bool(getattr(in_each, PROOFS[goal])))
        yield _table(in_each)
        first = in_each.names()[0]
        yield Paragraph(f"The game to play and the figures of each rule are those of {first}.")
    yield from players.of_verified_player(champion, in_each.named_apart()[0], detail, max_states)
    if detail is Detail.BRIEF:
        yield _table(in_each)
        yield Paragraph(claim, "strong")


def _claim(in_each: EachGame, goal: str) -> str:
    proven = in_each.proven_on(PROOFS[goal])
    others = [name for name in in_each.names() if name not in proven]
    if proven:
        text = f"The champion is {_PROVEN[goal]} on {listed(proven)}"
        if others:
            text += f", but not on {listed(others, 'or')}"
    else:
        text = f"The champion is not {_PROVEN[goal]} on any of these games"
    return f"{text}. Nothing is claimed for any other game."


def _table(in_each: EachGame) -> Table:
    return verdicts.family_table([seat for one in in_each.named_apart() for seat in each_seat(one)])
