"""`own-game` on six games, in each seat: `python benchmarks/gp/own_games.py 1 3`.

Names after the two seeds pick some of the games.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from bpevo.experiments.config_files import find_config, overridden
from bpevo.experiments.running import run_experiment
from bpevo.subjects.game_task import GameConfig
from games import load_game, solve
from gp.plugins import Plugins

EXAMPLES = Path(__file__).parents[2] / "examples"
GAMES = {
    "nim.py": str(EXAMPLES / "nim.py"),
    "notakto.py": str(EXAMPLES / "notakto.py"),
    "nim": "openspiel:nim",
    "hex": "openspiel:hex(board_size=3)",
    "dots_and_boxes": "openspiel:dots_and_boxes(num_rows=2,num_cols=2)",
    "clobber": "openspiel:clobber(rows=3,columns=4)",
}

print("| Game | States | Opener | O can win | Proven | Size | Search | With confirming | Slowest |")
print("|---|---|---|---|---|---|---|---|---|")
for name in sys.argv[3:] or GAMES:
    game = load_game(GAMES[name])
    for first in ("X", "O"):
        solution, runs, seconds = solve(game).opened_by(first), [], []
        for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            options = {"game": game, "first": first, "seed": seed, "stop.seconds": 60}
            config = overridden(find_config("own-game"), (), options).validate(GameConfig)
            began = time.perf_counter()
            with tempfile.TemporaryDirectory() as folder:
                runs.append(run_experiment(config, Path(folder), False, plugins=Plugins()))
            seconds.append(time.perf_counter() - began)
        proven = [run.success and run.verification.engine == "runtime" for run in runs]
        cells = (
            f"`{name}`",
            f"{solution.positions:,}",
            first,
            "yes" if solution.value(game.start(first)) == "O" else "no",
            f"{sum(proven)} of {len(runs)}",
            f"{statistics.median(run.champion.size for run in runs):g}",
            f"{statistics.median(run.seconds for run in runs):.1f} s",
            f"{statistics.median(seconds):.1f} s",
            f"{max(seconds):.1f} s",
        )
        print("|", " | ".join(cells), "|", flush=True)
