"""A champion on boards that it never saw: `python benchmarks/gp/family.py [PLAYER]`."""

import sys

from bundled import describe

import bpevo
from players import load_player
from verification.play.duels import sample_duel

CHAMPION = sys.argv[1] if sys.argv[1:] else "evolved-connect-four-family"
HANDWRITTEN = "connect-four-lines"
UNSEEN = ((4, 6), (4, 7), (6, 4), (5, 5), (7, 4))
GAMES = 200

for columns, rows in UNSEEN:
    for name in (CHAMPION, HANDWRITTEN):
        game = f"connect-four:columns={columns},rows={rows}"
        verdict = bpevo.verify(name, game=game, first="X", max_seconds=120)
        print(f"{columns} by {rows}, {name}: {describe(verdict)}", flush=True)

champion = load_player(CHAMPION, "connect-four")
for name in ("random", "cps", HANDWRITTEN):
    rival = load_player(name, "connect-four")
    opens, follows = sample_duel(champion, rival, GAMES, 1), sample_duel(rival, champion, GAMES, 1)
    print(
        f"7 by 6, wins-draws-losses against {name}: opening {opens.wins}-{opens.draws}-"
        f"{opens.losses}, second {follows.losses}-{follows.draws}-{follows.wins}",
        flush=True,
    )
