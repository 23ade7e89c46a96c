"""What a comparison, a batch and a run open with."""

import dataclasses
import json
import re
import shlex
from pathlib import Path

import pytest

import bpevo
from bpevo.experiments.batch.statistics import compare_quality, describe, rank_tests
from bpevo.experiments.batch.summary import Batch
from bpevo.reports.blocks import Detail, Note, Table, Verbatim, Verdict
from bpevo.reports.play.verdicts import counterexample
from bpevo.reports.results import blocks_of
from bpevo.subjects.game import Comparison
from games import load_game
from players import load_player
from verification.play.figures import BothSeats, Verification, interval

SMALL = "connect-four:columns=3,rows=3,connect=3"


def blocks(result, kind, detail=Detail.BRIEF, first=None):
    return [block for block in blocks_of(result, detail, first) if isinstance(block, kind)]


def answer(result, **options):
    return blocks(result, Verdict, **options)[0]


def test_the_best_player_is_named_for_each_seat(visit):
    split = bpevo.compare("textbook", "classic")
    assert split.best == split.to_json()["best"] == []
    assert answer(split, first="X").text == (
        "classic is best with X opening: it alone makes only optimal moves."
    )
    assert visit(bpevo.report(split)).locator("h2").first.inner_text() == (
        "Which is best depends on who opens. With X opening, classic alone makes only optimal "
        "moves. With O opening, textbook plays optimally more often than classic."
    )


def test_in_a_notebook_a_counterexamples_text_stands_below_all_its_boards(visit):
    Path("cell.html").write_text(bpevo.compare("textbook", "classic")._repr_html_())
    card = visit("cell.html", width=1000).locator(".stepper").first
    boards, text = (part.bounding_box() for part in card.locator("> div").all())
    assert text["y"] >= boards["y"] + boards["height"]


def seat(rate=0.5, wins=0.5, basis="exhaustive", **claims):
    refuted = dict.fromkeys(("optimal", "always_wins", "never_loses", "secures"), False)
    figures = {"optimal_play_rate": rate, "win_probability": wins, "loss_probability": 0.1}
    return Verification("", "game", "", "", basis, **figures, **refuted | claims)


def sampled(wins):
    intervals = dict.fromkeys(("win_probability", "loss_probability"), interval(wins, 100))
    return dataclasses.replace(seat(None, wins / 100, "sampled"), intervals=intervals)


PROVEN = {"optimal": True, "never_loses": True, "secures": True}
UNKNOWN = Verification("", "game", "", "", "incomplete", reason="too large")


@pytest.mark.parametrize(
    ("seats", "best", "text"),
    [
        (
            {"a": [seat(0.9, 0.9)] * 2, "b": [seat(0.2, 0.2, never_loses=True)] * 2},
            ["b"],
            "b is best whoever opens: it alone never loses.",
        ),
        (
            {"a": [seat(1, 0.7, **PROVEN)] * 2, "b": [seat(1, 0.8, **PROVEN)] * 2},
            ["b"],
            "it is optimal like a, and beats a random X more often.",
        ),
        (
            {"a": [seat(0.9, 0.7)] * 2, "b": [seat(0.9, 0.8)] * 2},
            ["b"],
            "it plays optimally as often as a, and beats a random X more often.",
        ),
        (
            {"a": [seat(0.3)] * 2, "b": [seat(0.1 + 0.2)] * 2, "c": [seat(0.1)] * 2},
            ["a", "b"],
            "a and b tie for best whoever opens",
        ),
        (
            {"a": [seat(), seat()], "b": [seat(), seat(0.6)]},
            ["b"],
            "b is best overall. With X opening, it is level with a. With O opening, it plays",
        ),
        (
            {"a": [seat()] * 2, "b": [seat(1, 0.5, "assumed", **dict.fromkeys(PROVEN))] * 2},
            ["b"],
            "it alone makes only optimal moves, as far as it was asked.",
        ),
        ({"a": [sampled(60)] * 2, "b": [sampled(55)] * 2}, ["a", "b"], "may differ by chance."),
        ({"a": [sampled(60)] * 2, "b": [sampled(95)] * 2}, ["b"], "won more of the sampled games"),
        ({"a": [seat()] * 2, "b": [seat(), UNKNOWN]}, [], "no verdict on b, so no player can be"),
        (
            {"a": [seat()] * 2, "b": [UNKNOWN] * 2, "c": [seat(0.6)] * 2},
            [],
            "There is no verdict on b. Among the others: c is best whoever opens",
        ),
    ],
)
def test_a_comparison_claims_no_more_than_its_figures(seats, best, text):
    comparison = comparison_of(seats)
    assert comparison.best == best
    assert text in answer(comparison).text


def test_a_player_that_leads_in_one_seat_has_its_figures_in_both():
    seats = {"a": [seat(0.9), seat(0.1)], "b": [seat(0.5)] * 2, "c": [seat(0.2), seat(0.8)]}
    evidence = dict(answer(comparison_of(seats)).facts)
    for side, names in (("X", ["a", "b", "c"]), ("O", ["c", "b", "a"])):
        assert [part[0] for part in evidence[f"{side} opens"].split("; ")] == names


def test_a_player_that_can_lose_is_shown_losing_though_its_first_mistake_only_draws():
    player = load_player("random", SMALL)
    shown = counterexample(player, bpevo.verify(player, first="O"), Detail.BRIEF)
    assert "into a draw" in shown.sentences[0]
    position = player.game.start("O")
    for move in re.fullmatch("It can also lose, as after (.*)\\.", shown.sentences[-1])[1].split():
        position = position.after(position.parse(move))
    assert position.result() == "X"


def comparison_of(seats):
    figures = {
        name: BothSeats(
            (side, dataclasses.replace(one, player=name, first=side))
            for side, one in zip("XO", own, strict=True)
        )
        for name, own in seats.items()
    }
    return Comparison(load_game(SMALL), dict.fromkeys(seats), figures, [])


def batch_of(target="optimal", targets=None, **variants):
    """Store a batch. A run is the candidates that it took to succeed, or its final optimal play."""
    rows = []
    for name, runs in variants.items():
        for seed, run in enumerate(runs):
            success = isinstance(run, int)
            candidates, rate = (run, 1.0) if success else (500, run)
            (home := Path(f"{name}-{seed}")).mkdir()
            history = f"generation,candidates,errors,size\n0,1,{1 - rate},{candidates}"
            (home / "history.csv").write_text(history)
            figures = {"optimal_play_rate": rate, "loss_probability": 0}
            verdict = {"basis": "exhaustive", **figures}
            result = {"stopped_by": "target", "candidates": candidates, "verification": verdict}
            (home / "result.json").write_text(json.dumps(result))
            costs = {"seconds": 0.004, "candidates": candidates, "size": 1000 - candidates}
            which = {"variant": name, "seed": seed, "folder": home.name, "error": None}
            rows.append({**which, "success": success, **costs, **figures})
    stops = {name: {"target": (targets or {}).get(name, target)} for name in variants}
    configs = {name: {"fitness": {}, "stop": stop} for name, stop in stops.items()}
    Path("batch.json").write_text(json.dumps({"format": 1, "seeds": [], "variants": configs}))
    described = [describe(name, [r for r in rows if r["variant"] == name]) for name in variants]
    quality = compare_quality(Path(), rows)
    return Batch(Path(), "study", described, rank_tests(rows), rows, quality=quality)


QUICK, SLOW, POOR, FAIR = [10] * 6, [90] * 6, [0.2] * 6, [0.7] * 6


@pytest.mark.parametrize(
    ("variants", "winner", "text"),
    [
        # Of the 924 ways to split 12 runs in halves, two are as extreme; three measures count.
        (
            {"a": POOR, "b": QUICK},
            "b",
            "“b” won, which is unlikely to be chance (p = 0.0065). "
            "“b” met the target more often than “a”, 6 of 6 runs against 0 of 6.",
        ),
        (
            {"a": SLOW, "b": QUICK},
            "b",
            "Every run met the target. “b” won, which is unlikely to be chance (p = 0.0022). "
            "“b” reached the target with fewer candidates than “a”, a median of 10 against 90.",
        ),
        (
            {"a": POOR, "b": FAIR},
            "b",
            "No run met the target. “b” won, which is unlikely to be chance (p = 0.0022). "
            "“b” ended with a higher rate of optimal play than “a”, "
            "a median of 70.00% against 20.00%.",
        ),
        (
            {"a": QUICK[:3], "b": POOR[:3]},
            None,
            "There is no clear winner. “a” met the target more often than “b”, "
            "3 of 3 runs against 0 of 3, but that may be chance (p = 0.3).",
        ),
        (
            {"a": POOR, "b": QUICK, "c": QUICK},
            None,
            "No variant won. Neither “b” nor “c” is ahead of the other.",
        ),
        ({"a": [10, 0.5, 20]}, None, "2 of 3 runs met the target with a proven player."),
    ],
)
def test_a_batch_names_its_winner(variants, winner, text):
    batch = batch_of(**variants)
    assert (batch.winner, answer(batch).text) == (winner, text)
    assert batch.to_json().get("contest", {}).get("winner") == winner


def test_a_lead_among_many_variants_needs_more_evidence():
    batch = batch_of(best=QUICK, **{f"v{number}": POOR for number in range(6)})
    closest = batch.contest.against[0]
    assert (closest.p_value * 462, closest.adjusted_p_value * 462) == pytest.approx((1, 3 * 21))
    assert batch.winner is None
    assert {"too few seeds", "against 1 more"} <= dict(answer(batch).facts).keys()


def test_one_more_success_does_not_hide_a_clear_lead_in_effort():
    assert batch_of(slow=[90] * 12, quick=[10] * 11 + [0.5]).winner == "quick"


def test_quick_successes_do_not_make_up_for_many_misses():
    assert batch_of(quick=[10] * 22 + [0.5] * 8, sure=[90] * 30).winner == "sure"


def test_a_summary_whose_tests_name_other_variants_is_refused():
    batch = batch_of(a=QUICK, b=SLOW)
    with pytest.raises(bpevo.InputError, match=r"summary\.json: is damaged"):
        str(dataclasses.replace(batch, tests=[test | {"first": "c"} for test in batch.tests]))


def test_runs_without_a_target_are_judged_by_their_size():
    batch = batch_of(target="none", short=QUICK, small=SLOW)
    assert "“small” met the target with smaller champions" in answer(batch).text
    assert "also tried more candidates" in dict(answer(batch).facts)["unequal effort"]


def test_a_batch_says_what_its_figures_compare():
    batch = batch_of(targets={"b": "secure"}, a=QUICK, b=SLOW)
    runs, costs, _, at_budget, *_ = blocks(batch, Table)
    assert runs.rows[0][2] == "0.004 (0.004-0.004)"
    assert costs.headings[-1] == "success, then size"
    assert (at_budget.headings[2], at_budget.rows[0][2]) == (
        "errors, then size",
        "A 1.00, p 0.0022",
    )
    assert "easier task" in blocks(batch, Note)[0].text


@pytest.mark.usefixtures("no_report")
def test_a_run_that_misses_its_target_says_so_first():
    run = bpevo.evolve(game=SMALL, generations=1, overrides={"stop.size": 1})
    found = answer(run)
    assert found.text.endswith("Its champion misses the target: optimal play, at size 1 or less.")
    assert found.is_a_pass is False


@pytest.mark.usefixtures("no_report")
def test_a_run_that_is_opened_again_still_knows_a_game_that_it_loses():
    run = bpevo.evolve("quickstart", game=SMALL, generations=1)
    assert run.verification.never_loses is False
    assert bpevo.load_run(run.folder).verification.defeat[0].startswith("X")


def test_a_players_page_on_several_games_opens_with_all_of_them():
    games = ["mnk:columns=2,rows=2,connect=2", SMALL]
    found = answer(bpevo.verify("random", game=games), detail=Detail.FULL)
    assert found.text.startswith(f"random is proven optimal on {load_game(games[0]).name}, but not")
    assert found.is_a_pass is False


@pytest.mark.usefixtures("no_report")
def test_the_command_that_exports_a_nets_controller_runs(root, command):
    net = str(root / "examples" / "two_tools.pnml")
    run = bpevo.evolve("controller", plant=net, controllable="a_takes_drill,b_takes_saw")
    [hint] = blocks(run, Verbatim)
    assert "PROVEN safe" in command(*shlex.split(hint.text)[1:]).stdout
