import os
import shutil
import warnings
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright


def browser_program(*names):
    """Return the path of a browser. Without one the test is skipped, but in CI it fails."""
    for name in names:
        if path := shutil.which(name):
            return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"{names[0]} is not installed")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Firefox, through Mozilla's own driver, since Playwright needs a build of its own.

    The driver's profile switches off updates and telemetry. Ours looks up no host either.
    """
    folder = str(tmp_path_factory.mktemp("firefox"))
    # The driver leaves a socket unclosed each time that it finds Firefox still starting.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        driver = Marionette(
            bin=browser_program("firefox-esr", "firefox"),
            app="fxdesktop",
            port=0,
            headless=True,
            workspace=folder,
            gecko_log=folder,
            prefs={"network.dns.disabled": True, "network.trr.mode": 5},
        )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


@pytest.fixture(scope="module")
def tab():
    """A tab of Chromium without a network. Opening one takes longer than most tests of a page."""
    program = browser_program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page(offline=True)


@pytest.fixture
def visit(tab):
    """Open a file with no network. Any error, message or request of the page fails the test."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def go(path, width=390, height=844):
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto(Path(path).resolve().as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield go
    # The next test finds no script, focus or scrolling of this one, and the pointer is on nothing.
    tab.goto("about:blank")
    tab.mouse.move(0, 0)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems
