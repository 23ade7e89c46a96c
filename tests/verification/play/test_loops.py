"""Games with loops: solutions and verdicts against brute force, and the two examples."""

import runpy
import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest

import bpevo
from bp import Program, sync
from bpevo.reports.blocks import Detail
from bpevo.reports.play import verdicts
from bpfiles.errors import InputError
from games import load_game, solve
from games.arena import MOVES, current_position
from players import Player, load_player, move_rule
from players.coded import CodedPlayer
from players.conditions import parse_condition
from verification.chains import Chain
from verification.play.decisions import decision_graph
from verification.play.engines import verify_seat

WORTH = {"O": 1, None: 0, "X": -1}
STEPS = 2**14
"""After so many moves, play on one of these small graphs has ended or is trapped."""


Listed = runpy.run_path(str(Path(__file__).parents[2] / "cases" / "listed.py"))["Listed"]


def generated(random):
    """Return any graph: a side may move again, stay where it is, or have two moves to one state."""
    states = [f"{side}{n}" for side in "XO" for n in range(random.randint(1, 4))]
    winners = {"won": "O", "lost": "X", "drawn": None}
    ends = random.choice([[], ["won"], ["won", "won"], ["won", "lost"], list(winners)])
    following = {s: random.choices(states + ends, k=random.randint(1, 3)) for s in states}
    return Listed(following, winners)


def values_by_minimax(table):
    """Look so far ahead that every forced win shows. What is open at that depth is a draw."""
    value = dict.fromkeys(table.following, 0) | {s: WORTH[w] for s, w in table.winners.items()}
    for _ in table.following:
        value |= {
            state: (max if state[0] == "O" else min)(value[to] for to in following)
            for state, following in table.following.items()
        }
    return value


def generated_ties(random, table, moods):
    """Return O's ties in each state and mood. Most players are careful, and a few can stall."""
    value, ties = values_by_minimax(table), {}
    is_careful, fewest = random.random() < 0.6, random.choice([0, 1, 1, 1, 1])
    for state, following in table.following.items():
        moves = [n for n, to in enumerate(following) if value[to] == value[state] or not is_careful]
        for mood in range(moods):
            ties[state, mood] = sorted(random.sample(moves, random.randint(fewest, len(moves))))
    return ties


def moody_player(game, ties, moods, built_in=True):
    """Return a player that counts the moves of both sides, round and round its moods."""
    rows = tuple(ties.items())

    def play():
        mood = 0
        while True:
            yield sync(request=wanted(rows, mood), wait_for=MOVES)
            mood = (mood + 1) % moods

    def build():
        program = Program()
        program.add(play)
        return program

    return CodedPlayer("moody", game, build, built_in=built_in)


def wanted(rows, mood):
    position = current_position()
    if position.turn != "O":
        return []
    return [position.move(n).event for n in dict(rows)[position.state, mood]]


def options_of(table, ties, moods):
    """Return the moves from each pair of a state and a mood, and the pair that each leads to."""
    options = {(end, mood): {} for end in table.winners for mood in range(moods)}
    for (state, mood), own in ties.items():
        following = table.following[state]
        moves = own if state[0] == "O" else range(len(following))
        options[state, mood] = {n: (following[n], (mood + 1) % moods) for n in moves}
    return options


def by_brute_force(table, options, first):
    """Return the figures by their definitions, from all the lines up to some length."""
    value, start, size = values_by_minimax(table), (table.start(first), 0), len(options)

    def ending(node):
        if options[node]:
            return None
        return {"won": "wins", "drawn": "draws", "lost": "losses"}.get(node[0], "stalls")

    def is_right(node, to):
        return node[0][0] == "X" or value[to[0]] == value[node[0]]

    # A line of `size` moves has been round a loop, and if one that has can end, a short one can.
    layer, reached = Counter({(start, True): 1}), set()
    counts, endless = Counter(), set()
    for length in range(3 * size):
        next_layer = Counter()
        for (node, so_far), paths in layer.items():
            reached.add(node)
            keys = [ending(node), "paths"] if ending(node) else []
            if so_far and ending(node) not in (None, "stalls"):
                keys.append("optimal_paths")
            counts.update(dict.fromkeys(keys, paths))
            if length >= size:
                endless.update(keys)
            for to in options[node].values():
                next_layer[to, so_far and is_right(node, to)] += paths
        layer = next_layer
    if layer:
        endless |= {"draws", "paths"}

    def goes_on_for_ever(allowed):
        lasting = set(filter(allowed, reached))
        for _ in range(size):
            afters = {to for node in lasting for to in options[node].values()}
            lasting = set(filter(allowed, afters))
        return bool(lasting)

    if any(so_far and value[node[0]] < 1 for node, so_far in layer):
        endless.add("optimal_paths")
    keys = ("paths", "wins", "draws", "losses", "stalls", "optimal_paths")
    figures = {key: None if key in endless else counts[key] for key in keys}
    endings = set(map(ending, reached))
    errs = any(not is_right(node, to) for node in reached for to in options[node].values())
    dawdles = goes_on_for_ever(lambda node: value[node[0]] == 1)
    figures["optimal"] = not (errs or dawdles or "stalls" in endings)
    figures["never_loses"] = not endings & {"losses", "stalls"}
    figures["always_wins"] = not layer and endings <= {None, "wins"}
    by_value = {1: figures["always_wins"], 0: figures["never_loses"], -1: "stalls" not in endings}
    figures["secures"] = by_value[value[start[0]]]

    nodes = sorted(reached)
    step, right_step = np.zeros((2, len(nodes), len(nodes)))
    for row, node in enumerate(nodes):
        for to in options[node].values():
            step[row, nodes.index(to)] += 1 / len(options[node])
            right_step[row, nodes.index(to)] += is_right(node, to) / len(options[node])

    def run(matrix):
        """Return the visits to each node within `STEPS` moves, and where play is then."""
        visits = np.eye(len(nodes))
        for _ in range(STEPS.bit_length() - 1):
            visits, matrix = visits + visits @ matrix, matrix @ matrix
        return visits[nodes.index(start)], matrix[nodes.index(start)]

    (visits, left), (right_visits, right_left) = run(step), run(right_step)
    ends = np.array([str(ending(node)) for node in nodes])
    figures["win_probability"] = visits[ends == "wins"].sum()
    figures["loss_probability"] = visits[ends == "losses"].sum()
    figures["endless_probability"] = left.sum()
    played_out = right_visits[np.isin(ends, ["wins", "draws", "losses"])].sum()
    figures["optimal_play_rate"] = played_out + right_left[[value[n[0]] < 1 for n in nodes]].sum()
    decides = [node[0][0] == "O" for node in nodes]
    if not errs and "stalls" not in endings:
        figures["optimal_move_rate"] = 1
    elif left.sum() < 1e-9:
        right = visits * right_step.sum(axis=1)
        figures["optimal_move_rate"] = right[decides].sum() / visits[decides].sum()
    return figures | {"endless": bool(layer)}


def assert_is_a_lasso(figures, table, options):
    nodes = [(table.start(figures.first), 0)]
    for move in figures.counterexample:
        assert move[0] == nodes[-1][0][0]
        nodes.append(options[nodes[-1]][int(move[3:])])
    loop = nodes[figures.cycle_start :]
    assert len(loop) > 1 and loop[0] == loop[-1]
    assert {values_by_minimax(table)[state] for state, _ in loop} == {1}


def test_verdicts_agree_with_brute_force():
    random, met = Random(1), Counter()
    for number in range(150):
        table = generated(random)
        game, first, moods = load_game(table), random.choice("XO"), random.randint(1, 3)
        ties = generated_ties(random, table, moods)
        options = options_of(table, ties, moods)
        figures = verify_seat(moody_player(game, ties, moods), first)
        expected = by_brute_force(table, options, first)
        if not solve(game).opened_by(first).has_loops:
            assert not expected.pop("endless") and not expected.pop("endless_probability")
        assert {key: getattr(figures, key) for key in expected} == pytest.approx(expected), number
        for key in ("win_probability", "loss_probability", "optimal_play_rate"):
            for bound in (0, 1):
                assert (getattr(figures, key) == bound) == (abs(expected[key] - bound) < 1e-9)
        assert (figures.counterexample is None) == figures.optimal
        if figures.cycle_start is not None:
            assert_is_a_lasso(figures, table, options)
        met.update(
            {
                "lasso": figures.cycle_start is not None,
                "almost surely wins": figures.win_probability == 1 and not figures.always_wins,
                "always wins despite loops": figures.always_wins and figures.endless is False,
                "optimal without end": bool(figures.optimal and figures.endless),
                "may be trapped": 0 < (figures.endless_probability or 0) < 1,
                "endless stalls": figures.stalls is None,
                "counted losses beside a loop": bool(figures.endless and figures.losses),
            }
        )
    assert min(met.values()) >= 2, met


def test_rules_play_round_loops_alike_in_both_engines():
    random = Random(3)
    for _ in range(40):
        table = generated(random)
        game = load_game(table)
        wanted = random.sample([*table.following, *table.winners], 3)
        conditions = [parse_condition(f'after(at) == "{state}"') for state in wanted]
        rules = [move_rule([condition], random.randint(0, 2)) for condition in conditions]
        player, first = Player(game, (*rules, move_rule((), 0))), random.choice("XO")
        quick, runtime = verify_seat(player, first), verify_seat(player, first, "runtime")
        assert (quick.engine, quick.stalls) == ("rules", 0)
        assert runtime.basis == "exhaustive" and runtime.disagreement(quick) is None


def test_solutions_agree_with_brute_force_and_minimax_ends_its_wins():
    random = Random(2)
    for _ in range(40):
        table = generated(random)
        solution, value = solve(table), values_by_minimax(table)
        minimax = load_player("minimax", solution.game)
        for first in "XO":
            seat = solution.opened_by(first)
            states = [seat.position(index).state for index in range(seat.positions)]
            sign = 1 if first == "O" else -1
            assert (sign * seat.graph.value).tolist() == [value[state] for state in states]
            figures = verify_seat(minimax, first)
            assert figures.optimal and figures.always_wins == (value[states[0]] == 1)

            wins = {state: float(worth == 1) for state, worth in value.items()}
            for _ in range(300):
                for state in set(states) & set(table.following):
                    following = table.following[state]
                    if state[0] == "X":
                        wins[state] = sum(wins[to] for to in following) / len(following)
                    else:
                        wins[state] = max(wins[to] for to in following if value[to] == value[state])
            assert solution.best_wins(first) == pytest.approx([wins[state] for state in states])

        anything = {(s, 0): range(len(following)) for s, following in table.following.items()}
        free = by_brute_force(table, options_of(table, anything, 1), "X")
        assert solution.games() == {"O": free["wins"], "X": free["losses"], "draw": free["draws"]}


@pytest.mark.parametrize("rungs", [1, 8, 19, 80, 1100])
def test_a_loop_that_is_seldom_left_costs_no_accuracy(rungs):
    """Play climbs a rung or falls to the bottom. From the top, it takes one of three ends."""
    sources = [*range(rungs), *range(rungs), rungs, rungs, rungs]
    targets = [*range(1, rungs + 1), *[0] * rungs, rungs + 1, rungs + 2, rungs + 2]
    chain = Chain(sources, targets, [2] * rungs + [3, 0, 0])
    assert chain.visits[-4:] == pytest.approx([2, 1, 1 / 3, 2 / 3], rel=1e-9)


def test_a_large_tangle_of_loops_is_solved_without_factors(monkeypatch):
    """Factors of such a graph would fill up, and take minutes."""
    monkeypatch.delattr("verification.checker.properties.visits._factorised")
    size, random = 5000, np.random.default_rng(1)
    targets = np.column_stack([random.permutation(size) for _ in range(3)]).ravel()
    targets[-2:] = size
    chain = Chain(np.arange(size).repeat(3), targets, [3] * size + [0])
    assert chain.visits[-1] == pytest.approx(1, rel=1e-9) and chain.visits.sum() > 1000


DAWDLING = Listed({"X0": ["O0"], "O0": ["X1"], "X1": ["O1"], "O1": ["X1", "won"]}, {"won": "O"})


def test_a_player_that_need_not_end_a_won_game_gets_a_lasso():
    player = load_player("random", DAWDLING)
    figures = bpevo.verify(player, first="X")
    assert figures.never_loses and figures.win_probability == 1
    assert (figures.always_wins, figures.optimal, figures.secures) == (False, False, False)
    data = figures.to_json()
    assert (data["counterexample"], data["cycle_start"]) == (["X:m0", "O:m0", "X:m0", "O:m0"], 2)
    assert (data["paths"], data["wins"], data["losses"]) == (None, None, 0)
    verdict, _, lasso = verdicts.of_verification(figures, player, Detail.BRIEF)
    assert "it need not end a game that it should win" in verdicts.verdict(figures)
    assert "endless: endless wins, endless draws, 0 losses, 0 stalls" in str(verdict)
    assert lasso.heading.endswith("X:m0 O:m0, and then X:m0 O:m0 again and again")
    assert [frame.title.endswith("(loop)") for frame in lasso.frames] == [False, False, True, True]


def test_a_users_b_threads_are_audited_round_a_loop():
    ties = {("O0", mood): [0] for mood in range(3)} | {("O1", 0): [0], ("O1", 1): [1]}
    ties["O1", 2] = [0]
    figures = verify_seat(moody_player(load_game(DAWDLING), ties, 3, built_in=False), "X")
    assert figures.always_wins and figures.optimal and figures.rests_on


def test_a_player_with_endless_memory_gets_no_verdict(monkeypatch):
    monkeypatch.setattr("verification.play.engines.UNSOLVED_RUNTIME_STATES", 20)
    ties = {(state, mood): [0] for state in ("O0", "O1") for mood in range(100)}
    figures = verify_seat(moody_player(load_game(DAWDLING), ties, 10**9), "X")
    assert (figures.basis, figures.never_loses) == ("incomplete", None)


def test_an_outside_program_gets_no_verdict():
    figures = verify_seat(load_player(f"exec:{sys.executable} -c pass", DAWDLING), "X")
    assert (figures.basis, figures.never_loses) == ("incomplete", None)
    assert "loops" in figures.reason


def test_a_win_that_is_thrown_into_a_trap():
    """O may win at once, or enter a loop that nobody can leave."""
    following = {"X0": ["O0"], "O0": ["won", "X1"], "X1": ["O1"], "O1": ["X1"]}
    player = load_player("random", Listed(following, {"won": "O"}))
    figures = verify_seat(player, "X")
    assert (figures.wins, figures.draws, figures.optimal_paths) == (1, None, 1)
    assert (figures.endless_probability, figures.wins_taken) == (0.5, 0.5)
    assert (figures.optimal_move_rate, figures.cycle_start) == (None, None)
    told = verdicts.counterexample(player, figures, Detail.BRIEF).sentences
    assert told[0] == "O:m1 turns a win into a draw."
    assert told[-1].endswith("X:m0 O:m0, and it is back at an earlier position.")


def test_decisions_in_a_loop_count_as_often_as_they_come():
    nodes = decision_graph(load_player("random", DAWDLING), "X")
    chances = {node.position.state: node.chance for node in nodes}
    assert chances == pytest.approx({"X0": 1, "O0": 1, "X1": 2, "O1": 2, "won": 1})


def test_a_count_that_a_state_hides_is_refused():
    class Counted(str):
        moves = 0

    class Hiding(Listed):
        def play(self, state, move):
            after = Counted(super().play(state, move))
            after.moves = getattr(state, "moves", 0) + 1
            return after

    with pytest.raises(InputError, match="again and again, but each time it holds something else"):
        solve(Hiding(DAWDLING.following, DAWDLING.winners))


def test_mu_torere_is_a_draw_without_end(root):
    game = load_game(root / "examples" / "mu_torere.py")
    census = solve(game).census()
    assert (census.positions, census.games, census.value) == (1180, None, "draw")
    best = verify_seat(load_player("minimax", game), "X")
    assert best.optimal and best.never_loses and best.endless and not best.always_wins
    assert (best.losses, best.loss_probability, best.draws) == (0, 0, None)

    rules = move_rule([parse_condition('after(point_8) == "O"')], 1), move_rule((), 0)
    central = verify_seat(Player(game, rules), "X")
    assert (central.never_loses, central.losses) == (False, None)
    assert verdicts.short_verdict(central) == "can lose"


def test_the_opener_wins_three_mens_morris_in_nine_moves(root):
    solution = solve(root / "examples" / "morris.py")
    assert (solution.positions, solution.value(), solution.distances[0]) == (5390, "X", 9)
