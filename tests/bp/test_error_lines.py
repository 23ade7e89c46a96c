"""An error in a user's code names the user's line, in a run and in a check alike."""

import textwrap
from pathlib import Path

import pytest

import bpevo
from bp import ProgramError
from verification import check

HEAD = """\
import dataclasses, functools, json
import networkx, numpy
from bp import *
A = Event("a")
program = Program()
def once(*arguments):
    yield sync(request=A)
"""

STEPS = [
    "yield",
    "yield A",
    "yield sync",
    "yield once()",
    "yield [sync(request=A)]",
    "yield type('Odd', (), {'__repr__': lambda self: 1 / 0})()",
    "yield from sync(request=A)",
    "yield sync(A)",
    "yield sync(requests=A)",
    "yield sync(request='a')",
    "yield sync(request=named('a'))",
    "yield sync(request=A, priority='high')",
    "yield sync(request=A, hot=numpy.ones(2))",
    "yield sync(request=Event('b', numpy.ones(2)))",
    "yield sync(request=Event('b', bytearray(2)), block=Event(3))",
    "yield sync(request=A, block=where(lambda: True))",
    "yield sync(request=A, interrupt=where(lambda: True))",
    "yield sync(request=A, interrupt=~where(lambda event: numpy.ones(2)))",
    "yield choose([])",
    "yield start(once())",
    "yield start(lambda: None)",
    "json.loads('{')",
    "networkx.shortest_path(networkx.Graph(), 1, 2)",
    "numpy.stack([])",
    "next(iter([]))",
    "current_context()['absent']",
    "current_context().update('absent', size=1)",
    "setattr(dataclasses.make_dataclass('Frozen', [], frozen=True)(), 'size', 1)",
    "eval('1 / 0')",
]
PARTS = [
    "def thread(size):  # here\n    yield sync()\nprogram.add(thread)",
    "def thread():  # here\n    yield sync()\nprogram.add(functools.partial(thread, 1))",
    "def thread():  # here\n    sync(request=A)\nprogram.add(thread)",
    "async def thread():  # here\n    yield sync()\nprogram.add(thread)",
    "class Thread:\n    def __call__(self):  # here\n        pass\nprogram.add(Thread())",
    "def thread():  # here\n    yield sync()\n"
    "program.entity('x'); program.query('all'); program.bind('all', thread)",
    "def helper():\n    yield 3  # here\n"
    "def thread():\n    yield from helper()\nprogram.add(thread)",
    "def thread():\n    try:\n        yield sync(interrupt=A)\n    finally:\n"
    "        networkx.Graph().remove_node(1)  # here\nprogram.add(thread)",
    "def thread():\n    try:\n        yield sync(interrupt=A)\n    finally:\n"
    "        yield sync()  # here\nprogram.add(thread)",
    "def effect(event):  # here\n    pass\nprogram.effect(A, effect)",
    "def effect(context, event):\n    context.update('absent')  # here\nprogram.effect(A, effect)",
    "program.effect(where(lambda: True), print)  # here",
    "import bppy\nevents = bppy.EventSet(lambda: True)  # here\n"
    "program.end_on(where(events.__contains__))",
    "program.end_on(where(lambda: True))  # here",
    "program.entity('x')\nprogram.query('all', lambda: True)  # here",
    "program.entity('x')\nprogram.query('all', lambda entity: entity.absent)  # here",
    "def effect(context, event):  # here\n    yield\nprogram.effect(A, effect)",
    "program.always('fine', lambda: True)  # here",
    "program.always('fine', lambda context: numpy.ones(2))  # here",
]


def in_a_step(line):
    return f"def thread():\n    yield sync(request=A)\n    {line}  # here\nprogram.add(thread)"


def run_as(file, code):
    """Return the names that some code defines, and the place that is marked in it."""
    source, names = f"{HEAD}program.add(once)\n{code}", {"__name__": "model"}
    exec(compile(source, file, "exec"), names)
    line = source[: source.index("# here")].count("\n") + 1
    return names, f"{file}:{line}"


@pytest.mark.parametrize("code", [*map(in_a_step, STEPS), *PARTS], ids=[*STEPS, *range(len(PARTS))])
def test_a_run_names_the_line(code):
    names, place = run_as("model.py", code)
    with pytest.raises(ProgramError) as failure:
        names["program"].run(seed=1)
    assert failure.value.location == place


@pytest.mark.parametrize(
    "code",
    [in_a_step("next(iter([]))"), in_a_step("raise SystemExit"), PARTS[0], PARTS[9], PARTS[-2]],
)
def test_a_check_names_the_line(code):
    names, place = run_as("model.py", code)
    assert f"{place}: " in str(check(names["program"]))


@pytest.mark.parametrize(
    "file", ["<stdin>", "<string>", "<ipython-input-3-ab12>", "/env/site-packages/model.py"]
)
@pytest.mark.parametrize("line", ["json.loads('{')", "numpy.stack([])", "yield 3"])
def test_code_from_a_prompt_or_an_installed_package_has_lines_too(file, line):
    names, place = run_as(file, in_a_step(line))
    with pytest.raises(ProgramError) as failure:
        names["program"].run(seed=1)
    assert failure.value.location == place


@pytest.mark.parametrize("line", ["yield 'O5'", "yield sync(request=O(99))", "O(None).absent"])
def test_a_python_player_is_told_its_line(line):
    source = f"""
        from bp import sync
        from games import MOVES, O
        def player():
            yield sync(wait_for=MOVES)
            {line}
    """
    Path("mine.py").write_text(textwrap.dedent(source))
    with pytest.raises((bpevo.InputError, ProgramError), match=r"mine\.py:6: "):
        bpevo.verify("mine.py")
