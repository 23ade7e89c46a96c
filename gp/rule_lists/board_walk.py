"""The compiled walk over the positions of a board that a decision list reaches.

It is a breadth-first walk, which hands each position's chance on to those that can follow. A wrong
move ends its line, and so does a stall. Positions are kept in one array, the *store*, so that their
facts and the verdicts on their moves are found only once in a search.

A *node* is a position in which O is to move, with X's last move if the search can see that. At its
offset lie its chance in the present walk, its number of moves, and for each move its *view*, and
then its *link*. A view has a bit for each test that the move passes, and then one for each relation
in which it answers X's move. A link holds the move, its rank among ties, and what is known to
follow it: nothing, `WRONG`, `RIGHT`, or the offset of a list of X's replies. Both are filled in at
the node's first visit. Just before the offset lie the words that a walk seldom needs.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place, inlined, spliced
from games.board.compiled.bitboards import (
    FIRST_LINE,
    OPEN,
    Board,
    bit_count,
    fill_facts,
    fill_near_facts,
    first_move,
    lowest_bit,
    move_cells,
    play_move,
    result_of,
)
from games.board.compiled.search import UNKNOWN, Memory, position_hash, secures, secures_soon
from gp.rule_lists.judge import AT_FAULT, CASE_SHIFT, IS_RIGHT, LEAST_CHANCE, PLAYED, RULE_SHIFT

NOUGHTS, CROSSES, PLIES, LEVEL, CHANCE, COUNT, MOVES = range(-4, 3)
LAST_SHIFT = 16
"""Above the plies lies the index of X's last cell plus 1, or 0 if there is none to be seen."""
FILLED = 1 << 62
"""In `COUNT`, above the number of moves and the hash."""
_LOTS = 1 << 20
UNASKED = 2
"""The `LEVEL` of a node whose value is not yet known."""
WRONG, RIGHT = 1, 2
RANK_SHIFT, FOLLOWS_SHIFT = 8, 16
# A list of replies: how many there are, how many of them O wins at once, how many nodes follow.
REPLIES, WON, LISTED, NODES = range(4)
FIRST_FREE = 8
# How a walk ends.
DONE, TOO_COSTLY, OUT_OF_ROOM, OUT_OF_STEPS, STORE_FULL = range(5)
# The entries of `figures`.
COST, LIMIT, ERRORS, WINS, FAULTS, POSITIONS, SKIPPED, FIGURES = range(8)
MATCHING_FOR_A_WORD = 17 * 8 * 256
"""Room in `WalkArrays.matching` for 17 batches of 64 rules, which is more than a config allows."""


class Constants(NamedTuple):
    """What stays the same throughout a search on one board."""

    sites: NDArray[np.int64]
    tests: NDArray[np.int64]
    """For each bit of a view: its fact's index, and the least value that passes."""
    answers: NDArray[np.int64]
    """For each further bit of a view, and each last cell as a node has it: the answering cells."""
    ranks: NDArray[np.int64]
    """For each move. Of tied moves, those of the lowest rank are played."""
    images: NDArray[np.int64]
    """The symmetries that no test, answer or rank can notice, without the identity."""
    facts: NDArray[np.int16]
    """Room for a move's facts, now and after. As in the kernel, so `fill_facts` compiles once."""
    reads_lines: bool
    """Whether a test needs more than the `NEAR_FACTS`."""
    reads_after: bool
    """Whether a test is about the position after the move."""
    goal: int
    """The result to keep, if it can be had: 1 for a win and 0 for a draw."""
    samples: bool
    """Whether a sample of the positions below the floor is followed, and not none."""
    may_settle: bool
    """Whether a line of play may end once no line is open."""
    horizon: int
    """A move is wrong if X can thwart the goal within so many moves. With 0, in any number."""


class NodeStore(NamedTuple):
    """`words[0]` is the first free offset."""

    words: NDArray[np.int64]
    chances: NDArray[np.float64]
    """The same memory as `words`."""
    table: NDArray[np.int32]
    """A hash table of the nodes' offsets."""


class WalkArrays(NamedTuple):
    """The arrays that a walk fills."""

    queue: NDArray[np.int32]
    matching: NDArray[np.int64]
    """For each 64 rules, each byte of a view and each of its values, the rules that accept it."""
    faults: NDArray[np.float64]
    """The case and the chance of each fault."""
    notes: NDArray[np.int64]
    """If it has room: what happened to each move, as `Evidence` has it."""
    views: NDArray[np.int64]
    """The view of each move that has a note."""


@compiled_in_place
def walk(
    board: Board,
    constants: Constants,
    memory: Memory,
    store: NodeStore,
    work: WalkArrays,
    root: int,
    rules: NDArray[np.int64],
    blocks: int,
    weights: NDArray[np.float64],
    floor: float,
    figures: NDArray[np.float64],
) -> int:
    """Add one list's figures to `figures`, leaving out positions whose chance is below `floor`.

    `rules` has two views for each: the tests that must pass, and those that must fail. The first
    `blocks` of them forbid their moves.
    """
    words, chances, queue, matching = store.words, store.chances, work.queue, work.matching
    width = _width(constants)
    stride = width + 1
    _index_rules(rules, constants, matching)
    status, head, tail, noted = DONE, 0, int(np.int64(0)), 0
    found, skipped, cost, errors = 0, 0, figures[COST], 0.0
    tail, wins = _spread(store, queue, root, 1.0, tail)
    margin = (len(board.support) + 4) * (stride * len(board.support) + 8)
    while head < tail and status == DONE:
        node = int(np.int64(queue[head]))
        head += 1
        chance, chances[node] = chances[node], 0.0
        if chance < floor:
            skipped += 1
            # Russian roulette, by the hash: the few that go on stand for all, so the sum is fair.
            lot = (words[node + COUNT] >> 19 & _LOTS - 1) + 1
            if not constants.samples or chance * _LOTS < floor * lot:
                continue
            chance = floor
        count, first = words[node + COUNT] & 255, node + MOVES
        case = words[node + COUNT] >> 8 & (len(weights) - 1)
        if tail + count * len(board.support) > len(queue):
            status = OUT_OF_ROOM
            break
        if words[0] + count * margin > len(words):
            status = STORE_FULL
            break
        if not words[node + COUNT] & FILLED:
            _fill_moves(board, constants, words, node)
        decider, chosen = _decide(words, first, count, width, matching, blocks)
        links, stalls = first + width, chosen == 0
        if stalls:
            decider = len(rules) // (2 * width) - 1
        rank, ties = words[links + stride * lowest_bit(chosen | stalls)] >> RANK_SHIFT & 255, 0
        for move in range(count):
            chosen &= ~((words[links + stride * move] >> RANK_SHIFT & 255 != rank) << move)
            ties += chosen >> move & 1
        wrong, asked = 0, (1 << count) - 1 if len(work.notes) else chosen
        while asked:
            move, asked = lowest_bit(asked), asked & (asked - 1)
            link = links + stride * move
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
        if stalls:
            wrong = ties = 1
        for move in range(count if len(work.notes) else 0):
            event = IS_RIGHT * (words[links + stride * move] >> FOLLOWS_SHIFT != WRONG)
            event |= PLAYED * (chosen >> move & 1) | AT_FAULT * (wrong > 0)
            work.notes[noted] = event | decider << RULE_SHIFT | case << CASE_SHIFT
            for word in range(width):
                work.views[noted, word] = words[first + stride * move + word]
            noted += 1
        if wrong:
            share = max(chance * wrong / ties, LEAST_CHANCE)
            work.faults[found, 0], work.faults[found, 1] = case, share
            found, errors = found + 1, errors + share
            cost += share * (1 + weights[case])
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
def _index_rules(
    rules: NDArray[np.int64], constants: Constants, matching: NDArray[np.int64]
) -> None:
    """Fill `WalkArrays.matching`, by which one look-up holds a byte of a view against 64 rules."""
    width = _width(constants)
    total = len(rules) // (2 * width)
    for batch in range((total + 63) // 64):
        count = min(total - 64 * batch, 64)
        for byte in range(8 * width):
            at = (8 * width * batch + byte) << 8
            matching[at] = -1 if count == 64 else (1 << count) - 1
            for bit in range(min(_bits(constants) - 8 * byte, 8)):  # No view has the others.
                needing = refusing = 0
                word, shift = 128 * width * batch + (byte >> 3), 8 * (byte & 7) + bit
                for rule in range(count):
                    needing |= (rules[np.uint64(word)] >> shift & 1) << rule
                    refusing |= (rules[np.uint64(word + width)] >> shift & 1) << rule
                    word += 2 * width
                for value in range(at, at + (1 << bit)):
                    matching[value + (1 << bit)] = matching[value] & ~refusing
                    matching[value] &= ~needing


@inlined
def _decide(
    words: NDArray[np.int64],
    first: int,
    count: int,
    width: int,
    matching: NDArray[np.int64],
    blocks: int,
) -> tuple[int, int]:
    """Return the first rule that matches any unblocked move, and a bit for each that it does."""
    batch, best, chosen, free = -1, 0, 0, (1 << count) - 1
    while free and not chosen:  # The last rule has no conditions, so this ends.
        batch += 1
        best = 64
        for move in range(count):
            views, tables = first + (width + 1) * move, width * batch
            accepted = _accepting(words[np.uint64(views)], tables, matching)
            for word in range(1, width):
                accepted &= _accepting(words[np.uint64(views + word)], tables + word, matching)
            rule = lowest_bit(accepted)
            if blocks:
                free &= ~((rule < 64 and 64 * batch + rule < blocks) << move)
                rule = rule if free >> move & 1 else 64
            chosen = (chosen if rule >= best else 0) | (rule <= best and rule < 64) << move
            best = min(best, rule)
    return 64 * batch + best, chosen


@inlined
def _accepting(view: int, tables: int, matching: NDArray[np.int64]) -> int:
    """Return a bit for each rule of a batch that accepts one word of a view."""
    accepted = -1
    for byte in range(8):
        accepted &= matching[np.uint64(tables << 11 | byte << 8 | view >> 8 * byte & 255)]
    return accepted


@inlined
def _spread(
    store: NodeStore, queue: NDArray[np.int32], at: int, chance: float, tail: int
) -> tuple[int, float]:
    """Share a chance among X's replies. Return the queue's new end, and the chance that is won."""
    share = max(chance / store.words[at + REPLIES], LEAST_CHANCE)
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
    store: NodeStore,
    node: int,
    link: int,
    played: int,
) -> int:
    """Find out whether a move is right and, if it is played, what X can reply."""
    words = store.words
    own, theirs = words[node + NOUGHTS], words[node + CROSSES]
    plies = words[node + PLIES] & (1 << LAST_SHIFT) - 1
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
        thwart = 1 - words[node + LEVEL]
        if constants.horizon:
            answer = secures_soon(board, memory, theirs, own, plies + 1, thwart, constants.horizon)
        else:
            answer = secures(board, constants.sites, memory, theirs, own, plies + 1, thwart)
        if answer == UNKNOWN:
            return UNKNOWN
        follows = WRONG if answer else RIGHT
    if follows == RIGHT and played:
        follows = add_replies(board, constants, store, own, theirs, plies + 1, played - 1)
    words[link] = words[link] & (1 << FOLLOWS_SHIFT) - 1 | follows << FOLLOWS_SHIFT
    return follows


@compiled_in_place
def add_replies(
    board: Board,
    constants: Constants,
    store: NodeStore,
    noughts: int,
    crosses: int,
    plies: int,
    o_moves: int,
) -> int:
    """Add the list of what can follow a position, and return its offset.

    If `o_moves`, which is so only at the start, the list holds that position itself.
    """
    words = store.words
    ending = result_of(board, noughts, crosses, plies)
    cells = o_moves or move_cells(board, crosses, noughts) * (ending == OPEN)
    later = plies + 1 - o_moves
    start: int = words[0]
    words[0] += NODES + bit_count(cells)
    words[start + REPLIES], words[start + WON] = max(bit_count(cells), 1), ending == 1
    words[start + LISTED] = 0
    while cells:
        reply = first_move(cells, crosses)
        theirs, own = play_move(board, crosses, noughts, reply)
        theirs, cells = 0 if o_moves else theirs, cells & (cells - 1)
        result = result_of(board, theirs, own, later)
        words[start + WON] += result == -1
        if result != OPEN or _is_settled(board, constants, own, theirs):
            continue
        last = 0
        if len(constants.answers) and not o_moves and not reply & 1:
            last = (reply >> 1) + 1
        own, theirs, last = _least_image(constants, own, theirs, last)
        node = _node_of(board, constants, store, own, theirs, later | last << LAST_SHIFT)
        words[start + NODES + words[start + LISTED]] = node
        words[start + LISTED] += 1
    return start


@inlined
def _least_image(constants: Constants, own: int, theirs: int, last: int) -> tuple[int, int, int]:
    """Return the one of a position's images that stands for them all."""
    least = own, theirs, last
    for image in range(len(constants.images)):
        turned_own = turned_theirs = 0
        taken = own | theirs
        while taken:
            cell = lowest_bit(taken)
            turned_own |= (own >> cell & 1) << constants.images[image, cell]
            turned_theirs |= (theirs >> cell & 1) << constants.images[image, cell]
            taken &= taken - 1
        turned = turned_own, turned_theirs, constants.images[image, last - 1] + 1 if last else 0
        if turned < least:
            least = turned
    return least


@spliced
def _node_of(
    board: Board, constants: Constants, store: NodeStore, own: int, theirs: int, plies: int
) -> int:
    """Return the offset of a position's node, which is added if it is new."""
    words, mask = store.words, len(store.table) - 1
    slot = digest = position_hash(own, theirs, plies)
    while store.table[slot & mask]:
        node = int(np.int64(store.table[slot & mask]))
        is_alike = words[node + NOUGHTS] == own and words[node + CROSSES] == theirs
        if is_alike and words[node + PLIES] == plies:
            return node
        slot += 1
    node = int(words[0]) - NOUGHTS
    store.table[slot & mask] = node
    count = bit_count(move_cells(board, own, theirs))
    words[node + NOUGHTS], words[node + CROSSES], words[node + PLIES] = own, theirs, plies
    words[node + LEVEL], words[node + CHANCE] = constants.goal, 0
    words[node + COUNT] = count | digest << 8
    words[0] = node + MOVES + count * (_width(constants) + 1)
    return node


@inlined
def _is_settled(board: Board, constants: Constants, noughts: int, crosses: int) -> bool:
    """Return whether no move can be wrong any more, for want of open lines."""
    goal, any_open = constants.goal, not constants.may_settle
    for index in range(len(board.lines)):
        line = board.lines[index]
        any_open |= (line & noughts == 0) | ((goal > 0) & (line & crosses == 0))
    return board.scoring == FIRST_LINE and not board.pop_cells and not any_open


@spliced
def _fill_moves(board: Board, constants: Constants, words: NDArray[np.int64], node: int) -> None:
    """Fill a new node with the view and the link of each move."""
    own, theirs, facts = words[node + NOUGHTS], words[node + CROSSES], constants.facts
    cells, end, half = move_cells(board, own, theirs), node + MOVES, len(facts) // 2
    width = _width(constants)
    words[node + COUNT] |= FILLED
    while cells:
        move, cells = first_move(cells, own), cells & (cells - 1)
        noughts, crosses = own, theirs
        for time in range(1 + constants.reads_after):
            then = facts[time * half :][:half]
            if constants.reads_lines:
                fill_facts(board, constants.sites, noughts, crosses, move, then)
            else:
                fill_near_facts(constants.sites, noughts, crosses, move, then)
            noughts, crosses = play_move(board, own, theirs, move)
        # An insertion sort by rank, so that the first of some tied moves has the lowest.
        link, at = constants.ranks[move] << RANK_SHIFT | move, end
        while at > node + MOVES and words[at - 1] > link:
            at -= width + 1
            for word in range(at, at + width + 1):
                words[word + width + 1] = words[word]
        for word in range(at, at + width):
            words[word] = 0
        for test in range(len(constants.tests)):
            passes = facts[constants.tests[test, 0]] >= constants.tests[test, 1]
            words[at + (test >> 6)] |= passes << (test & 63)
        for relation in range(0 if move & 1 else len(constants.answers)):
            answering = constants.answers[relation, words[node + PLIES] >> LAST_SHIFT]
            bit = len(constants.tests) + relation
            words[at + (bit >> 6)] |= (answering >> (move >> 1) & 1) << (bit & 63)
        words[at + width] = link
        end += width + 1


@inlined
def _width(constants: Constants) -> int:
    """Return the number of words in a view."""
    return (_bits(constants) + 63) >> 6


@inlined
def _bits(constants: Constants) -> int:
    """Return the number of bits in a view."""
    return len(constants.tests) + len(constants.answers)
