"""Each page's blocks run, in order, and its links lead somewhere.

A block that begins with `# name.py` or `# name.yaml` is saved under that name, and one that begins
with `# name.py, continued` is added to it. A `sh` block's commands must succeed. A `console` block
is one command after `$`, and what it prints, with `...` for any lines that are left out.
"""

import re
import shlex
from pathlib import Path

import pytest

from bpevo.experiments.config import Config
from bpevo.experiments.config_text import commented
from bpevo.experiments.training import TrainingConfig

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def arguments_of(line):
    program, *arguments = shlex.split(line.replace("examples/", f"{ROOT}/examples/"), comments=True)
    assert program == "bpevo"
    return arguments


def is_excerpt(shown, printed):
    """Spaces do not count, since lines are folded to the terminal's width."""
    parts = ["".join(part.split()) for part in re.split(r"(?m)^ *\.\.\.$", shown)]
    printed = "".join(printed.split()).replace(f"{ROOT}/", "")
    return bool(re.fullmatch(".*".join(map(re.escape, parts)), printed))


def test_an_excerpt_leaves_out_only_what_it_marks():
    printed = "holds: 5 states\nrests on\n  an audit\n"
    assert is_excerpt("holds: 5 states\n...\n", printed)
    assert is_excerpt("...\nrests on an audit\n", printed)
    assert not is_excerpt("holds: 5 states\n", printed)
    assert not is_excerpt("holds: 6 states\n...\n", printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_is_true(page, command):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "page"}
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if saved := re.match(r"# (\S+\.(?:yaml|py))(, continued)?\n", code):
            with open(saved[1], "a" if saved[2] else "w", encoding="utf-8") as file:
                file.write(code)
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "sh":
            for line in code.splitlines():
                done = command(*arguments_of(line))
                assert done.returncode == 0, done.stderr
        elif language == "console":
            line, shown = code.removeprefix("$ ").split("\n", 1)
            done = command(*arguments_of(line))
            assert is_excerpt(shown, done.stdout), f"{line}\n{done.stdout}{done.stderr}"
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("schema", [Config, TrainingConfig])
def test_the_list_of_config_keys_is_current(schema):
    assert commented(schema()) in (ROOT / "docs/reference/config.md").read_text(encoding="utf-8")
