"""A batch in words: which variant won, the figures of each, and the rank tests between them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import median

from bpevo.experiments.batch.significance import RESAMPLES
from bpevo.experiments.batch.statistics import COSTS, Row, costs_of_success
from bpevo.experiments.batch.summary import Batch
from bpevo.experiments.batch.winner import LEVEL, SUCCESSES, Contest, Contrast
from bpevo.reports import curves, guards
from bpevo.reports.blocks import (
    Block,
    Definitions,
    Detail,
    Note,
    Paragraph,
    Plots,
    Table,
    Title,
    Verdict,
)
from bpevo.reports.media import latex
from bpevo.reports.play import players, verdicts
from bpevo.reports.runs import duration, target_of
from bpevo.subjects.game_task import GameConfig
from bpevo.subjects.task import Config, value_in
from bpfiles.errors import counted
from bpfiles.schema import Document
from verification.play.figures import percent

_CANDIDATE = "A candidate is one program that the search tried, and a champion is a run's best."
_TERMS_OF_A_GAME = (
    _CANDIDATE,
    verdicts.SIZE,
    verdicts.OPTIMAL,
    "Optimal play is the chance that all its moves are, in a game against a random X.",
)
_TERMS_OF_A_PLANT = (
    _CANDIDATE,
    guards.SIZE,
    "Given up is the share of the best controller's transitions that are never taken.",
)
_LABELS = {
    "optimal_play_rate": "optimal play",
    "loss_probability": "losses",
    "given_up": "given up",
    "final_cost": "cost",
}
_STYLES: dict[str, Callable[[float], str]] = {
    "seconds": duration,
    "candidates": "{:,.0f}".format,
    "size": "{:g}".format,
    "errors": "{:.4g}".format,
    "cost": "{:.4g}".format,
    "final_cost": "{:.4g}".format,
    "optimal_play_rate": percent,
    "loss_probability": percent,
    "given_up": percent,
}
_ADVANTAGES = {
    SUCCESSES: "met the target more often",
    "candidates": "reached the target with fewer candidates",
    "size": "met the target with smaller champions",
    "final_cost": "ended at a lower cost",
    "optimal_play_rate": "ended with a higher rate of optimal play",
    "loss_probability": "ended with fewer losses against a random X",
    "given_up": "ended with less given up",
}
_KEYS_OF_A_TASK = (
    "game",
    "more_games",
    "first",
    "grammar.hide",
    "stop.target",
    "stop.size",
    "stop.win_probability",
)
_OTHER_TASKS = (
    "The variants are not given the same task, so the one that is ahead may have the easier task."
)
_DIRECTION = (
    "A is Vargha and Delaney's: the chance that a run of the first is better than a run of the "
    "second, with a tie as half. Above 0.5 favours the first."
)
_PARTIAL = (
    "PARTIAL: fitness.floor leaves out unlikely positions, fewer as a run improves, and a "
    "look-ahead sees only the nearer defeats. So errors are lower bounds that differ in what they "
    "count. Rest a claim on the final champions."
)
_MOST_RIVALS_SHOWN = 4
_NOTABLY_MORE = 1.25
"""The ratio of two variants' candidates from which on the answer mentions it."""
_MOST_PAIRS_UNFOLDED = 6
"""Tables of pairs grow with the square of the variants, and would bury the plots."""


def of_batch(batch: Batch, detail: Detail) -> Iterator[Block]:
    """Yield a batch's summary, and its learning curves with bands."""
    if detail is Detail.BRIEF:
        yield Title(batch.name)
        yield _answer(batch, setting=[])
    else:
        # Opening a run refuses it if its verdict is no longer true.
        runs = {row["variant"]: batch.load(row) for row in batch.runs if not row["error"]}
        yield from _opening(batch, [run.config for run in runs.values()])
    if batch.contest and len({_task_of(config) for config in batch.configs}) > 1:
        yield Note(_OTHER_TASKS)
    first, *others = tables(batch)
    yield first
    yield Definitions(_TERMS_OF_A_PLANT if batch.plant else _TERMS_OF_A_GAME)
    yield from others
    for run in batch.runs:
        if run["error"]:
            yield Note(f"{run['variant']}, seed {run['seed']} failed: {run['error']}")
    if detail is Detail.BRIEF:
        yield Paragraph(f"Saved in {batch.folder}")
    elif plots := curves.of_batch(batch):
        yield Plots("The search", plots)


def summary_tex(batch: Batch) -> str:
    """Return a batch's tables as LaTeX."""
    return latex.document(tables(batch))


def _opening(batch: Batch, variants: Sequence[Config]) -> Iterator[Block]:
    """Yield a page's title, and the answer with the setting in which it holds."""
    configs = [config for config in variants if isinstance(config, GameConfig)]
    if batch.plant:
        yield Title(f"{batch.name} on {batch.plant}")
    else:
        games = {config.game.name: config.game for config in configs}
        yield Title(batch.name, players.about(configs[0].game) if len(games) == 1 else "")
    found = {
        "plant": [batch.plant] if batch.plant else [],
        "game": [config.games.name for config in configs],
        "who opens": [config.first.replace("both", "either side") for config in configs],
        "target": list(map(target_of, variants)),
        "seeds": [_ranges(row["seed"] for row in batch.runs)],
    }
    rows = [[label, "; ".join(dict.fromkeys(values))] for label, values in found.items() if values]
    yield _answer(batch, rows)


def _task_of(config: Document) -> str:
    """Return what a variant is asked to do, as opposed to how it goes about that."""
    return repr([value_in(config, *key.split(".")) for key in _KEYS_OF_A_TASK])


def _answer(batch: Batch, setting: list[list[str]]) -> Verdict:
    """Say which variant won, and whether that may be chance; of a lone one, how often it won."""
    contest, successes = batch.contest, sum(variant["successes"] for variant in batch.variants)
    if contest is None:
        champion = "controller" if batch.plant else "player"
        share = f"{successes} of {counted(len(batch.runs), 'run')}"
        low, high = (percent(end, 0) for end in batch.variants[0]["success_interval"])
        chance = ["chance of success", f"{low} to {high}, with 95% confidence"]
        return Verdict(f"{share} met the target with a proven {champion}.", [chance, *setting])
    closest, *others = contest.against
    finding = _finding(batch, contest.leader, closest)
    p_value = f"p = {closest.adjusted_p_value:.2g}"
    if contest.winner:
        text = f"“{contest.leader}” won, which is unlikely to be chance ({p_value}). {finding}."
    elif closest.measure is None:
        text = f"No variant won. {finding}."
    else:
        text = f"There is no clear winner. {finding}, but that may be chance ({p_value})."
    if successes == 0:
        text = f"No run met the target. {text}"
    elif successes == len(batch.runs):
        text = f"Every run met the target. {text}"
    facts = [
        [f"against {one.variant}", _judged(_finding(batch, contest.leader, one), one)]
        for one in others[:_MOST_RIVALS_SHOWN]
    ]
    if unshown := others[_MOST_RIVALS_SHOWN:]:
        beaten = len([one for one in unshown if one.is_won])
        facts.append([f"against {len(unshown)} more", f"“{contest.leader}” beats {beaten} of them"])
    return Verdict(text, [*facts, *_grounds(batch, contest), *setting])


def _judged(finding: str, contrast: Contrast) -> str:
    if contrast.measure is None:
        return finding
    doubt = ", which may be chance" if contrast.adjusted_p_value >= LEVEL else ""
    return f"{finding}{doubt} (p = {contrast.adjusted_p_value:.2g})"


def _finding(batch: Batch, leader: str, contrast: Contrast) -> str:
    """Say how two variants differ in the measure that tells most, with the better one first."""
    measure, better, worse = contrast.measure, leader, contrast.variant
    if measure is None:
        return f"Neither “{better}” nor “{worse}” is ahead of the other"
    if contrast.leader_better < 0.5:
        better, worse = worse, better
    if measure == SUCCESSES:
        counts = {one["name"]: f"{one['successes']} of {one['runs']}" for one in batch.variants}
        figures = f"{counts[better]} runs against {counts[worse]}"
    else:
        medians = [_median(batch, name, measure) for name in (better, worse)]
        figures = f"a median of {' against '.join(medians)}"
    return f"“{better}” {_ADVANTAGES[measure]} than “{worse}”, {figures}"


def _median(batch: Batch, name: str, measure: str) -> str:
    """Return the median of the values that were tested."""
    if measure in COSTS:
        middle = median(costs_of_success(batch.runs, measure)[name])
        return "no success" if math.isinf(middle) else f"{middle:,.0f}"
    assert batch.quality is not None
    [spread] = [one[measure] for one in batch.quality["variants"] if one["name"] == name]
    return _STYLES[measure](spread["median"]) if spread else "no correct controller"


def _grounds(batch: Batch, contest: Contest) -> Iterator[list[str]]:
    """Yield the test behind the answer, and what else a reader needs to weigh it."""
    closest = contest.against[0]
    if closest.measure is None:
        return
    test = "Fisher's exact test" if closest.measure == SUCCESSES else "Mann-Whitney test"
    test += f", two-sided: p = {closest.p_value:.2g}"
    if contest.tests > 1:
        test += f" before Holm's correction for the {contest.tests} tests that could have decided"
    yield ["test", test]
    variants = {variant["name"]: variant for variant in batch.variants}
    seeds = variants[contest.leader]["runs"]
    if not contest.could_be_won(seeds):
        yield ["too few seeds", f"with {counted(seeds, 'seed')}, no p could be below {LEVEL}"]
    own, others = (variants[name]["candidates"] for name in (contest.leader, closest.variant))
    if own and others and own["median"] > _NOTABLY_MORE * others["median"]:
        medians = f"a median of {own['median']:,.0f} against {others['median']:,.0f}"
        yield ["unequal effort", f"“{contest.leader}” also tried more candidates: {medians}"]
    if failed := [run for run in batch.runs if run["error"]]:
        yield ["failures", f"{counted(len(failed), 'run')} failed, and ranked last"]


def _ranges(numbers: Iterable[int]) -> str:
    """Return numbers as `1 to 3, 7`."""
    present = set(numbers)
    starts = sorted(number for number in present if number - 1 not in present)
    ends = sorted(number for number in present if number + 1 not in present)
    spans = zip(starts, ends, strict=True)
    return ", ".join(str(low) if low == high else f"{low} to {high}" for low, high in spans)


def tables(batch: Batch) -> list[Table]:
    """Return all the tables of a batch's summary."""
    found = [_variants(batch)]
    # Without any success, all runs tie for last.
    if batch.tests and any(run["success"] for run in batch.runs):
        found += _of_success(batch)
    if batch.quality is not None:
        found += [*at_budget(batch.quality), *_at_the_end(batch.quality)]
    return found


def _variants(batch: Batch) -> Table:
    last = "given_up" if batch.plant else "optimal_play_rate"
    rows = []
    for variant in batch.variants:
        low, high = (percent(end, 0) for end in variant["success_interval"])
        rate = variant.get(last)
        rows.append(
            [
                variant["name"],
                f"{variant['successes']}/{variant['runs']} ({low}-{high})",
                *(_spread(variant, cost) for cost in COSTS),
                percent(rate["median"] if rate else None),
            ]
        )
    headings = ["variant", "success (95% CI)", "seconds", "candidates", "size", _LABELS[last]]
    return Table("Runs, successful or not: medians, with quartiles", headings, rows)


def _of_success(batch: Batch) -> Iterator[Table]:
    """Yield the tests of what success cost."""
    note = "A run that met the target is better than one that did not, whatever either cost. "
    note += "Of two that met it, the one with less is better."
    if not batch.stops_at_success:
        note += " With stop.target none, seconds and candidates are those of the whole search."
    tests = [{**test, "measure": f"success, then {test['measure']}"} for test in batch.tests]
    yield from _pairs("Rank tests of reaching the target", tests, f"{note} {_DIRECTION}")


def at_budget(quality: Row) -> Iterator[Table]:
    """Yield the champions' figures after the same number of candidates, and their tests."""
    measure, variants = quality["measure"], quality["variants"]
    budget = f"after {counted(quality['budget'], 'candidate')}"
    notes = ["Before simplifying. A run that met its target earlier keeps its last figures."]
    if quality["partial"]:
        notes.append(_PARTIAL)
    notes += [
        f"Not compared: {one['name']}, since the history of {one['without_value']} of its "
        f"{counted(one['runs'], 'run')} does not cover this budget."
        for one in variants
        if one["without_value"]
    ]
    label = f"partial {measure}" if quality["partial"] and measure == "errors" else measure
    rows = [
        [one["name"], str(one["runs"]), _spread(one, measure), _spread(one, "size")]
        for one in variants
    ]
    caption = f"Champions {budget}: medians, with quartiles"
    yield Table(caption, ["variant", "runs", label, "size"], rows, note=" ".join(notes))
    tests = [
        {**test, "measure": f"{label}, then size"}
        for test in quality["tests"]
        if test["measure"] == measure
    ]
    better = "Fewer errors are" if measure == "errors" else "A lower cost is"
    note = f"{better} better. Where two runs are level in that, the smaller champion is better. "
    note += "A above 0.5 favours the first."
    yield from _pairs(f"Rank tests {budget}", tests, note)


def _at_the_end(quality: Row) -> Iterator[Table]:
    """Yield the final champions' exact figures, and their tests."""
    keys = quality["final"]
    rows = [[one["name"], *(_spread(one, key) for key in keys)] for one in quality["variants"]]
    note = (
        "The verifier's exact figures, each at its run's own end: the budgets are equal only "
        "if stop.candidates ended the runs without success. "
    )
    if "given_up" in keys:
        note += "A champion that is unsafe or blocking has no figure, and ranks last."
    else:
        note += "Each is that of the worst seat and game; losses are against a random X."
    headings = ["variant", *(_LABELS[key] for key in keys)]
    yield Table("Final champions: medians, with quartiles", headings, rows, note=note)
    tests = [test for test in quality["tests"] if test["measure"] in keys]
    yield from _pairs("Rank tests of the final champions", tests, "A above 0.5 favours the first.")


def _pairs(caption: str, tests: Sequence[Row], note: str) -> Iterator[Table]:
    """Yield a table with a row for each pair of variants, and A and p for each measure."""
    if not tests:
        return
    measures = list(dict.fromkeys(test["measure"] for test in tests))
    pairs: dict[tuple[str, str], dict[str, str]] = {}
    for test in tests:
        cell = f"A {test['first_better']:.2f}, p {test['adjusted_p_value']:.2g}"
        pairs.setdefault((test["first"], test["second"]), {})[test["measure"]] = cell
    rows = [
        [*pair, *(tested.get(measure, "-") for measure in measures)]
        for pair, tested in pairs.items()
    ]
    headings = ["first", "second", *(_LABELS.get(measure, measure) for measure in measures)]
    is_exact = all(test.get("method") == "exact" for test in tests)
    method = "exact" if is_exact else f"from {RESAMPLES:,} seeded resamples"
    note += f" p: two-sided Mann-Whitney permutation test, {method}, after Holm's correction."
    is_folded = len(rows) > _MOST_PAIRS_UNFOLDED
    yield Table(caption, headings, rows, word_columns=len(headings), note=note, is_folded=is_folded)


def _spread(variant: Row, measure: str) -> str:
    """Return a variant's median in a measure, with its quartiles."""
    if variant[measure] is None:
        return "-"
    lower, middle, upper = (
        _STYLES[measure](variant[measure][part]) for part in ("lower", "median", "upper")
    )
    dash = " to " if "-" in lower + upper else "-"
    return f"{middle} ({lower}{dash}{upper})"
