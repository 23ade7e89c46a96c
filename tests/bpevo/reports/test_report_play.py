"""Playing a player in its report, in a real browser. The page is held to `bpevo.agent`."""

import random
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import bpevo
from bpevo.reports import results
from bpevo.reports.blocks import Detail
from bpevo.reports.media import html
from bpevo.reports.play import diagrams, playable
from bpevo.reports.play.players import of_player
from bpevo.subjects.game import VerifiedPlayer
from games import load_game
from games.board.facts import FIXED_FACTS
from games.board.relations import MIRROR_IMAGE, ON_TOP
from players import (
    Condition,
    Context,
    Player,
    Step,
    Term,
    Thread,
    answer_rule,
    block_rule,
    load_player,
    move_rule,
    parse_condition,
)
from players.conditions import Fact
from players.player import Tie

RANDOM = runpy.run_path(str(Path(__file__).parents[2] / "cases" / "random_rules.py"))
BOARDS = [
    "tic-tac-toe",
    "cumulative-tic-tac-toe",
    "connect-four:columns=5,rows=4",
    "connect-four-pop:columns=3,rows=3,connect=3,move_limit=14",
    "connect-four-pop:columns=2,rows=3,connect=2,move_limit=9,double=popper-loses",
    {
        "cells": 6,
        "lines": [[1, 2, 4], [1, 3, 5], [2, 3, 6], [4, 5, 6]],
        "scoring": "misere",
        "layout": [[1, 2, 3], [0, 4, 5], [0, 0, 6]],
    },
    {"cells": 5, "lines": [[1, 2], [3], [4, 5]], "gravity": [[2, 1, 5], [4, 3]]},
]
CELLS = "[data-cell]"
ANSWERS = """(lines) => lines.map(([player, first, line]) => {
  const engine = opponentFrom(opponents[player], board);
  const state = line.reduce((before, move) => engine.after(before, move), engine.start(first));
  return [[...state.options.keys()].sort(), state.result];
})"""


def walked(player, first, games, dice):
    """Yield lines of seeded games, each with the moves that can follow it and the result."""
    with bpevo.agent(player, first=first) as agent:
        for _ in range(games):
            line, position, moves = [], player.game.start(first), True
            while moves:
                is_own = position.turn == "O"
                moves = agent.choices(line) if is_own else list(map(str, position.moves()))
                yield line, [sorted(moves), position.result()]
                if moves:
                    line = [*line, dice.choice(moves)]
                    position = position.after(position.parse(line[-1]))


def assert_agrees(page, players, openers, games):
    dice, lines, expected = random.Random(1), [], []
    for number, player in enumerate(players):
        for first in openers:
            for line, answer in walked(player, first, games, dice):
                lines.append([number, first, line])
                expected.append(answer)
    found = page.evaluate(ANSWERS, lines)
    assert [one for one in zip(lines, found, expected, strict=True) if one[1] != one[2]] == []
    assert len(lines) > 3 * games * len(players)


def page_without_verdicts(players):
    seats = [SimpleNamespace(first=first) for first in "XO"]
    page = playable.against([(player, seats) for player in players], 0)
    Path("page.html").write_text(html.document(page), encoding="utf-8")
    return "page.html"


def random_threads(dice, pops, most_requests):
    def terms(kinds, most):
        count = dice.randint(0, most)
        return tuple(Term(dice.choice(kinds), dice.randrange(2)) for _ in range(count))

    def step():
        own, theirs = ["O", *["pop_O"] * pops], ["X", *["pop_X"] * pops]
        roles = terms(own, most_requests), terms(own + theirs, 2), terms(own, dice.random() < 0.3)
        return Step(*roles, dice.choice([-1, 0, 1, 3])) if any(roles) else step()

    return (Thread(tuple(step() for _ in range(dice.randint(1, 3))), dice.random() < 0.5),)


def random_context(dice, game, has_ties):
    instances = tuple(tuple(dice.choices(game.cells, k=2)) for _ in range(2))
    kinds = dice.sample(["X", "O", "empty", "playable"], dice.randint(0, 2))
    when = tuple(Term(kind, slot) for slot, kind in enumerate(kinds))
    threads = random_threads(dice, game.pops, 1 if has_ties else 2)
    return Context(("a", "b"), instances, threads, when, dice.random() < 0.5)


def over_every_move(priority, *conditions, role="request"):
    step = Step(**{role: (Term("O", 0),)}, priority=priority)
    return Context(("cell",), (), (Thread((step,), False),), conditions=conditions)


def random_rule(dice, game):
    terms = tuple(
        (dice.choice([-1, 1, 2]), Fact(name, dice.choice(["now", "after"])))
        for name in dice.sample(game.fact_names, 2)
    )
    condition = Condition(terms, dice.choice(["==", "!=", "<", "<=", ">", ">="]), dice.randrange(3))
    role = dice.choice(["request"] * 5 + ["block"])
    return over_every_move(dice.randrange(3), condition, role=role)


@pytest.mark.parametrize("board", range(len(BOARDS)))
def test_random_players_choose_as_their_agents_do(visit, board):
    dice, game = random.Random(board), load_game(BOARDS[board])
    players = [
        Player(
            game,
            (
                *(random_context(dice, game, number % 2) for _ in range(3)),
                *(random_rule(dice, game) for _ in range(2)),
                *(RANDOM["board_rules"](dice, game) if number >= 4 else ()),
                over_every_move(-2),
            ),
            ties=(Tie(dice.random() < 0.5, dice.choice(FIXED_FACTS)),) * (number % 2),
        )
        for number in range(6)
    ]
    assert_agrees(visit(page_without_verdicts(players)), players, "XO", games=3)


@pytest.mark.parametrize("board", range(len(BOARDS)))
def test_every_fact_has_the_value_that_the_game_gives_it(visit, board):
    dice, game = random.Random(board), load_game(BOARDS[board])
    anywhere = Player(game, (over_every_move(0),))
    asked, expected = [], []
    for line, _ in walked(anywhere, "X", 3, dice):
        position = game.start("X")
        for move in line:
            position = position.after(position.parse(move))
        for move in position.moves():
            asked.append([line, str(move)])
            for seen in (position, position.after(move)):
                expected.append([int(seen.fact(name, move)) for name in game.fact_names])
    values = """([asked, names]) => asked.flatMap(([line, name]) => {
      const now = line.reduce((at, move) => board.after(at, board.parse(move)), board.start("X"));
      const move = board.parse(name);
      return [now, board.after(now, move)].map((at) => names.map((n) => board.fact(n, at, move)));
    })"""
    page = visit(page_without_verdicts([anywhere]))
    assert page.evaluate(values, [asked, list(game.fact_names)]) == expected


def test_a_board_that_is_too_large_to_walk_is_played_from_its_rules(visit):
    player = load_player("connect-four-lines")
    assert len(player.game.cells) == 42
    rules = RANDOM["board_rules"](random.Random(1), player.game)
    answering = Player(player.game, (*rules, move_rule([], 0)))
    path = page_without_verdicts([player, answering])
    assert Path(path).stat().st_size < 60_000
    assert_agrees(visit(path), [player, answering], "XO", games=2)


def test_formulas_have_pythons_meaning_on_numbers_of_any_size(visit):
    dice, facts = random.Random(1), RANDOM["both_times"](["marks", "row", "X_around"])
    conditions = [RANDOM["condition"](dice, facts) for _ in range(300)]
    conditions.append(parse_condition("(row * 999999999999999 * 999999999999999) % 2 == 1"))
    game = load_game("tic-tac-toe")
    position, move = game.start("O"), game.start("O").parse("O7")
    values = {f"{fact.time} {fact.name}": fact.of(position, move) for fact in facts}
    page = visit(page_without_verdicts([Player(game, (move_rule(conditions, 0),))]))
    found = """(values) => opponents[0].contexts[0].conditions.map(
      (condition) => isMet(condition, (fact, time) => values[`${time} ${fact}`]))"""
    assert page.evaluate(found, values) == [one.holds(position, move) for one in conditions]


def is_left_of_an_x(position, move):
    return move.cell < 6 and position.mark(move.cell + 1) == "X"


@pytest.mark.parametrize("kind", ["a game in Python", "own facts", "a search"])
def test_players_whose_code_cannot_run_in_a_page_bring_their_moves(visit, cases, kind):
    board = "mnk:columns=3,rows=2,connect=3"
    if kind == "a search":
        player = load_player("minimax", "connect-four:columns=3,rows=2,connect=3")
    elif kind == "own facts":
        is_left = Condition.on(Fact("is_left_of_an_x"), "==", True)
        rules = over_every_move(1, is_left), over_every_move(0)
        player = Player(bpevo.with_facts(board, is_left_of_an_x), rules)
    else:
        player = load_player("random", f"{cases / 'piles.py'}:again")
    assert_agrees(visit(bpevo.report(player, first="both")), [player], "XO", games=5)


@pytest.fixture(scope="module")
def textbook(tmp_path_factory):
    return bpevo.report("textbook", out=tmp_path_factory.mktemp("page") / "textbook.html")


def marks(page):
    return "".join(text if text in "XO" else "." for text in page.locator(CELLS).all_inner_texts())


def said(page):
    return page.locator("#status").inner_text()


def test_a_game_by_keyboard_with_undo_and_redo(visit, textbook):
    page = visit(textbook)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert said(page) == "O played 5 by: take the centre. Your move, as X."
    for key in ("ArrowRight", "Space"):
        page.keyboard.press(key)
    assert marks(page) == "XXO.O...."
    assert page.locator(".lit h3").all_inner_texts() == ["stop their line"]
    sentence = page.locator(".lit p").first.inner_text()
    assert page.locator("#deciding").inner_text() == f"stop their line: {sentence}"
    for key in ("Enter", "Tab", "Enter"):  # The cell is taken, so only Undo acts.
        page.keyboard.press(key)
    assert marks(page) == "X...O...."
    page.keyboard.press("Enter")
    assert (marks(page), page.locator(".lit").count()) == ("." * 9, 0)
    for key in ("Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    assert marks(page) == "XXO.O...."


def test_an_answer_follows_the_last_move_after_undo_and_a_block_lights_up(visit):
    rules = (
        answer_rule(MIRROR_IMAGE, [parse_condition("row % 2 == 1")], 3, "mirror"),
        answer_rule(ON_TOP, [], 2, "on top"),
        block_rule([parse_condition("column == 6")], "keep left"),
    )
    player = Player(load_game("connect-four:columns=6,rows=6"), rules)
    blocks = [
        *playable.against([(player, [SimpleNamespace(first="X")])], 0),
        *of_player(player, Detail.FULL),
    ]
    Path("page.html").write_text(html.document(blocks), encoding="utf-8")
    page = visit("page.html")
    page.locator(CELLS).nth(1).click()
    assert said(page).startswith("O played 35 in column 5 by: mirror.")
    assert page.locator(".lit h3").all_inner_texts() == ["mirror"]
    assert page.locator("p code").all_inner_texts() == ["row % 2 == 1"] * 2
    page.locator("#undo").click()
    page.locator(CELLS).first.click()
    assert marks(page)[24:] == "O.....X....."
    assert page.locator(".lit h3").all_inner_texts() == ["keep left", "on top"]
    assert page.locator("li.blocks h3").all_inner_texts() == ["keep left"]
    assert page.locator("[data-rule='1'] .answered").inner_text() == "X"
    blocking, mirror, on_top = (diagrams.of_rules(player)[rule] for rule in (2, 0, 1))
    assert (blocking.marks, blocking.blocked) == ({31: "X"}, [36])  # Here it changes the move.
    assert mirror.answered[0] + mirror.highlighted[0] == 31 + 36
    assert on_top.answered[0] - on_top.highlighted[0] == 6


def test_a_game_with_loops_shows_its_rows_and_says_when_it_has_gone_round(visit):
    def wheel(*conditions):
        rules = block_rule(list(map(parse_condition, conditions)), "no"), move_rule([], 0, "any")
        return Player(load_game(RANDOM["Wheel"]), rules)

    page = visit(bpevo.report(wheel('move != "on 9"', "at + sum(row) >= -9")))
    assert not re.search("None|null", page.locator("body").inner_text())
    shown = "('X', 0)\nrow: empty\ngrid:\n  1 2\n  2 0"
    assert page.locator("#position").inner_text() == shown
    page.get_by_role("button", name="on 9").click()
    assert "'X', 18" in page.locator("#position").inner_text()
    assert page.locator(".lit h3").all_inner_texts() == ["no", "any"]
    assert "has come up before" not in said(page)
    page.evaluate('for (let turn = 0; turn < 20; turn++) play("X:on 9")')
    assert "has come up before. Play without end is a draw." in said(page)


class Spin:
    """O can keep the turn for ever."""

    def start(self, first):
        return first

    def turn(self, state):
        return state

    def moves(self, state):
        return [] if state == "over" else ["spin", "stop"]

    def play(self, state, move):
        return "O" if move == "spin" else "over"

    def winner(self, state):
        return "X"

    def facts(self, state):
        return {"is_over": state == "over"}


def test_a_player_that_keeps_the_turn_for_ever_does_not_hang_the_page(visit):
    spin = move_rule([parse_condition('move == "spin"')], 0)
    page = visit(bpevo.report(Player(load_game(Spin), (spin,))))
    page.get_by_role("button", name="spin").click()
    assert said(page).endswith("is a draw. O can go round by itself for ever.")
    page.locator("#undo").click()
    assert said(page) == "Your move, as X."


def test_a_game_whose_sides_differ_has_no_table_of_duels():
    text = str(bpevo.compare("random", "minimax", game=Spin))
    assert "There is no head to head" in text and "forfeits" not in text


def test_the_opener_is_the_one_that_was_asked_for(visit, command):
    assert command("report", "textbook", "--first", "O").returncode == 0
    page = visit("report.html")
    assert marks(page) == "....O...."
    assert page.locator("[data-first]:visible").all_inner_texts() == ["New game"]


def test_an_opponent_is_offered_only_in_the_seats_of_its_verdicts(visit):
    seats = {first: SimpleNamespace(first=first) for first in "XO"}
    players = [
        (load_player("classic"), [seats["X"]]),
        (load_player("textbook"), [seats["X"], seats["O"]]),
    ]
    Path("page.html").write_text(html.document(playable.against(players, 0)), encoding="utf-8")
    page = visit("page.html")
    o_opens = page.get_by_role("button", name="O opens")
    o_opens.press("Enter")
    assert (marks(page), o_opens.is_disabled()) == ("." * 9, True)
    page.select_option("#opponent", "textbook")
    o_opens.click()
    assert marks(page) == "....O...."
    page.select_option("#opponent", "classic")
    assert marks(page) == "." * 9


def test_a_counterexample_plays_on_to_the_loss_and_loads_onto_the_board(visit, textbook):
    page = visit(textbook)
    shown = page.locator(".frames figure:visible")
    assert shown.locator("figcaption").inner_text() == "4 of 7: O7 ?"
    assert shown.locator(".right").all_inner_texts() == ["2", "3", "8", "9"]
    page.get_by_role("button", name="Load onto the board").press("Enter")
    assert marks(page) == "X...OXO.."
    assert page.locator(".pad .right").all_inner_texts() == ["2", "3", "8", "9"]
    assert "by: take a corner. That is the mistake. Right: 2; 3; 8; 9." in said(page)
    for _ in range(2):
        page.locator("#redo").click()
    assert (marks(page), said(page)) == ("XOX.OXO.X", "You win.")
    for _ in range(9):
        page.get_by_role("button", name="Next").press("Enter")
    assert shown.locator("figcaption").inner_text() == "7 of 7: X9"


def test_a_loss_that_an_unfinished_walk_met_is_shown(visit):
    leftmost = Player(
        load_game("connect-four"), (over_every_move(0),), ties=(Tie(False, "column"),)
    )
    figures = bpevo.verify(leftmost, max_states=5000)
    assert (figures.basis, figures.never_loses) == ("incomplete", None)
    assert len(figures.counterexample) == 7
    Path("page.html").write_text(results.document(VerifiedPlayer(leftmost, figures)), "utf-8")
    page = visit("page.html")
    page.get_by_role("button", name="Load onto the board").click()
    assert said(page) == "You win."


def test_a_drop_is_chosen_by_its_column_and_a_pop_lets_the_column_fall(visit):
    game = load_game("connect-four-pop:columns=2,rows=3,connect=3,move_limit=12")
    drop = Condition.on(Fact("pop"), "==", False)
    leftmost = Player(game, (over_every_move(0, drop),), ties=(Tie(False, "column"),))
    page = visit(page_without_verdicts([leftmost]))
    page.locator(CELLS).first.click()
    assert marks(page) == "..O.X."
    assert page.locator("[data-pop][aria-disabled=false]").count() == 1
    page.get_by_role("button", name="Pop column 1").click()
    assert marks(page) == "..O.O."
    page.locator(CELLS).nth(1).click()
    assert (marks(page), said(page)[-7:]) == ("O.O.OX", "O wins.")


def test_a_game_in_python_is_a_list_of_moves(visit, cases):
    page = visit(bpevo.report("minimax", game=str(cases / "piles.py")))
    assert page.locator("#moves button").all_inner_texts() == ["take 1", "take 2"]
    start = page.locator("#position").inner_text()
    page.get_by_role("button", name="take 2").press("Enter")
    assert said(page).startswith("O played take 2")
    page.keyboard.press("Enter")
    assert said(page).endswith("O wins.")
    for _ in range(2):
        page.keyboard.press("Enter")
    assert page.locator("#position").inner_text() == start


@pytest.fixture(scope="module")
def nim(tmp_path_factory, root):
    """The page of a player that pairs the fours and twos, but forgets the ones."""
    pairing = move_rule([parse_condition("after(odd_fours + odd_twos) == 0")], 1, "pair")
    game = load_game(str(root / "examples" / "nim.py"))
    player = Player(game, (pairing, move_rule([], 0, "any")))
    return bpevo.report(player, out=tmp_path_factory.mktemp("page") / "nim.html")


def test_the_rule_that_moved_shows_its_values_before_and_after(visit, nim):
    page = visit(nim)
    page.get_by_role("button", name="7 from 4").click()
    reply = re.match("O played (.*) by: pair", said(page))[1]
    assert [row.split("\t") for row in page.locator("#deciding tr").all_inner_texts()] == [
        [f"with {reply}", "before", "after"],
        ["odd_fours", "true", "false"],
        ["odd_twos", "true", "false"],
        ["odd_fours + odd_twos", "2", "0"],
    ]


def middle_of(part):
    part.scroll_into_view_if_needed()
    box = part.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("width", [390, 1200])
def test_no_button_moves_from_under_the_pointer(visit, nim, width):
    page = visit(nim, width)
    start = page.locator("#position").inner_text()
    for _ in range(2):
        page.locator("#moves :enabled").last.click()
    end = page.locator("#position").inner_text()
    for button, position in (("#undo", start), ("#redo", end)):
        pointer = middle_of(page.locator(button))
        for _ in range(2):
            page.mouse.click(*pointer)
            assert middle_of(page.locator(button)) == pointer
        assert page.locator("#position").inner_text() == position

    pointer, move = middle_of(page.get_by_role("button", name="Next")), ".frames figcaption:visible"
    first, _, last = page.locator(move).inner_text().split(":")[0].split()
    for number in range(int(first) + 1, int(last) + 1):
        page.mouse.click(*pointer)
        assert page.locator(move).inner_text().startswith(f"{number} of")
        assert 0 < pointer[1] - page.locator(move).bounding_box()["y"] < 80


class Growing:
    """The sides share out four moves, and the position gains a line with each."""

    def start(self, first):
        return first, ()

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return [move for move in ("a", "bb", "c", "d") if move not in state[1]]

    def play(self, state, move):
        return "XO"[state[0] == "X"], (*state[1], move)

    def winner(self, state):
        return None

    def facts(self, state):
        return {"played": len(state[1])}

    def draw(self, state):
        return "\n".join(["played:", *state[1]])


@pytest.mark.parametrize("width", [390, 1200])
def test_moves_and_ties_keep_their_places_while_the_texts_grow(visit, width):
    page = visit(bpevo.report("random", game=Growing()), width)
    controls = page.locator("#play :is(button, select)")
    places = "all => all.map((one) => [one.offsetLeft, one.offsetTop, one.offsetWidth])"
    at_the_start = controls.evaluate_all(places)
    page.get_by_role("button", name="a", exact=True).click()
    page.locator("#ties select").select_option("O:bb")
    assert page.locator("#moves :enabled").all_inner_texts() == ["c", "d"]
    assert controls.evaluate_all(places) == at_the_start
    page.get_by_role("button", name="c", exact=True).click()
    assert said(page).endswith("A draw.")
    assert page.locator("#ties select").is_disabled()
    assert controls.evaluate_all(places) == at_the_start


def test_a_double_click_that_loads_a_counterexample_plays_no_move(visit, textbook):
    page = visit(textbook)
    page.get_by_role("button", name="Load onto the board").click()
    page.mouse.move(*middle_of(page.locator("[data-cell='2']")))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert marks(page) == "X...OXO.."
    page.locator("[data-cell='2']").click()
    assert marks(page)[1] == "X"


@pytest.mark.parametrize("size", [(390, 844), (844, 390), (1280, 800), (800, 1280)])
def test_the_board_and_the_deciding_rule_are_in_view_together(visit, size):
    page = visit(page_without_verdicts([load_player("connect-four-lines")]), *size)
    page.locator(CELLS).first.click()
    page.evaluate("section.scrollIntoView()")
    for part in (".pad", "#deciding p"):
        box = page.locator(part).first.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= size[0]
        assert 0 <= box["y"] < box["y"] + box["height"] <= size[1]
