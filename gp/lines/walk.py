"""The compiled walk over the positions that a list of rules reaches. A wrong move ends its line."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import (
    UNKNOWN,
    Board,
    Memory,
    compiled_in_place,
    inlined,
    lowest_bit,
    play_move,
    secures,
    spliced,
)
from gp.lines.store import (
    COUNT,
    CROSSES,
    FOLLOWS_SHIFT,
    LEVEL,
    LISTED,
    MOVES,
    NODES,
    NOUGHTS,
    PLIES,
    RANK_SHIFT,
    REPLIES,
    RIGHT,
    UNASKED,
    WON,
    WRONG,
    Constants,
    Store,
    add_replies,
)

DONE, TOO_COSTLY, OUT_OF_ROOM, OUT_OF_STEPS, STORE_FULL = range(5)
# The entries of `figures`.
COST, LIMIT, ERRORS, WINS, FAULTS, POSITIONS, SKIPPED, FIGURES = range(8)
# A note on a move holds these bits, then 13 for the rule that decides there, and then the place.
IS_RIGHT, PLAYED, AT_FAULT = 1, 2, 4
RULE_SHIFT, PLACE_SHIFT = 3, 16
_TINY = 1e-300


class Work(NamedTuple):
    """The arrays that a walk fills."""

    queue: NDArray[np.int32]
    matching: NDArray[np.int64]
    """For each 64 rules, each byte of a view and each of its values, the rules that accept it."""
    faults: NDArray[np.float64]
    """The place and the chance of each fault."""
    notes: NDArray[np.int64]
    """If it has rows: each move's view, and what happened to it."""


@compiled_in_place
def walk(
    board: Board,
    constants: Constants,
    memory: Memory,
    store: Store,
    work: Work,
    root: int,
    rules: NDArray,
    weights: NDArray,
    floor: float,
    figures: NDArray,
) -> int:
    """Add one list's figures to `figures`, leaving out positions whose chance is below `floor`.

    `rules` has two words for each: the tests that must pass, and those that must fail.
    """
    words, chances, queue, matching = store.words, store.chances, work.queue, work.matching
    _index_rules(rules, matching)
    status, head, tail, noted = DONE, 0, np.int64(0), 0
    found, skipped, cost, errors = 0, 0, figures[COST], 0.0
    tail, wins = _spread(store, queue, root, 1.0, tail)
    margin = (len(board.support) + 4) * (2 * len(board.support) + 8)
    while head < tail and status == DONE:
        node = np.int64(queue[head])
        head += 1
        chance, chances[node] = chances[node], 0.0
        if chance < floor:
            skipped += 1
            continue
        count, first = words[node + COUNT] & 255, node + MOVES
        place = words[node + COUNT] >> 8 & (len(weights) - 1)
        if tail + count * len(board.support) > len(queue):
            status = OUT_OF_ROOM
            break
        if words[0] + count * margin > len(words):
            status = STORE_FULL
            break
        # The last rule has no conditions, so this ends.
        block, best, chosen = -1, 0, 0
        while not chosen:
            block += 1
            best = 64
            for move in range(count):
                view, accepted = words[first + 2 * move], -1
                for byte in range(8):
                    accepted &= matching[
                        np.uint64(block << 11 | byte << 8 | view >> 8 * byte & 255)
                    ]
                rule = lowest_bit(accepted)
                chosen = (chosen if rule >= best else 0) | (rule <= best and rule < 64) << move
                best = min(best, rule)
        rank, ties = words[first + 2 * lowest_bit(chosen) + 1] >> RANK_SHIFT & 255, 0
        for move in range(count):
            chosen &= ~((words[first + 2 * move + 1] >> RANK_SHIFT & 255 != rank) << move)
            ties += chosen >> move & 1
        wrong, asked = 0, (1 << count) - 1 if len(work.notes) else chosen
        while asked:
            move, asked = lowest_bit(asked), asked & (asked - 1)
            link = first + 2 * move + 1
            follows = words[link] >> FOLLOWS_SHIFT
            if not follows or (follows == RIGHT and chosen >> move & 1):
                follows = _follow(board, constants, memory, store, node, link, chosen >> move & 1)
                if follows == UNKNOWN:
                    status = OUT_OF_STEPS
                    break
            if chosen >> move & 1:
                wrong += follows == WRONG
                if follows != WRONG:
                    tail, won = _spread(store, queue, follows, chance / ties, tail)
                    wins += won
        for move in range(count if len(work.notes) else 0):
            event = words[first + 2 * move + 1] >> FOLLOWS_SHIFT != WRONG
            work.notes[noted, 0] = words[first + 2 * move]
            work.notes[noted, 1] = (
                event | PLAYED * (chosen >> move & 1) | AT_FAULT * (wrong > 0)
            ) | (64 * block + best << RULE_SHIFT | place << PLACE_SHIFT)
            noted += 1
        if wrong:
            share = max(chance * wrong / ties, _TINY)
            work.faults[found, 0], work.faults[found, 1] = place, share
            found, errors = found + 1, errors + share
            cost += share * (1 + weights[place])
            if cost > figures[LIMIT]:
                status = TOO_COSTLY
    for rest in range(head, tail):
        chances[queue[rest]] = 0.0
    figures[POSITIONS] = noted or head
    if status == DONE:  # Any other walk is either begun again or given up.
        figures[COST], figures[FAULTS] = cost, found
        figures[ERRORS] += errors
        figures[WINS] += wins
        figures[SKIPPED] += skipped
    return status


@inlined
def _index_rules(rules: NDArray, matching: NDArray) -> None:
    for block in range((len(rules) + 127) // 128):
        count = min(len(rules) // 2 - 64 * block, 64)
        for byte in range(8):
            at = block << 11 | byte << 8
            matching[at] = -1 if count == 64 else (1 << count) - 1
            for bit in range(8):
                needing = refusing = 0
                for rule in range(count):
                    needing |= (rules[128 * block + 2 * rule] >> 8 * byte + bit & 1) << rule
                    refusing |= (rules[128 * block + 2 * rule + 1] >> 8 * byte + bit & 1) << rule
                for value in range(at, at + (1 << bit)):
                    matching[value + (1 << bit)] = matching[value] & ~refusing
                    matching[value] &= ~needing


@inlined
def _spread(store: Store, queue: NDArray, at: int, chance: float, tail: int) -> tuple[int, float]:
    """Share a chance among X's replies. Return the queue's new end, and the chance that is won."""
    share = max(chance / store.words[at + REPLIES], _TINY)
    for reply in range(store.words[at + LISTED]):
        node = np.uint64(store.words[np.uint64(at + NODES + reply)])
        queue[np.uint64(tail)] = node
        tail += store.chances[node] == 0
        store.chances[node] += share
    return tail, share * store.words[at + WON]


@spliced
def _follow(
    board: Board,
    constants: Constants,
    memory: Memory,
    store: Store,
    node: int,
    link: int,
    played: int,
) -> int:
    """Find out whether a move is right and, if it is played, what X can reply."""
    words = store.words
    own, theirs, plies = words[node + NOUGHTS], words[node + CROSSES], words[node + PLIES]
    goal = UNASKED - 1
    while words[node + LEVEL] == UNASKED:
        answer = (
            1 if goal < 0 else secures(board, constants.sites, memory, own, theirs, plies, goal)
        )
        if answer == UNKNOWN:
            return UNKNOWN
        words[node + LEVEL], goal = goal if answer else UNASKED, goal - 1
    own, theirs = play_move(board, own, theirs, words[link] & 255)
    follows = RIGHT
    if not words[link] >> FOLLOWS_SHIFT and words[node + LEVEL] >= 0:
        answer = secures(
            board, constants.sites, memory, theirs, own, plies + 1, 1 - words[node + LEVEL]
        )
        if answer == UNKNOWN:
            return UNKNOWN
        follows = WRONG if answer else RIGHT
    if follows == RIGHT and played:
        follows = add_replies(board, constants, store, own, theirs, plies + 1, played - 1)
    words[link] = words[link] & (1 << FOLLOWS_SHIFT) - 1 | follows << FOLLOWS_SHIFT
    return follows
