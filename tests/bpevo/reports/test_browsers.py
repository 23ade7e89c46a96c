"""Loading, playing, stepping and coming back, in Chromium and in Firefox.

All tests that need Firefox stand here, since it takes seconds to start.
"""

from pathlib import Path

import pytest
from marionette_driver.errors import JavascriptException
from marionette_driver.keys import Keys
from marionette_driver.wait import Wait

import bpevo
from games import load_game
from players import Player, move_rule
from players.player import Tie
from verification.loading import load_program


class Chromium:
    """What a reader can do with a page. Parts of it are named by CSS selectors."""

    def __init__(self, request):
        self.open, self.tab = request.getfixturevalue("visit"), request.getfixturevalue("tab")
        self.back, self.reload = self.tab.go_back, self.tab.reload
        self.click, self.value_of = self.tab.click, self.tab.evaluate
        self.press = self.tab.keyboard.press

    def pick(self, menu, number):
        self.tab.select_option(menu, index=number)


class Firefox:
    """The same as `Chromium`."""

    def __init__(self, request):
        self.driver = request.getfixturevalue("firefox")
        self.back = self.driver.go_back

    def open(self, path):
        self.driver.navigate(Path(path).resolve().as_uri())

    def reload(self):
        # The driver's own `refresh` is a forced reload, after which no control is restored.
        before = self.value_of("performance.timeOrigin")
        self.driver.execute_script("location.reload()")
        is_new = f"performance.timeOrigin > {before} && document.readyState === 'complete'"
        wait = Wait(self.driver, timeout=60, ignored_exceptions=JavascriptException)
        wait.until(lambda _: self.value_of(is_new))

    def click(self, part):
        self.driver.find_element("css selector", part).click()

    def value_of(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def press(self, key):
        code = {"ArrowLeft": Keys.ARROW_LEFT, "ArrowRight": Keys.ARROW_RIGHT}[key]
        self.driver.actions.sequence("key", "keyboard").send_keys(code).perform()

    def pick(self, menu, number):
        self.click(f"{menu} option:nth-of-type({number + 1})")


@pytest.fixture(params=[Chromium, Firefox])
def browser(request):
    return request.param(request)


def texts(browser, parts):
    """Return the text of each of these parts that is not hidden."""
    return browser.value_of(f"""[...document.querySelectorAll({parts!r})]
      .filter((part) => part.checkVisibility({{visibilityProperty: true}}))
      .map((part) => part.textContent)""")


def picked(browser, menu):
    return browser.value_of(f"document.querySelector({menu!r}).selectedIndex")


def come_back(browser, way):
    if way == "reload":
        browser.reload()
    else:
        Path("elsewhere.html").write_text("<!doctype html><title>elsewhere</title>")
        browser.open("elsewhere.html")
        browser.back()


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    out = tmp_path_factory.mktemp("page") / "comparison.html"
    ties = Tie(False, "column"), Tie(False, "row")
    hasty = Player(load_game("tic-tac-toe"), (move_rule([], 0, "go"),), name="hasty", ties=ties)
    return bpevo.report(hasty, "textbook", first="both", out=out)


@pytest.fixture(scope="module")
def program(tmp_path_factory, root):
    out = tmp_path_factory.mktemp("page") / "program.html"
    hungry = load_program(f"{root}/examples/philosophers.py:hungry")
    return bpevo.report(hungry, out=out, check={"all_violations": True})


def test_a_game_is_played_and_taken_back(browser, comparison):
    browser.open(comparison)
    browser.pick("#opponent", 1)
    browser.click("[data-cell='1']")
    browser.click("[data-cell='2']")
    assert "".join(texts(browser, "[data-cell]")) == "XXO4O6789"
    browser.click("#undo")
    assert texts(browser, "#status") == ["O played 5 by: take the centre. Your move, as X."]


def test_another_opponent_keeps_the_opener(browser, comparison):
    browser.open(comparison)
    browser.click("[data-first=O]")
    browser.pick("#opponent", 1)
    assert "".join(texts(browser, "[data-cell]")) == "1234O6789"


def test_arrow_keys_step_through_a_counterexample_and_through_the_game(browser, comparison):
    browser.open(comparison)
    [at_error, *others] = texts(browser, ".frames figcaption")
    browser.press("ArrowLeft")
    [earlier, *unchanged] = texts(browser, ".frames figcaption")
    assert (int(earlier.split()[0]), unchanged) == (int(at_error.split()[0]) - 1, others)
    browser.press("ArrowRight")
    assert texts(browser, ".frames figcaption")[0] == at_error

    browser.click("[data-line]")
    loaded = texts(browser, "[data-cell]")
    browser.press("ArrowLeft")
    assert texts(browser, "[data-cell]").count("X") == loaded.count("X") - 1
    browser.press("ArrowRight")
    assert texts(browser, "[data-cell]") == loaded
    assert texts(browser, ".frames figcaption")[0] == at_error


def test_a_program_is_stepped_through(browser, program):
    browser.open(program)
    browser.press("ArrowLeft")
    assert texts(browser, "#x-status")[0].startswith("After step 3 of 4")
    browser.click("#x-reset")
    assert texts(browser, "#x-status")[0].startswith("At the start")
    browser.click("#x-events button")
    assert texts(browser, "#x-status")[0].startswith("After step 1 of")
    browser.press("ArrowLeft")
    assert texts(browser, "#x-status")[0].startswith("At the start")


def test_an_arrow_key_steps_through_a_trace_that_was_just_picked(browser, program):
    browser.open(program)
    browser.pick("#x-traces", 1)
    browser.value_of("document.querySelector('#x-traces').focus()")
    [at_the_end] = texts(browser, "#x-status")
    browser.press("ArrowLeft")
    assert picked(browser, "#x-traces") == 1
    assert int(texts(browser, "#x-status")[0].split()[2]) == int(at_the_end.split()[2]) - 1


def test_the_trace_in_the_list_is_the_one_that_is_loaded(browser, program):
    browser.open(program)
    for way in ("back", "reload"):
        browser.pick("#x-traces", 1)
        come_back(browser, way)
        chosen = browser.value_of("document.querySelector('#x-traces :checked').textContent")
        assert texts(browser, "#x-trace strong")[0] in chosen


@pytest.mark.parametrize("way", ["back", "reload"])
def test_the_player_in_the_list_is_the_one_that_plays(browser, comparison, way):
    def reply():
        browser.click("[data-cell='1']")
        return texts(browser, "#deciding")

    browser.open(comparison)
    replies = [reply()]
    browser.pick("#opponent", 1)
    replies.append(reply())
    assert replies[0] != replies[1]
    browser.click("#undo")
    come_back(browser, way)
    assert reply() == replies[picked(browser, "#opponent")]
