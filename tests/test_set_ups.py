"""bpevo neither depends on nor disturbs the global state of its caller."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pytest

from bpevo.reports import curves
from bpevo.reports.media import figures

HISTORY = [{"errors": 0.5, "size": 9}, {"errors": 0, "size": 20}]
IMPORTS = "from bpevo.reports import curves; from bpevo.reports.media import figures"
DRAW = f"figures.image(curves.front({HISTORY}, 'front'), 'svg')"
SETTINGS = {
    "text.usetex": True,
    "font.family": "No Such Font",
    "figure.facecolor": "black",
    "axes.prop_cycle": "cycler(linestyle=['--'])",
    "savefig.bbox": "tight",
    "svg.fonttype": "none",
    "lines.linewidth": 9,
}


def draw(_=None):
    return figures.image(curves.front(HISTORY, "front"), "svg")


def python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_plots_neither_take_nor_leave_settings():
    with_legend, _ = curves.learning_curves({"a": [HISTORY], "b": [HISTORY]})
    expected = [draw(), draw()], figures.image(with_legend, "svg")
    with matplotlib.rc_context(SETTINGS), ThreadPoolExecutor(2) as threads:
        before = repr(matplotlib.rcParams.copy())
        assert ([*threads.map(draw, range(2))], figures.image(with_legend, "svg")) == expected
        assert repr(matplotlib.rcParams.copy()) == before


@pytest.mark.parametrize(
    ("backend", "afterwards"), [("no such backend", "svg"), ("module://absent", "module://absent")]
)
def test_a_matplotlibrc_and_a_backend_stay_the_users_own(backend, afterwards):
    lines = [f"{key}: {value}\n" for key, value in {**SETTINGS, "backend": "svg"}.items()]
    Path("matplotlibrc").write_text("".join(lines))
    code = f"""
{IMPORTS}
print({DRAW}.hex())
import matplotlib, os
print(matplotlib.rcParams["text.usetex"], matplotlib.rcParams["font.size"])
print(matplotlib.get_backend(), os.environ["MPLBACKEND"], sep="\\n")
"""
    assert python(code, MPLBACKEND=backend) == [draw().hex(), "True 10.0", afterwards, backend]


def test_a_matplotlibrc_that_stops_matplotlib_is_named():
    Path("matplotlibrc").write_bytes("# é".encode("cp1252"))
    with pytest.raises(AssertionError, match=r"InputError: .* matplotlibrc; save it as UTF-8"):
        python(f"{IMPORTS}; {DRAW}")


CALLS = """
import pickle, random
import numpy as np

def states():
    return random.getstate(), pickle.dumps(np.random.get_state())

before = states()
import bpevo, games, verification
GAME = "mnk:columns=3,rows=2,connect=3"
for call in (
    'bpevo.verify("random", game=GAME)',
    'bpevo.evolve(game=GAME, generations=1, overrides={"population": 8})',
    'bpevo.train(game=GAME, overrides={"games": 20})',
    'bpevo.compare("random", "michie", game="mnk:columns=6,rows=6", games=1)',
    'bpevo.explain("random", game=GAME)',
    'bpevo.export("classic")',
    'games.load_game({"cells": 3, "lines": [[1, 2], [2, 3]]})',
    'games.rules(games.load_game(GAME)).run()',
    'verification.check(games.rules(games.load_game(GAME)))',
):
    str(eval(call))
    assert states() == before, call
"""


def test_no_call_moves_the_callers_random_state_in_a_fresh_process():
    python(CALLS)
