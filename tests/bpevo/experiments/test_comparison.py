import pytest

import bpevo


def test_a_duel_with_random_gives_the_players_own_figures():
    result = bpevo.compare("textbook", "random")
    opening, answering = result.head_to_head
    own = result.figures["textbook"]
    assert (opening.wins, opening.draws, opening.losses) == (408, 64, 0)
    assert (answering.wins, answering.draws, answering.losses) == (64, 488, 1072)
    assert answering.loss_probability == pytest.approx(own["X"].win_probability, abs=1e-12)
    assert "82.01%" in str(result)


def test_a_stall_forfeits(cases):
    duel = bpevo.compare(cases / "players" / "stalls.yaml", "classic").head_to_head[0]
    assert (duel.loss_probability, duel.forfeits) == (1, duel.paths)


def test_players_of_different_games_are_refused(cases):
    with pytest.raises(bpevo.InputError, match="choose one with --game"):
        bpevo.compare(cases / "players" / "gravity.yaml", "classic")
