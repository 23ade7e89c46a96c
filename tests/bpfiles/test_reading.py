import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpevo.experiments.batch.plans import make_plan
from bpevo.experiments.config_files import find_config
from bpfiles import InputError
from bpfiles.schema import Document
from bpfiles.writing import to_yaml
from games import load_game
from players import read_player

ROOT = Path(__file__).parents[2]
READERS = {
    "player": (read_player, (ROOT / "tests/cases/players/conditions.yaml").read_text()),
    "config": (
        lambda path: make_plan(find_config(path))._replace(documents={}),
        (ROOT / "experiments/paper.yaml").read_text()
        + "seeds: 1-3\nsweep: {population: [5, 6]}\nvariants: {a: {generations: 2}}\n",
    ),
    "game": (load_game, (ROOT / "examples/pentagon.yaml").read_text()),
}


def read(kind, content):
    path = Path("file.yaml")
    path.write_bytes(
        content if isinstance(content, bytes) else content.encode(errors="surrogatepass")
    )
    return READERS[kind][0](path)


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: f"---\n{text}\n...\n",
        lambda text: re.sub(r"(?m)^( *(?:- )?)(\w+):", lambda m: f"{m[1]}{m[2].upper()} :", text),
        lambda text: re.sub(r"(?<=[ \[])(\d+)(?=[,\]\n])", r'" \1"', text),
        lambda text: re.sub(r"(?<=[ \[])(\d+)(?=[,\]\n])", r"0\1e0", text),
        lambda text: text.replace("tic-tac-toe", "Tic Tac Toe").replace("true", "Yes"),
        lambda text: text.replace("[O(c)]", "o ( C )").replace("misere", "Misère"),
    ],
)
def test_input_as_people_write_it(kind, respell):
    assert read(kind, respell(READERS[kind][1])) == read(kind, READERS[kind][1])


def test_yamls_own_guesses_are_not_used():
    config = read("config", "name: no\nseed: 010\nfitness: {size_cost: 1e-3}").base
    assert (config.name, config.seed, config.fitness.size_cost) == ("no", 10, 0.001)


BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nSeed: 2", ":2: the key 'seed' is repeated; see file.yaml:1"),
        ("grammar:\n\tslots: 2", ":2: is not valid YAML"),
        ("seed: 1\ngrammar:\n  slots: 99", ":3: slots: must be less than or equal to 26"),
        ("fitness: {size_cost: .nan}", ":1: size_cost: expected a"),
        ("seed: 1.5", ":1: seed: expected a whole number"),
        ("seed: 1\nformat: 2", ":2: format 2 comes from a later bpevo"),
        ("seed: !!python/object/apply:os.getpid []", ":1: the tag .* is not allowed"),
        ("seed: [1,\n", ":2: is not valid YAML"),
        ("seed: 1\n---\nseed: 2", ":2: starts a second document"),
        ("- 1", ":1: expected keys with values"),
        ("a: &a [*a]", ":1: the alias"),
        (b"seed: 1\nname: caf\xe9", ":2: is not UTF-8"),
        (b"\xef\xbb\xbfseed: 1\n#\xe9", ":2: is not UTF-8"),
        pytest.param("a: " + "[" * 100_000, ":1: is nested deeper than", id="nesting"),
        pytest.param(BOMB, r":\d+: has more than the limit", id="aliases"),
        pytest.param("#" * 5_000_000, ": is larger than the limit of 4 MB", id="size"),
    ],
)
def test_errors_give_file_line_and_cause(text, message):
    with pytest.raises(InputError, match=f"^file.yaml{message}"):
        read("config", text)


def test_the_limit_on_live_copies():
    cells = [[a, b] for a in range(1, 101) for b in range(1, 11)]
    threads = [{"steps": [{"wait": "X(a)"}] * 101}]
    data = {
        "game": "mnk:columns=10,rows=10",
        "contexts": [{"slots": ["a", "b"], "instances": cells, "threads": threads}],
    }
    with pytest.raises(InputError, match="limit of 100,000 steps"):
        read("player", to_yaml(data))


@given(st.text())
def test_any_text_survives_being_written(text):
    assert Document.parse(to_yaml({"name": text}), "text").data == {"name": text}


ODD = [
    "",
    "[]",
    "{}",
    "[[]]",
    "{a: b}",
    "-1",
    "0",
    "1e999",
    "9" * 5000,
    "nan",
    "*x",
    "&x",
    "<<",
    "? ",
    '"\\0"',
    "'",
    "\t",
    "x.yaml",
    "~",
    "²",
    "[~]",
]


@pytest.mark.parametrize("kind", READERS)
@settings(max_examples=300)
@given(data=st.data())
def test_damaged_files_give_a_result_or_our_own_error(kind, data):
    text = re.sub(r"#.*\n", "", READERS[kind][1])
    for _ in range(data.draw(st.integers(1, 3))):
        spans = [
            m.span()
            for p in (r"[\w()-]+|\S", r"\[[^][]*\]", r"(?<=: ).*")
            for m in re.finditer(p, text)
        ]
        start, end = data.draw(st.sampled_from(spans))
        text = text[:start] + data.draw(st.sampled_from(ODD) | st.text(max_size=4)) + text[end:]
    try:
        assert read(kind, text) is not None
    except InputError as error:
        assert str(error).startswith("file.yaml:")


@given(st.binary(max_size=40), st.sampled_from(list(READERS)))
def test_any_bytes_give_a_result_or_our_own_error(content, kind):
    try:
        assert read(kind, content) is not None
    except InputError as error:
        assert str(error).startswith("file.yaml:")
