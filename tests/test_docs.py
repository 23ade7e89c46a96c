"""Each page's blocks run in order, its links lead somewhere, and the reference is complete.

A block that begins with `# name.py` or `# name.yaml` is saved under that name, and one that begins
with `# name.py, continued` is added to it. A `sh` block's commands must succeed. A `console` block
is one command after `$`, and what it prints, with `...` for any lines that are left out.
"""

import importlib
import inspect
import re
import shlex
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer.main

from bpevo.cli import app
from bpevo.experiments.config_files import commented
from bpevo.experiments.training import TrainingConfig
from bpevo.subjects.game_task import GameConfig

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp", "bpevo", "bpevo.adapters")


def arguments_of(line):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "bpevo"
    return arguments


def is_excerpt(shown, printed):
    """Spaces do not count, since lines are folded to the terminal's width."""
    parts = ["".join(part.split()) for part in re.split(r"(?m)^ *\.\.\.$", shown)]
    printed = "".join(printed.split())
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
    if page == ROOT / "README.md":  # It begins in a clone, which has the examples.
        command("examples")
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


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", prose_of(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def test_every_link_leads_to_a_file_and_a_heading():
    assert [f"{page.name}: {link}" for page in PAGES for link in broken_links(page)] == []


def test_a_broken_link_is_noticed():
    page = Path("page.md")
    page.write_text(
        "## A program's `runs`\n```python\n# code\n```\n"
        "[a](#a-programs-runs) [b](page.md#code) [c](#runs) [d](gone.md) [e](page.md)"
    )
    assert list(broken_links(page)) == ["page.md#code", "#runs", "gone.md"]


def flags_in(text):
    return set(re.findall(r"`(--[a-z-]+)", text))


def test_every_command_is_documented_with_just_its_flags():
    parts = re.split(r"(?m)^## (.*)\n", prose_of(ROOT / "docs/reference/commands.md"))
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    documented = {name: flags_in(text) for name, text in sections.items() if name.islower()}
    assert documented == {
        name: {
            (option.secondary_opts or option.opts)[0]
            for option in command.params
            if option.param_type_name == "option"
        }
        for name, command in typer.main.get_command(app).commands.items()
    }
    shared = "".join(re.findall(r"(?ms)^Shared: .*?\n\n", "".join(sections.values())))
    assert flags_in(shared) == flags_in(sections["Flags that commands share"])


def documented_api():
    """Map each name on the page to its parameters as written there, or to no text."""
    found = {}
    page = prose_of(ROOT / "docs/reference/python-api.md")
    for first, second in re.findall(r"(?m)^\| (`.*?) \| (.*) \|$", page):
        if (package := first.strip("`")) in PACKAGES:
            found |= {f"{package}.{name}": "" for name in re.findall(r"`(\w+)`", second)}
        else:
            found |= dict(re.findall(r"`([\w.]+)(\(.*?\))?`", first))
    return found


def parameters_of(function):
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    text = str(inspect.Signature(bare)).replace("'", '"')
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def test_every_public_name_is_documented():
    documented = set(documented_api())
    public = {
        f"{package}.{name}"
        for package in PACKAGES
        for name in importlib.import_module(package).__all__
    }
    passed_on = {
        name
        for name in public
        if (own := f"bpevo.{name.rpartition('.')[2]}") in public - {name}
        and resolve_name(own) is resolve_name(name)
    }
    assert public - passed_on - documented == set()
    assert {name for name in documented - public if name.rpartition(".")[0] not in public} == set()


def test_every_documented_signature_is_current():
    signatures = {name: text for name, text in documented_api().items() if text}
    assert "bp.sync" in signatures
    assert signatures == {name: parameters_of(resolve_name(name)) for name in signatures}


@pytest.mark.parametrize("schema", [GameConfig, TrainingConfig])
def test_the_list_of_config_keys_is_current(schema):
    assert commented(schema()) in (ROOT / "docs/reference/config.md").read_text(encoding="utf-8")
