from collections import Counter

import networkx

from games import load_game, rules
from games.arena import RESULTS
from games.catalogue import referee_of
from verification import check


def test_the_checker_finds_every_game_of_tic_tac_toe():
    game = load_game("tic-tac-toe")
    program = rules(game)
    for side in "XO":
        referee_of(game).add_free_player(program, side)
    result = check(program, graph=True)
    assert result.verdict == "holds"

    graph = result.graph.to_networkx()
    paths, games = Counter({0: 1}), Counter()
    for node in networkx.topological_sort(graph):
        for _, target, event in graph.out_edges(node, data="event"):
            paths[target] += paths[node]
            if event in RESULTS:
                games[RESULTS[event]] += paths[node]
    assert games == {"X": 131184, "O": 77904, "draw": 46080}
    assert len({context["board"].position for _, context in graph.nodes(data="context")}) == 5478
