"""The report, in a real browser with no network."""

import dataclasses

import bpevo
from bpevo.reports.play import diagrams
from games import load_game
from players import Context, Player, Step, Term, Thread, load_player

HOSTILE = "</script><script>document.title='run'</script><img src=x>"
GRAVITY = "connect-four:columns=3,rows=3,connect=3"
SIZES = [(390, 844), (844, 390), (1280, 800), (800, 1280)]
CLIPPED = """[...document.querySelectorAll(".scroll, .board, .board span, td, dd")]
  .filter((part) => part.scrollWidth > part.clientWidth + 1).map((part) => part.textContent)"""


def assert_fits(visit, path):
    for size in SIZES:
        page = visit(path, *size)
        assert page.evaluate(CLIPPED) == []
    return page


def test_runs_batches_and_comparisons(visit):
    small = {
        "game": "mnk:columns=3,rows=2",
        "generations": 3,
        "population": 20,
        "stop": {"target": "none"},
    }
    run = bpevo.evolve(small | {"selection": {"method": "nsga2"}})
    page = assert_fits(visit, run.folder / "report.html")
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 3
    assert page.locator("[data-cell]").count() == 6
    paid = page.get_by_role("region", name="What each operator paid").locator("tbody tr")
    assert run.operators
    assert [row.split("\t")[:3] for row in paid.all_inner_texts()] == [
        [name, str(one["children"]), str(one["improved"])] for name, one in run.operators.items()
    ]
    assert "a board of 3 by 2 cells" in page.locator(".about").inner_text()

    batch = bpevo.evolve(small | {"variants": {r"$\bad{$": None, HOSTILE: None}}, seeds="1-2")
    page = assert_fits(visit, bpevo.report(str(batch.folder)))
    assert "band between the quartiles" in page.locator("figcaption").first.inner_text()
    legend = page.locator(".legend").first.locator("li").all_inner_texts()
    assert [name.strip() for name in legend] == [r"$\bad{$", HOSTILE]
    setting = page.locator(".verdict dd").all_inner_texts()
    assert setting == [run.config.game.name, "X", "optimal play", "1 to 2"]

    page = assert_fits(visit, bpevo.report("classic", "textbook"))
    assert "Where they differ" in page.locator("h2").all_inner_texts()
    page.get_by_role("button", name="Load onto the board").last.click()
    assert page.locator("#opponent").input_value() == "textbook"
    for result in (run, batch, run.champion, run.verification):
        assert 'class="bpevo"' in result._repr_html_()
        assert "<script" not in result._repr_html_()


def rule_on(game, cells, when):
    step = Step(request=(Term("O", 1),))
    context = Context(("a", "b"), (cells,), (Thread((step,), False),), when)
    return Player(load_game(game), (context,))


def test_a_diagram_shows_what_its_discs_rest_on():
    [drawn] = diagrams.of_rules(rule_on(GRAVITY, (4, 2), (Term("X", 0),)))
    assert drawn.marks == {4: "X", 7: "#", 5: "#", 8: "#"}
    assert (drawn.names, drawn.highlighted) == ({4: "4", 2: "2"}, [2])


def test_an_instance_that_gravity_rules_out_is_not_drawn():
    assert diagrams.of_rules(rule_on(GRAVITY, (4, 7), (Term("X", 0),))) == [None]


def test_a_rule_about_lines_is_drawn_in_a_position_that_meets_it():
    player = load_player("connect-four-lines", "connect-four:columns=5,rows=4")
    drawn, game = diagrams.of_rules(player)[0], player.game
    assert all(game.below[cell] in drawn.marks for cell in drawn.marks if cell in game.below)
    own = {cell for cell, mark in drawn.marks.items() if mark == "O"}
    completed = [
        line for line in game.lines for cell in drawn.highlighted if {*line} - own == {cell}
    ]
    assert completed
    assert drawn.on_lines == {cell for line in completed for cell in line}


def test_a_hostile_name_stays_text(visit):
    player = load_player("textbook")
    contexts = [
        dataclasses.replace(c, threads=tuple(t._replace(name=HOSTILE) for t in c.threads))
        for c in player.contexts
    ]
    page = visit(bpevo.report(dataclasses.replace(player, name=HOSTILE, contexts=tuple(contexts))))
    page.locator("[data-cell]").first.click()
    assert (page.locator("h1").inner_text(), page.title()) == (HOSTILE, f"{HOSTILE} - bpevo")
    assert HOSTILE in page.locator("#status").inner_text()
    assert page.locator("img").count() == 0
