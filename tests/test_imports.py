"""Packages know each other only by their public names."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp", "bpevo")
PUBLIC = (*PACKAGES, "bp.lowlevel", "games.lowlevel", "players.controllers", "verification.kernel")


def private_imports(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = getattr(node, "module", alias.name)
                if module.partition(".")[0] in set(PACKAGES) - {package} and not (
                    module in PUBLIC
                    and alias.name in (module, *importlib.import_module(module).__all__)
                ):
                    yield f"{module}: {alias.name}"


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_public_names(package):
    found = {
        str(file.relative_to(ROOT)): names
        for file in (ROOT / package).rglob("*.py")
        if (names := list(private_imports(file.read_text(encoding="utf-8"), package)))
    }
    assert found == {}


@pytest.mark.parametrize(
    "source", ["from games.game import Game", "from games import solver", "import bp.store"]
)
def test_a_private_import_is_noticed(source):
    assert list(private_imports(source, "gp"))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_what_type_checkers_are_told(name):
    module = importlib.import_module(name)
    told = {
        alias.name: getattr(importlib.import_module(node.module), alias.name)
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert [own for own in module.__all__ if getattr(module, own) is not told[own]] == []


def test_every_type_that_a_public_call_returns_is_exported():
    modules = list(map(importlib.import_module, PUBLIC))
    exported = {own: getattr(module, own) for module in modules for own in module.__all__}
    classes = {
        node.name
        for package in PACKAGES
        for file in (ROOT / package).rglob("*.py")
        for node in ast.parse(file.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef)
    }
    hidden = [
        f"{name}: {kind}"
        for name, function in exported.items()
        if inspect.isfunction(function)
        for kind in re.findall(r"\w+", str(function.__annotations__.get("return")))
        if kind in classes and kind not in exported
    ]
    assert hidden == []
