"""The tutorial, and what else a user would try in a notebook, in a real IPython kernel."""

import json
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

NO_REPORTS = "import bpevo.api.evolving; bpevo.api.evolving.report = lambda run: None"
LOOK = """
from verification import check

def look(program):
    result = check(program)
    print("verdict:", result.verdict, result.states, *filter(None, [result.reason]))
    return result
"""
TALKING = """
import logging, sys
logging.basicConfig(level=logging.INFO)

def pour(water):
    for jug in range({jugs}):
        yield sync(request=water)
        print("poured", jug, flush=True)
        print("poured", getattr(water, "name"), file=sys.stderr)
        logging.info("poured %d", jug)

def taps():
    program = Program()
    program.add(pour, HOT)
    program.add(pour, COLD)
    return program

assert "its own variables" in look(taps()).rests_on[1]
"""
BY_NAME = """
def by_name():
    for name in ("HOT", "COLD"):
        yield sync(request=globals()[name])
        print(name)

other = Program()
other.add(by_name)
look(other);
"""
FAILING = """
import numpy
def stacker():
    yield sync(request=HOT)
    numpy.stack([])

program = Program()
program.add(stacker)
assert f"{stacker.__code__.co_filename}:4: " in look(program).violation.message
"""
GAME = """
class Pile:
    def start(self, first): return first, 5
    def turn(self, state): return state[0]
    def moves(self, state): return [f"take {{n}}" for n in range(1, {most} + 1) if n <= state[1]]
    def play(self, state, move): return "XO"[state[0] == "X"], state[1] - int(move[-1])
    def winner(self, state): return "XO"[state[0] == "X"]
    def facts(self, state): return {{"left": state[1]}}

game = Pile()
run = bpevo.evolve(game=game, seed=1)
assert "The game is" in run._repr_html_() and __doc__ not in run._repr_html_()
print("verdict:", bpevo.verify(run.champion, game=Pile()).optimal)
"""
PLAYER = """
from games import MOVES, current_position, solve

def player():
    while True:
        moves = solve("tic-tac-toe").optimal_moves(current_position())[:1]
        print("thinking")
        yield sync(request=[move.event for move in moves if move.side == "O"], wait_for=MOVES)

print("verdict:", bpevo.verify(player).optimal)
"""


@pytest.fixture
def kernel(monkeypatch):
    """Return a function that runs cells in this very Python, and returns the verdicts printed."""
    folder = Path("jupyter/kernels/here")
    folder.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder / "kernel.json").write_text(json.dumps({"argv": command, "language": "python"}))
    for name in ("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(Path("jupyter").resolve()))
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # Or the kernel would set up its streams otherwise.

    def run(cells):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        config = Config(KernelManager={"transport": "ipc", "ip": "kernel"})
        NotebookClient(notebook, kernel_name="here", config=config, startup_timeout=300).execute()
        text = "".join(output.get("text", "") for cell in notebook.cells for output in cell.outputs)
        return re.findall(r"verdict: (.*)", text)

    return run


def test_the_tutorial_and_more_in_a_notebook(kernel, root):
    text = (root / "docs/tutorial.md").read_text(encoding="utf-8")
    cells = [NO_REPORTS, LOOK]
    for code in re.findall(r"(?ms)^```python\n(.*?)^```", text):
        code = re.sub(r"(?m)^( +)yield sync.*", r'\1print("bidding")\n\g<0>', code)
        if "bpevo.controller" in code:
            cells.append(
                'bpevo.evolve("controller", plant=program, controllable="hot", out="runs/bath")'
            )
        cells.append(code)
        if re.match(r"# \w+\.py", code):
            cells.append("look(program);")
    cells.insert(4, BY_NAME)
    cells += [TALKING.format(jugs=1), TALKING.format(jugs=2), FAILING]
    cells += [GAME.format(most=2), GAME.format(most=3), PLAYER]
    taps = ["holds 16", "holds 3", "violated 17"]
    bath = ["violated 9", "holds 15"]
    redefined = ["holds 4", "holds 9", "violated 1"]
    assert kernel(cells) == [*taps, *bath, *redefined, "True", "True", "True"]
