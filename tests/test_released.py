"""What a release's user docs show keeps working: names, signatures, flags and JSON keys.

`python tests/test_released.py FILE`, run in an empty folder, records them for a release.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import re
import sys
from pathlib import Path

import pytest
import typer.main

import bpevo
import games
import verification
from bpevo.cli import app, main

ROOT = Path(__file__).parent.parent
PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp", "bpevo")
BOARD = ("--game", "mnk:columns=3,rows=2,connect=2")
TINY = (*BOARD, "--generations", "0", "--set", "population=4", "--set", "simplify=false")
COMMANDS = {
    "evolve": ("quickstart", *TINY, "--out", "run"),
    "evolve batch": ("quickstart", *TINY, "--sweep", "restart_after=1,2", "--out", "batch"),
    "verify": ("textbook",),
    "compare": ("michie", "random", *BOARD),
    "explain": ("textbook", "--line", "X1,O5"),
    "report": ("textbook",),
    "export": ("textbook",),
    "check": (f"{ROOT}/examples/philosophers.py:naive",),
    "solve": ("tic-tac-toe",),
    "train": ("td-mix", *BOARD, "--set", "games=10", "--out", "learned"),
    "init": (),
    "list": (),
}


def parameters(function):
    """Return the parameters in order, as `name`, `name=default`, `*name` or `*, name`."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*, "}
    plain = (type(None), bool, int, float, str, tuple)
    return [
        marks.get(p.kind.name, "")
        + p.name
        + (
            ""
            if p.default is p.empty
            else f"={p.default!r}"
            if type(p.default) in plain
            else "=..."
        )
        for p in found
        if p.name != "self"
    ]


def members(name, value):
    kind = value if isinstance(value, type) else type(value)
    fields = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    for member in sorted({*fields, *dir(value)}):
        inherited = any(hasattr(base, member) for base in (tuple, dict, Exception))
        if not member.startswith("_") and not inherited:
            method = getattr(kind, member, None)
            yield f"{name}.{member}", parameters(method) if inspect.isroutine(method) else []


def calls():
    """Needs the folders that `json_keys` leaves."""
    found = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            value = getattr(package, name)
            found[f"{package.__name__}.{name}"] = parameters(value) if callable(value) else []
            if isinstance(value, type):
                found.update(members(f"{package.__name__}.{name}", value))
    run = bpevo.load_run("run")
    results = {
        "run": run,
        "batch": bpevo.load_run("batch"),
        "verification": run.verification,
        "both seats": bpevo.verify("textbook", first="both"),
        "solution": games.solve("tic-tac-toe"),
        "graph": verification.check(games.rules(run.champion.game), graph=True).graph,
    }
    for name, result in results.items():
        found.update(members(f"a {name}", result))
    return found


def shown_in_docs(found):
    """Keep the names on the API page, and those of their members that any page shows as code.

    A signature is promised for the functions on the API page, and where the docs show a call.
    """
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", pages))
    api = (ROOT / "docs/reference/python-api.md").read_text(encoding="utf-8")
    names = set(re.findall(r"`(\w+\.\w+)", api))
    words, called = set(re.findall(r"\w+", code)), set(re.findall(r"(\w+)\(", code))
    shown = {}
    for name, signature in found.items():
        owner, _, last = name.rpartition(".")
        if name in names or (last in words and (owner in names or owner.startswith("a "))):
            is_a_function = name in names and last.islower()
            shown[name] = signature if is_a_function or last in called else None
    return shown


def flags():
    commands = typer.main.get_command(app).commands.items()
    return sorted(
        f"{name} {flag}"
        for name, command in commands
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
    )


def key_paths(data, path):
    for key, value in data.items() if isinstance(data, dict) else ():
        yield from (f"{path}.{key}", *key_paths(value, f"{path}.{key}"))
    for item in data if isinstance(data, list) else ():
        yield from key_paths(item, f"{path}[]")


def json_keys():
    found = set()
    for name, arguments in COMMANDS.items():
        with (
            pytest.MonkeyPatch.context() as patch,
            contextlib.redirect_stdout(io.StringIO()) as output,
            contextlib.suppress(SystemExit),
        ):
            patch.setattr(sys, "argv", ["bpevo", name.split()[0], *arguments, "--json"])
            main()
        found.update(key_paths(json.loads(output.getvalue()), name))
    return sorted(found)


def accepts_all(now, released):
    """Whether every call that fitted the released parameters fits the present ones."""
    positional = [p for p in released if not p.startswith("*, ")]
    names = [p.removeprefix("*, ") for p in now]

    def is_kept(old, new):
        return new == old or ("=" not in old and new.partition("=")[0] == old)

    return (
        len(now) >= len(positional)
        and all(map(is_kept, positional, now))
        and all(any(is_kept(old.removeprefix("*, "), new) for new in names) for old in released)
        and all("=" in p or p in released or p.startswith(("**", "*a")) for p in now)
    )


def test_all_that_was_released_is_still_there():
    now = {"json": json_keys(), "flags": flags(), "calls": calls()}
    for path in (ROOT / "tests" / "samples").glob("api-*.json"):
        released = json.loads(path.read_text())
        assert set(released["json"]) - set(now["json"]) == set()
        assert set(released["flags"]) - set(now["flags"]) == set()
        assert released["calls"].keys() - now["calls"].keys() == set()
        signatures = {name: old for name, old in released["calls"].items() if old is not None}
        changed = [
            name for name, old in signatures.items() if not accepts_all(now["calls"][name], old)
        ]
        assert changed == []


@pytest.mark.parametrize(
    "now", [["b=1", "a"], ["a"], ["a", "b=2"], ["a", "b=1", "c"], ["a", "*, b=1"], ["a", "b"]]
)
def test_a_breaking_signature_is_noticed(now):
    assert accepts_all(["a=0", "b=1", "*, c=2"], ["a", "b=1"])
    assert not accepts_all(now, ["a", "b=1"])


if __name__ == "__main__":
    surface = {"json": json_keys(), "flags": flags(), "calls": shown_in_docs(calls())}
    Path(sys.argv[1]).write_text(json.dumps(surface, indent=0, sort_keys=True) + "\n")
