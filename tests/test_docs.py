"""Each page's `python` and `sh` blocks run, in order, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from bpevo.experiments.config import Config, commented
from bpevo.experiments.training import TrainingConfig

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_is_true(page, command):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "page"}
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if saved := re.match(r"# (\S+\.(yaml|py))\n", code):
            Path(saved[1]).write_text(code)
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "sh":
            for line in code.replace("examples/", f"{ROOT}/examples/").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                done = command(*arguments)
                assert (program, done.returncode) == ("bpevo", 0), done.stderr
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("schema", [Config, TrainingConfig])
def test_the_list_of_config_keys_is_current(schema):
    assert commented(schema()) in (ROOT / "docs/reference/config.md").read_text(encoding="utf-8")
