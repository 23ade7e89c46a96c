"""Parsing one CIF file into `Syntax`s, with errors that name the line and the cause."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from bpfiles.errors import InputError, listed, quoted
from bpfiles.models.cif import grammar
from bpfiles.models.cif.limits import MAX_DEPTH, MAX_NAME_LENGTH, TOO_DEEP


@dataclass(frozen=True, eq=False, slots=True)
class Syntax:
    """A rule or a token of the grammar, and where it stands."""

    kind: str
    text: str
    """For a name, a literal, an operator or a `phrase`. A name has lost its `$`."""
    children: tuple[Syntax, ...]
    origin: str
    size: int

    def all(self, *kinds: str) -> list[Syntax]:
        """Return the children of these kinds."""
        return [child for child in self.children if child.kind in kinds]

    def items(self, kind: str) -> list[Syntax]:
        """Return what the children of this kind list, such as all the marker predicates."""
        return [item for child in self.all(kind) for item in child.children]

    def error(self, message: str) -> InputError:
        """Return an error at this line."""
        return InputError(f"{self.origin}: {message}")

    def refusal(self, feature: str) -> InputError:
        """Return the error for a feature of CIF that is not read."""
        return self.error(_unsupported(feature))


def parse(text: str, source: str) -> Syntax:
    """Parse a file's text. `source` and the line begin every error message."""
    try:
        return _node(_parser().parse(text), text, source, line=1, depth=0)
    except _BadToken as error:
        line, cause = error.args
    except UnexpectedCharacters as error:
        line, cause = error.line, f"is not valid CIF: unexpected character {error.char!r}"
        if not error.char.isascii():
            cause += f" ({unicodedata.name(error.char, 'not ASCII').lower()})"
    except UnexpectedToken as error:
        line, cause = error.line, _unexpected(error)
    raise InputError(f"{source}:{line}: {cause}")


@functools.cache
def _parser() -> Lark:
    return Lark(
        grammar.GRAMMAR, parser="lalr", lexer="basic", postlex=_Sieve(), propagate_positions=True
    )


def _unsupported(feature: str) -> str:
    return f"is not supported: {feature}"


def _as_a_name(keyword: str) -> str:
    return f"as a name, the keyword '{keyword}' is written ${keyword}"


class _BadToken(Exception):
    """A line and a cause, from where the file is not known."""


class _Sieve(PostLex):
    """Drops the tokens that have no effect on behaviour, and refuses unsupported features."""

    always_accept = ("BLOCK_COMMENT", "ANNOTATION", "REAL", "SYMBOL")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens = _without_annotations(_without_comments(stream))
        previous = ";"
        for token in tokens:
            if token in grammar.OUTPUT_DECLARATIONS and previous in (";", ":", "end"):
                _skip_declaration(token, tokens)
                continue
            if token.type == "REAL":
                raise _BadToken(token.line, _unsupported(f"real numbers ({quoted(token.value)})"))
            if feature := grammar.REFUSED_TOKENS.get(token):
                cause = _unsupported(f"{feature} ({token.value!r})")
                if token.type == "NAME":
                    cause += f"; {_as_a_name(token)}"
                raise _BadToken(token.line, cause)
            if token.type == "NAME" and token in grammar.KEYWORDS:
                raise _BadToken(token.line, f"is not valid CIF: {_as_a_name(token)}")
            previous = token
            yield token


_NEVER_IN_OUTPUT = frozenset(
    ["plant", "requirement", "supervisor", "automaton", "invariant", "group", "location", "edge"]
) | {"marked", "import", "alphabet", "monitor", "equation", "needs", "disables"}


def _without_comments(tokens: Iterator[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type != "BLOCK_COMMENT":
            yield token
        elif not token[2:].endswith("*/"):
            raise _BadToken(token.line, "is not valid CIF: this comment is never closed")


def _without_annotations(tokens: Iterator[Token]) -> Iterator[Token]:
    follows_annotation = False
    for token in tokens:
        if token.type == "ANNOTATION" and token.lstrip("@").startswith("requirement:"):
            raise _BadToken(token.line, _unsupported(f"the requirement {quoted(token.value)}"))
        if follows_annotation and token == "(":
            _skip_arguments(token, tokens)
        elif token.type != "ANNOTATION":
            yield token
        follows_annotation = token.type == "ANNOTATION"


def _skip_arguments(opening: Token, tokens: Iterator[Token]) -> None:
    depth = 1
    for token in tokens:
        if token == ";":
            break
        depth += {"(": 1, ")": -1}.get(token, 0)
        if depth == 0:
            return
    raise _BadToken(opening.line, "is not valid CIF: this annotation lacks its ')'")


def _skip_declaration(first: Token, tokens: Iterator[Token]) -> None:
    for token in tokens:
        if token == ";":
            return
        if token in _NEVER_IN_OUTPUT:  # Or a forgotten semicolon would swallow a requirement.
            break
    raise _BadToken(first.line, f"is not valid CIF: this {first} declaration lacks its ';'")


_TERMINALS = {
    "NAME": "a name",
    "PATH": "a name",
    "NUMBER": "a number",
    "STRING": "a path in quotes",
    "$END": "the end of the file",
}


def _unexpected(error: UnexpectedToken) -> str:
    token = error.token
    accepted = error.accepts or error.expected
    if token == "[":
        return _unsupported("lists ('[')")
    if token.type == "STRING" and "NUMBER" in accepted:
        return _unsupported(f"strings ({quoted(token.value)})")
    if token == "<" and "NUMBER" in accepted:
        return _unsupported("casts ('<')")
    found = "the file ends" if token.type == "$END" else f"found {quoted(token.value)}"
    cause = f"is not valid CIF: {found}"
    options = sorted({_described(terminal) for terminal in accepted})
    if len(options) <= 6:
        cause += f" where {listed(options, 'or')} should be"
    elif "NUMBER" in accepted and "SEMICOLON" not in accepted:
        cause += " where an expression should be"
    elif "SEMICOLON" in accepted:
        cause += "; is a ';' missing before it?"
    elif token.type == "$END" and "END" in accepted:
        cause += " where 'end' should be"
    else:
        cause += " where it cannot stand"
    if token in grammar.KEYWORDS and "NAME" in accepted:
        cause += f"; {_as_a_name(token)}"
    return cause


def _described(terminal: str) -> str:
    return _TERMINALS.get(terminal) or repr(_parser().get_terminal(terminal).pattern.value)


_WORDS = ("kind", "control", "comparator", "sign", "multiplier", "function")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def _node(tree: Tree[Token] | Token, text: str, source: str, line: int, depth: int) -> Syntax:
    if isinstance(tree, Token):
        word = tree.value if tree.type == "STRING" else tree.replace("$", "")
        if len(word) > MAX_NAME_LENGTH:
            cause = f"is longer than the limit of {MAX_NAME_LENGTH:,} characters"
            raise _BadToken(tree.line, f"{quoted(word)} {cause}")
        return Syntax(tree.type, word, (), f"{source}:{tree.line}", 1)
    kind = str(tree.data)
    if not tree.meta.empty:
        line = tree.meta.line
    if depth > MAX_DEPTH:
        raise _BadToken(line, TOO_DEEP)
    if kind in grammar.REFUSED_RULES:
        raise _BadToken(line, _unsupported(grammar.REFUSED_RULES[kind]))
    if kind in _WORDS:
        return Syntax(kind, str(tree.children[0]), (), f"{source}:{line}", 1)
    children = tuple([_node(child, text, source, line, depth + 1) for child in tree.children])
    words = ""
    if kind == "phrase":
        words = " ".join(_COMMENT.sub(" ", text[tree.meta.start_pos : tree.meta.end_pos]).split())
    return Syntax(kind, words, children, f"{source}:{line}", 1 + sum(c.size for c in children))
