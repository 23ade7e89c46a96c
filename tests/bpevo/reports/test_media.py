"""Each medium draws every kind of block, and shows its text as text."""

import io
import subprocess
import sys
import typing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bpevo.reports import blocks
from bpevo.reports.blocks import Card, Diagram, Paragraph, Plot, Stair
from bpevo.reports.media import charts, html, latex, terminal

SVG = "{http://www.w3.org/2000/svg}"


def plot_of(*values, **options):
    stairs = [Stair(x, value, value, value) for x, value in enumerate(values)]
    return Plot("plot", "caption", "x", "y", {"": stairs}, [], **options)


def test_text_stays_text_in_every_kind_of_block(visit):
    texts = []

    def odd():
        texts.append(f"<b>{len(texts)}[/]&amp;\x1b")
        return texts[-1]

    def card():
        return Card(odd(), [Paragraph(odd())], Diagram([[1]], names={1: odd()}, title=odd()))

    content = [
        blocks.Title(odd(), odd()),
        blocks.Verdict(odd(), [[odd(), odd()]]),
        blocks.Definitions([odd()]),
        blocks.Note(odd()),
        Paragraph(odd()),
        blocks.Table(odd(), [odd()], [[odd()]], note=odd()),
        blocks.Verbatim(odd(), odd()),
        blocks.Cards(odd(), [card()]),
        blocks.Rules("", {0: card()}, [odd()], odd(), is_illustrated=True),
        blocks.Counterexample(odd(), [Diagram(text=odd(), title=odd())], [], [odd()], {}),
    ]
    only_on_pages = {blocks.Plots, blocks.Playable, blocks.Explorer}
    assert {*map(type, content), *only_on_pages} == set(typing.get_args(blocks.Block))
    Path("page.html").write_text(html.document(content), "utf-8")
    page = visit("page.html")
    assert page.locator("b").count() == 0
    for shown in (page.locator("main").text_content(), terminal.plain(terminal.drawn(content))):
        assert [text for text in texts if text.replace("\x1b", r"\x1b") not in shown] == []


def test_latex_reads_a_name_as_text():
    assert latex.escaped("*(1+λ) 5%_é---\\x\n\x1b") == (
        r"{*}(1+λ) 5\%\_é-{}-{}-\textbackslash{}x \textbackslash{}x1b"
    )


def test_a_page_opens_with_its_verdict_and_a_terminal_keeps_the_order():
    content = [Paragraph("the search"), blocks.Note("a warning"), blocks.Verdict("a finding")]
    page = html.fragment(content)
    assert page.index("a finding") < page.index("a warning") < page.index("the search")
    assert terminal.plain(terminal.drawn(content)) == "the search\n\na warning\n\na finding"


def heights_in(plot):
    """Return the height of each label of the upright axis, and of each dot."""
    image = ElementTree.fromstring(charts.svg(plot))
    labels = [text for text in image.iter(f"{SVG}text") if text.get("text-anchor") == "end"]
    ticks = {float(text.text): float(text.get("y")) - 5 for text in labels}
    return ticks, [float(dot.get("cy")) for dot in image.iter(f"{SVG}circle")]


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([2, 4, 6, 8, 10], {"counts": True}),
        ([-0.4, -0.3, -0.2, -0.1, 0], {}),
        ([0, 0.001, 0.01, 0.1, 1], {"logarithmic_above": 0.001}),
        ([0, 1, 10], {"logarithmic_above": 1}),
        ([7], {"counts": True}),
    ],
)
def test_a_value_is_drawn_at_the_height_of_its_label(values, options):
    ticks, dots = heights_in(plot_of(*values, has_dots=True, **options))
    assert list(ticks) == values
    assert dots == pytest.approx(list(ticks.values()), abs=0.11)
    assert dots == sorted(set(dots), reverse=True)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([0, 0], {}),
        ([-sys.float_info.max, sys.float_info.max], {}),
        ([0], {"logarithmic_above": 1}),
    ],
)
def test_level_and_huge_values_stay_inside_the_image(values, options):
    ticks, dots = heights_in(plot_of(*values, has_dots=True, **options))
    assert len(ticks) > 1
    assert all(0 < height < 300 for height in dots)


def test_forty_curves_are_told_apart():
    assert len({charts.stroke(number) for number in range(40)}) == 40


@pytest.mark.parametrize(
    ("module", "absent"),
    [("programs", {"games", "numba", "matplotlib"}), ("results", {"matplotlib"})],
)
def test_a_page_loads_no_library_that_it_does_not_need(module, absent):
    code = f"""
import sys
import bpevo.reports.{module}
from bpevo.reports.blocks import Plot, Plots, Stair
from bpevo.reports.media import html
html.document([Plots("plots", [{plot_of(1, 2)!r}])])
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert absent & set(done.stdout.split()) == set()


@pytest.mark.parametrize("width", [40, 60, 120])
def test_a_narrow_terminal_folds_no_figure(width):
    counts = ["274,450,176,000", "274,450,176,001", "274,450,176,002"]
    block = blocks.Table("Paths", ["player", "all", "wins", "draws"], [["a-long-name", *counts]])
    console = terminal.console_for(io.StringIO())
    console.width = width
    console.print(terminal.drawn([block]))
    shown = console.file.getvalue()
    assert {"a-long-name", *counts} <= set(shown.split())
    assert ("-----" in shown) == (width == 120)
