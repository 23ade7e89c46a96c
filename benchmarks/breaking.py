"""Running tests while one function is broken, in a forked process. No file is changed."""

import ast
import functools
import importlib
import inspect
import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import pytest

TESTS = Path(__file__).resolve().parent.parent / "tests"
Edit = str | tuple[str, str]
"""A statement to run first, or a text and its replacement, both as `ast.unparse` spells them."""
_SECONDS = 180
_SLIPS = (NameError, ImportError)
"""These show that a break is out of date, and not that a test has noticed it."""


class Break(NamedTuple):
    """`target` is `module:function`. `tests` are the beginnings of ids, from the folder `tests`."""

    name: str
    target: str
    edit: Edit
    tests: tuple[str, ...]


def broken_code(fault: Break) -> tuple[Any, CodeType]:
    """Return the function, and code to put inside it, which reaches every name that it has."""
    module_name, _, path = fault.target.partition(":")
    module = importlib.import_module(module_name)
    tree = ast.parse(inspect.getsource(module))
    node: Any = tree
    for name in path.split("."):
        [node] = [part for part in node.body if getattr(part, "name", None) == name]
    if isinstance(fault.edit, str):
        node.body[:0] = ast.parse(fault.edit).body
    else:
        text, (old, new) = ast.unparse(node), fault.edit
        if text.count(old) != 1:
            raise ValueError(f"{old!r} occurs {text.count(old)} times")
        node.body = ast.parse(text.replace(old, new)).body[0].body
    whole = compile(tree, module.__file__, "exec")
    [code] = [code for code in _nested(whole) if code.co_qualname == path]
    found = functools.reduce(inspect.getattr_static, path.split("."), module)
    return inspect.unwrap(getattr(found, "fget", None) or getattr(found, "func", found)), code


def _nested(code: CodeType) -> Iterator[CodeType]:
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield part
            yield from _nested(part)


class Trial:
    """A pytest plug-in. Tests are collected once, and each break gets a fork of that process."""

    def __init__(self, breaks: Sequence[Break]) -> None:
        self.survivors: list[str] = []
        self._patches = {}
        for fault in breaks:
            try:
                self._patches[fault] = broken_code(fault)
            except (ValueError, SyntaxError, ImportError) as error:
                raise SystemExit(
                    f"Cannot apply {fault.name!r} to {fault.target}: {error}"
                ) from None
        self._tests = tuple(dict.fromkeys(test for fault in breaks for test in fault.tests))
        self._failure: tuple[str, type] | None = None

    def run(self) -> int:
        """Print what notices each break, and return pytest's status."""
        files = dict.fromkeys(str(TESTS / test.partition("::")[0]) for test in self._tests)
        with tempfile.TemporaryDirectory() as folder:
            options = ["-qq", "--tb=line", "--capture=sys", f"--basetemp={folder}/tests"]
            return pytest.main([*files, *options, "-p", "no:cacheprovider"], [self])

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for test in self._tests:
            if not _chosen(session, (test,)):
                pytest.exit(f"there is no test {test}", 2)
        if failure := self._first_failure(_chosen(session, self._tests), None):
            pytest.exit(f"{failure} with nothing broken", 2)
        for fault in self._patches:
            failure = self._first_failure(_chosen(session, fault.tests), fault)
            print(f"{fault.name:<62} {failure or 'SURVIVES'}", flush=True)
            self.survivors += [] if failure else [fault.name]
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo) -> Any:
        report = yield
        if report.failed and not self._failure:
            self._failure = item.originalname, call.excinfo.type
        return report

    def _first_failure(self, items: list[pytest.Item], fault: Break | None) -> str | None:
        reader, writer = multiprocessing.Pipe(duplex=False)
        fork = multiprocessing.get_context("fork")
        process = fork.Process(target=self._work, args=(items, fault, writer))
        with reader:
            with writer:
                process.start()
            answer = reader.recv() if reader.poll(_SECONDS) else None
        process.kill()
        process.join()
        if answer is None:
            pytest.exit(f"{fault.name if fault else 'the tests'}: no end in {_SECONDS} s", 2)
        failure, is_slip = answer
        if fault and is_slip:
            pytest.exit(f"cannot apply {fault.name!r}: {failure}", 2)
        return failure

    def _work(self, items: list[pytest.Item], fault: Break | None, writer: Connection) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if fault:
            function, code = self._patches[fault]
            function.__code__ = code
        for item, following in zip(items, [*items[1:], None], strict=True):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._failure:
                name, kind = self._failure
                return writer.send((f"{name} ({kind.__name__})", issubclass(kind, _SLIPS)))
        writer.send((None, False))


def _chosen(session: pytest.Session, tests: Sequence[str]) -> list[pytest.Item]:
    beginnings = tuple(f"{TESTS.name}/{test}" for test in tests)
    return [item for item in session.items if item.nodeid.startswith(beginnings)]
