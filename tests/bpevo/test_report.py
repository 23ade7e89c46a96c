"""The report, in a real browser with no network."""

import dataclasses

import bpevo
from players import load_player

HOSTILE = "</script><script>document.title='run'</script><img src=x>"


def test_playing_and_stepping_by_keyboard(visit):
    page = visit(bpevo.report("textbook"))
    assert page.locator("h2").first.inner_text().startswith("NOT OPTIMAL")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator("#status").inner_text().startswith("O played 5 by: take the centre")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert page.locator(".pad button").all_inner_texts()[:5] == ["X", "X", "O", "4", "O"]
    assert page.locator(".lit h3").all_inner_texts() == ["stop their line"]

    shown = page.locator(".frames figure:visible figcaption")
    assert shown.all_inner_texts() == ["1 of 4: X1"]
    for _ in range(5):
        page.get_by_role("button", name="Next").press("Enter")
    assert shown.all_inner_texts() == ["4 of 4: O7 ?"]


def test_runs_batches_and_comparisons(visit):
    small = {
        "game": "mnk:columns=3,rows=2",
        "generations": 3,
        "population": 20,
        "stop": {"target": "none"},
    }
    run = bpevo.evolve(small | {"selection": {"method": "nsga2"}})
    page = visit(run.folder / "report.html")
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 3
    assert page.locator("#play").count() == 0
    batch = bpevo.evolve(small | {"variants": {r"$\bad{$": None, HOSTILE: None}}, seeds="1-2")
    page = visit(bpevo.report(str(batch.folder)))
    assert "band between the quartiles" in page.locator("figcaption").first.inner_text()
    page = visit(bpevo.report("classic", "textbook"))
    assert "Where they differ" in page.locator("h2").all_inner_texts()
    for result in (run, batch, run.champion, run.verification):
        assert 'class="bpevo"' in result._repr_html_()
        assert "<script" not in result._repr_html_()


def test_a_hostile_name_stays_text(visit):
    player = load_player("textbook")
    contexts = [
        dataclasses.replace(c, threads=tuple(t._replace(name=HOSTILE) for t in c.threads))
        for c in player.contexts
    ]
    page = visit(bpevo.report(dataclasses.replace(player, name=HOSTILE, contexts=tuple(contexts))))
    page.locator(".pad button").first.click()
    assert (page.locator("h1").inner_text(), page.title()) == (HOSTILE, f"{HOSTILE} - bpevo")
    assert HOSTILE in page.locator("#status").inner_text()
    assert page.locator("img").count() == 0
