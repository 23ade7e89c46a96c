"""Following a CIF file's imports."""

from __future__ import annotations

import os
from pathlib import Path

from bpfiles.errors import quoted
from bpfiles.models.cif.limits import MAX_CHARACTERS, MAX_FILES
from bpfiles.models.cif.syntax import Syntax, parse
from bpfiles.reading import read_text


def parse_with_imports(path: Path) -> list[Syntax]:
    """Return the file and all that it imports, each once, and each after its own imports."""
    text = read_text(path)
    characters = len(text)
    seen = {os.path.realpath(path)}
    root = parse(text, str(path))
    unfinished = [(path, root, iter(root.items("imports")))]
    finished = []
    while unfinished:
        importer, file, imports = unfinished[-1]
        literal = next(imports, None)
        if literal is None:
            finished.append(file)
            unfinished.pop()
            continue
        imported = _imported_path(importer, literal)
        if os.path.realpath(imported) in seen:
            continue
        seen.add(os.path.realpath(imported))
        if len(seen) > MAX_FILES:
            raise literal.error(f"the model has more than the limit of {MAX_FILES:,} files")
        text = read_text(imported)
        characters += len(text)
        if characters > MAX_CHARACTERS:
            limit = f"the limit of {MAX_CHARACTERS:,} characters"
            raise literal.error(f"with this import, the model has more than {limit}")
        file = parse(text, str(imported))
        unfinished.append((imported, file, iter(file.items("imports"))))
    return finished


def _imported_path(importer: Path, literal: Syntax) -> Path:
    # Models that were written on Windows have its separator, escaped.
    written = literal.text[1:-1].replace("\\\\", "/").replace('\\"', '"')
    path = importer.parent / written
    if not os.path.exists(path):
        raise literal.error(f"cannot import {quoted(written)}: there is no such file")
    if not os.path.isfile(path) or path.resolve().suffix.lower() != ".cif":
        raise literal.error(f"cannot import {quoted(written)}: it is not a regular .cif file")
    return path
