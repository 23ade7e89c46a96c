import itertools
import json
import math
from fractions import Fraction
from random import Random

import pytest
from scipy import stats

from bpevo.experiments.batch.plans import make_plan
from bpevo.experiments.batch.significance import each_pair, rank_test
from bpevo.experiments.batch.statistics import compare_quality
from bpevo.reports.batches import at_budget
from bpfiles.schema import Document


def by_enumeration(first, second):
    """Return A and p from their definitions, without ranks."""
    pool = [*first, *second]

    def halves(chosen):
        others = [value for index, value in enumerate(pool) if index not in chosen]
        return sum(2 * (pool[i] < other) + (pool[i] == other) for i in chosen for other in others)

    seen = halves(range(len(first)))
    every = [halves(chosen) for chosen in itertools.combinations(range(len(pool)), len(first))]
    tail = min(sum(one <= seen for one in every), sum(one >= seen for one in every))
    return seen / 2 / len(first) / len(second), float(min(1, Fraction(2 * tail, len(every))))


def test_ties_among_few_seeds_are_not_significant():
    first, second = [1, 1, 1], [math.inf] * 3
    assert stats.mannwhitneyu(first, second).pvalue == pytest.approx(0.047, abs=5e-4)
    assert by_enumeration(first, second) == (1, 0.1)
    assert rank_test(first, second) == {"first_better": 1, "p_value": 0.1, "method": "exact"}


@pytest.mark.parametrize("sizes", [(1, 1), (1, 6), (5, 1), (2, 5), (4, 4), (6, 6), (9, 4), (3, 12)])
def test_a_and_p_are_those_of_an_enumeration(sizes):
    random = Random(sum(sizes))
    for values in ([3], [1, math.inf], [1, 2, 3, math.inf], range(1000)):
        first, second = (random.choices(values, k=size) for size in sizes)
        found = rank_test(first, second)
        expected = by_enumeration(first, second)
        assert (found["first_better"], found["p_value"]) == pytest.approx(expected)
        assert found["method"] == "exact"


@pytest.mark.parametrize(("runs", "method"), [(10, "exact"), (50, "exact"), (51, "resampled")])
def test_two_values_give_fishers_exact_test(runs, method):
    first, second = [0] * 8 + [1] * (runs - 8), [0] * 3 + [1] * (runs - 3)
    expected = stats.fisher_exact([[8, runs - 8], [3, runs - 3]]).pvalue
    found = rank_test(first, second)
    assert found["method"] == method
    assert found["p_value"] == pytest.approx(expected, abs=1e-12 if method == "exact" else 0.015)
    assert rank_test(first[::-1], second) == found


def test_holms_correction():
    tests = each_pair("size", {"a": [1, 2, 3, 4], "b": [5, 6, 7, 9], "c": [8, 10, 11, 12]})
    assert [test["p_value"] * 70 for test in tests] == pytest.approx([2, 2, 4])
    assert [test["adjusted_p_value"] * 70 for test in tests] == pytest.approx([6, 6, 6])


def stored_runs(folder, runs, floor=0, **result):
    """Store runs that are given as a variant, an ending, and rows of candidates, errors, size."""
    rows = []
    for seed, (variant, ending, history) in enumerate(runs):
        (home := folder / str(seed)).mkdir()
        lines = [
            f"{n},{c},{errors},{size},{-errors}" for n, (c, errors, size) in enumerate(history)
        ]
        lines.insert(0, "generation,candidates,errors,size,cost")
        (home / "history.csv").write_text("\n".join(lines))
        end, errors, _ = history[-1]
        rates = {"optimal_play_rate": 1 - errors / 10, "loss_probability": errors / 10}
        data = {"candidates": end, "verification": {"basis": "exhaustive", **rates}}
        (home / "result.json").write_text(json.dumps({"stopped_by": ending, **data, **result}))
        row = {"variant": variant, "seed": seed, "candidates": end}
        rows.append({**row, "folder": str(seed), "error": None})
    configs = {row["variant"]: {"fitness": {"floor": floor}, "stop": {}} for row in rows}
    for config in configs.values():
        config["plugins"] = ["mine"] * ("cost" in result)
    (folder / "batch.json").write_text(json.dumps({"format": 1, "seeds": [], "variants": configs}))
    return rows


RUNS = [
    ("long", "generations", [(10, 9, 1), (95, 4, 7), (105, 1, 7), (300, 1, 5)]),
    ("long", "target", [(10, 9, 1), (30, 0, 8)]),
    ("short", "seconds", [(10, 9, 1), (100, 4, 6)]),
    ("short", "target", [(10, 9, 1), (20, 0, 9)]),
]


def test_the_default_budget_is_the_end_of_the_first_run_that_was_cut_off(tmp_path):
    quality = compare_quality(tmp_path, stored_runs(tmp_path, RUNS))
    assert (quality["budget"], quality["measure"], quality["partial"]) == (100, "errors", False)
    figures = [(run["errors"], run["size"]) for run in quality["runs"]]
    assert figures == [(4, 7), (0, 8), (4, 6), (0, 9)]
    assert quality["variants"][0]["errors"] == {"lower": 1, "median": 2, "upper": 3}
    effects = {test["measure"]: test["first_better"] for test in quality["tests"]}
    assert effects == {"errors": 0.5, "optimal_play_rate": 0.625, "loss_probability": 0.625}


def test_size_breaks_a_tie_in_errors(tmp_path):
    [test, *_] = compare_quality(tmp_path, stored_runs(tmp_path, RUNS[::2]))["tests"]
    assert test["first_better"] == 0


def test_a_variant_is_not_judged_by_its_successes_alone(tmp_path):
    quality = compare_quality(tmp_path, stored_runs(tmp_path, RUNS, floor=0.1), 200)
    assert [variant["errors"] is None for variant in quality["variants"]] == [False, True]
    assert "errors" not in [test["measure"] for test in quality["tests"]]
    note = next(at_budget(quality)).note
    assert "Not compared: short" in note
    assert "PARTIAL" in note


def test_a_users_cost_is_the_quality(tmp_path):
    quality = compare_quality(tmp_path, stored_runs(tmp_path, RUNS[1:3], cost=-1))
    assert [run["cost"] for run in quality["runs"]] == [0, -4]
    assert (quality["tests"][0]["measure"], quality["tests"][0]["first_better"]) == ("cost", 0)


def test_variants_keep_their_spelling():
    names = ["NSGA-II", "nsga-ii", "No_Repair"]
    variants = {name: {"Population": 5} for name in names}
    for document in (
        Document.parse(json.dumps({"Variants": variants}), "study.yaml"),
        Document.of({"variants": variants}, "config"),
        Document.of({}, "config").with_value("variants", variants, "option"),
        Document.of({}, "config").with_assignment(f"variants={json.dumps(variants)}", "--set"),
    ):
        document = document.with_assignment("variants.nsga-ii.population=6", "--set")
        plan = make_plan(document.with_assignment("variants.no repair.population=7", "--set"))
        populations = {name: config.population for name, config in plan.variants.items()}
        assert populations == dict(zip(names, (5, 6, 7), strict=True))
