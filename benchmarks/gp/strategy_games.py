"""Games whose strategies are known, and whose facts give nothing away, for `strategies.py`.

Each docstring has the strategy. `NAME` is a small game to evolve on, and `larger_NAME` one that the
champion must then master unchanged.
"""

# These are written as a user would write them.
# ruff: noqa: ANN001, ANN002, ANN201, ANN204

from functools import cache
from itertools import combinations

OTHER = {"X": "O", "O": "X"}


class Impartial:
    """Both sides have the same moves, and the one that cannot move loses."""

    def __init__(self, *position):
        self.position, self.name = position, f"{type(self).__name__.lower()} {position}"

    @cache  # noqa: B019  # The games live as long as the process.
    def options(self, *position):
        """Return each move's name, with the position after it."""
        return {f"leave {after}": after for after in self.successors(*position)}

    def start(self, first):
        return first, self.position

    def turn(self, state):
        return state[0]

    def moves(self, state):
        return list(self.options(*state[1]))

    def play(self, state, move):
        return OTHER[state[0]], self.options(*state[1])[move]

    def winner(self, state):
        return OTHER[state[0]]

    def facts(self, state):
        return dict(zip("abcdefgh", state[1], strict=False))


class AsRow:
    """Gives the position as one fact."""

    def facts(self, state):
        return {"row": state[1]}


def changed(position, index, *values):
    return (*position[:index], *values, *position[index + len(values) :])


class Nim(Impartial):
    """Leave heaps whose exclusive or is 0."""

    def options(self, *heaps):
        return {
            f"heap {i + 1} to {n}": changed(heaps, i, n)
            for i, heap in enumerate(heaps)
            for n in range(heap)
        }


class ManyHeaps(AsRow, Nim):
    """The same, for any number of heaps."""


class Subtraction(Impartial):
    """Take one of some amounts. With 1, 3 or 4, leave a remainder of 0 or 2 by 7."""

    def __init__(self, stones, amounts=(1, 3, 4)):
        super().__init__(stones)
        self.amounts = amounts

    def options(self, stones):
        return {f"take {n}": (stones - n,) for n in self.amounts if n <= stones}


class Half(Impartial):
    """Take at most half. Leave one less than a power of two."""

    def options(self, stones):
        return {f"take {n}": (stones - n,) for n in range(1, stones // 2 + 1)}


class Kayles(AsRow, Impartial):
    """Knock down one pin or two neighbours. Open in the middle, and keep the row symmetric."""

    def options(self, *pins):
        return {
            f"{n} from {at + 1}": changed(pins, at, *[0] * n)
            for n in (1, 2)
            for at in range(len(pins) - n + 1)
            if all(pins[at : at + n])
        }


class Cram(Impartial):
    """Place dominoes. On a board with even sides, restore its symmetry under a half turn."""

    def __init__(self, columns, rows):
        super().__init__(*[0] * (columns * rows))
        self.columns, self.name = columns, f"cram {columns} by {rows}"

    def options(self, *cells):
        pairs = [(i, i + 1) for i in range(len(cells)) if (i + 1) % self.columns]
        pairs += [(i, i + self.columns) for i in range(len(cells) - self.columns)]
        return {
            f"{i + 1}+{j + 1}": changed(changed(cells, i, 1), j, 1)
            for i, j in pairs
            if not cells[i] and not cells[j]
        }

    def facts(self, state):
        starts = range(0, len(state[1]), self.columns)
        return {"board": tuple(state[1][at : at + self.columns] for at in starts)}


class Wythoff(Impartial):
    """Take from one heap, or equally from both. Leave floor(n * phi), and n more."""

    def successors(self, a, b):
        both = [(a - n, b - n) for n in range(1, min(a, b) + 1)]
        return [*((x, b) for x in range(a)), *((a, y) for y in range(b)), *both]


class Misere(Nim):
    """Who takes the last stone loses. Play Nim, but leave an odd number of lone stones."""

    def winner(self, state):
        return state[0]


class MisereRow(AsRow, Misere):
    """The same, for any number of heaps."""


class Chomp(Impartial):
    """Bite off a corner, but not the first cell. The position is the rows' lengths.

    With two rows, leave one more in the first. On a square, leave an L, and keep its arms equal.
    """

    def options(self, *rows):
        return {
            f"bite {row + 1},{column + 1}": (*rows[:row], *(min(n, column) for n in rows[row:]))
            for row, length in enumerate(rows)
            for column in range(length)
            if row or column
        }


class ChompRow(AsRow, Chomp):
    """The same, with the lengths as a row."""


class ChompGrid(Chomp):
    """The same, with the bar as a grid."""

    def facts(self, state):
        columns = range(self.position[0])
        return {"bar": tuple(tuple(int(at < length) for at in columns) for length in state[1])}


class UpTo(Impartial):
    """Take 1 to b. Leave a multiple of b + 1, which takes several games to see."""

    def options(self, stones, most):
        return {f"take {n}": (stones - n, most) for n in range(1, min(most, stones) + 1)}


class Race(Impartial):
    """Add 1 to 10, and reach the goal. Leave a total whose remainder by 11 is the goal's."""

    def __init__(self, total, goal):
        super().__init__(total)
        self.goal = goal

    def options(self, total):
        return {f"add {n}": (total + n,) for n in range(1, 11) if total + n <= self.goal}


class Staircase(Impartial):
    """Move coins one step down. Play Nim on every other step, from the lowest."""

    def successors(self, *steps):
        for at, coins in enumerate(steps):
            for n in range(1, coins + 1):
                if at:
                    yield changed(steps, at - 1, steps[at - 1] + n, coins - n)
                else:
                    yield changed(steps, 0, coins - n)


class StaircaseRow(AsRow, Staircase):
    """The same, as a row."""


class Nimble(AsRow, Nim):
    """Slide a coin to the left. The row has the coins' squares in order, and it is Nim."""

    def options(self, *coins):
        return {
            f"{coin} to {n}": tuple(sorted(changed(coins, i, n)))
            for i, coin in enumerate(coins)
            for n in range(coin)
        }


class SilverDollar(Impartial):
    """Slide a coin left, without jumping. With four coins, leave equal gaps in both pairs."""

    def successors(self, *coins):
        for at, coin in enumerate(coins):
            for square in range(coins[at - 1] + 1 if at else 0, coin):
                yield changed(coins, at, square)


class Northcott(Impartial):
    """In each row two counters close in on each other. Play Nim on the gaps."""

    def successors(self, *squares):
        for at in range(0, len(squares), 2):
            left, right = squares[at : at + 2]
            for square in range(left + 1, right):
                yield changed(squares, at, square, right)
                yield changed(squares, at, left, square)


class Bounded(Impartial):
    """Take 1 or 2 from one heap. Play Nim on the remainders by 3."""

    def successors(self, *heaps):
        return [changed(heaps, i, h - n) for i, h in enumerate(heaps) for n in (1, 2) if n <= h]


class Moore(Impartial):
    """Take from one heap or two. With three heaps, leave them equal."""

    def successors(self, *heaps):
        for i, j in combinations(range(len(heaps)), 2):
            for x in range(heaps[i] + 1):
                for y in range(heaps[j] + 1):
                    if (x, y) != (heaps[i], heaps[j]):
                        yield changed(changed(heaps, i, x), j, y)


class Euclid(Impartial):
    """Take a multiple of the smaller from the larger, but not all. Leave a ratio under phi."""

    def successors(self, low, high):
        return [tuple(sorted((low, left))) for left in range(high - low, 0, -low)]


class Turtles(AsRow, Impartial):
    """Turn a head over, and perhaps a coin to its left. Play Nim on the heads' places."""

    def successors(self, *coins):
        for at, coin in enumerate(coins):
            if coin:
                turned = changed(coins, at, 0)
                yield turned
                yield from (changed(turned, other, 1 - turned[other]) for other in range(at))


class Greedy(AsRow, Impartial):
    """Take only from a largest heap. Leave an even number of largest heaps."""

    def successors(self, *heaps):
        at = heaps.index(max(heaps))
        return [changed(heaps, at, n) for n in range(heaps[at])]


class EmptyAndDivide(Impartial):
    """Empty one box, and share the other's chips between both. Leave two odd numbers."""

    def successors(self, a, b):
        return [(n, whole - n) for whole in (a, b) for n in range(1, whole)]


class King(Impartial):
    """A king walks left, down or both. Leave two even numbers."""

    def successors(self, a, b):
        return [(x, y) for x, y in ((a - 1, b), (a, b - 1), (a - 1, b - 1)) if min(x, y) >= 0]


class Drawn(Subtraction):
    """Take 2 or 3. Who takes the last stone wins, and one that is left over makes a draw."""

    def __init__(self, stones):
        super().__init__(stones, (2, 3))

    def winner(self, state):
        return None if state[1][0] else OTHER[state[0]]


class Cluttered(Nim):
    """Nim, with facts that do not help: the mover, some text, a constant and some noise."""

    def facts(self, state):
        a, b, c = state[1]
        return {
            "mover": state[0],
            "noise": (a * 31 + b * b * 17 + c * 7) % 13,
            **super().facts(state),
            "total": a + b + c,
            "mood": "calm" if a > b else "wild",
            "version": 3,
            "empty": state[1].count(0),
        }


class Large(Subtraction):
    """Take 1 to 4, counted from a large number."""

    def facts(self, state):
        return {"level": 10**12 + state[1][0]}


nim, larger_nim = Nim(5, 6, 7), Nim(17, 20, 25)
five_heaps, larger_five_heaps = Nim(3, 4, 5, 6, 7), Nim(5, 6, 8, 9, 10)
many_heaps, larger_many_heaps = ManyHeaps(5, 6, 7), ManyHeaps(2, 3, 4, 5, 6, 9)
subtraction, larger_subtraction = Subtraction(31), Subtraction(500)
half, larger_half = Half(40), Half(600)
kayles, larger_kayles = Kayles(*[1] * 9), Kayles(*[1] * 14)
cram, larger_cram = Cram(4, 4), Cram(2, 8)

wythoff, larger_wythoff = Wythoff(20, 19), Wythoff(40, 30)
chomp, larger_chomp = Chomp(5, 5, 5, 5, 5), Chomp(6, 6, 6, 6, 6, 6)
chomp_row, larger_chomp_row = ChompRow(5, 5, 5, 5, 5), ChompRow(6, 6, 6, 6, 6, 6)
chomp_grid, larger_chomp_grid = ChompGrid(5, 5, 5, 5, 5), ChompGrid(6, 6, 6, 6, 6, 6)

pile, larger_pile = Subtraction(12, (1, 2)), Subtraction(300, (1, 2))
misere, larger_misere = Misere(5, 6, 7), Misere(9, 12, 14)
two_rows, larger_two_rows = Chomp(8, 8), Chomp(30, 30)
up_to_2, up_to_3, up_to_5, larger_up_to = UpTo(20, 2), UpTo(21, 3), UpTo(25, 5), UpTo(200, 8)
race, larger_race = Race(0, 100), Race(0, 1200)
staircase, larger_staircase = Staircase(2, 2, 3, 1, 2), Staircase(3, 2, 4, 3, 2)
northcott, larger_northcott = Northcott(0, 4, 0, 5, 0, 5), Northcott(0, 5, 0, 6, 0, 7)
bounded, larger_bounded = Bounded(7, 8, 9), Bounded(16, 20, 21)
seven_heaps, larger_seven_heaps = Nim(1, 2, 2, 3, 3, 4, 4), Nim(2, 2, 3, 3, 4, 5, 5)
euclid, larger_euclid = Euclid(34, 123), Euclid(233, 1076)
drawn, larger_drawn = Drawn(32), Drawn(302)
cluttered, larger_cluttered = Cluttered(5, 6, 7), Cluttered(9, 12, 14)

misere_row, larger_misere_row = MisereRow(3, 4, 5), MisereRow(2, 3, 4, 5, 7)
two_five_six, larger_two_five_six = Subtraction(60, (2, 5, 6)), Subtraction(500, (2, 5, 6))
staircase_row, larger_staircase_row = StaircaseRow(2, 2, 3, 1, 2), StaircaseRow(3, 2, 4, 3, 2)
nimble, larger_nimble = Nimble(2, 5, 6, 8), Nimble(3, 5, 8, 9, 12)
silver_dollar, larger_silver_dollar = SilverDollar(2, 5, 7, 11), SilverDollar(3, 8, 12, 19)
moore, larger_moore = Moore(4, 5, 6), Moore(7, 9, 10)
turtles, larger_turtles = Turtles(0, 1, 1, 0, 1, 1, 1), Turtles(0, 1, 1, 0, 1, 1, 1, 0, 1)
greedy, larger_greedy = Greedy(3, 5, 6, 6, 6), Greedy(1, 2, 3, 7, 7, 7)
divide, larger_divide = EmptyAndDivide(12, 15), EmptyAndDivide(40, 31)
king, larger_king = King(9, 8), King(31, 40)
large, larger_large = Large(33, (1, 2, 3, 4)), Large(333, (1, 2, 3, 4))
second, larger_second = Nim(3, 5, 6), Nim(9, 12, 5)

TARGETS = ["nim", "five_heaps", "many_heaps", "subtraction", "half", "kayles", "cram"]
HARD = ["wythoff", "chomp", "chomp_row", "chomp_grid"]
TUNED_ON = [
    *("pile", "misere", "two_rows", "up_to", "race", "staircase", "northcott", "bounded"),
    *("misere_row", "seven_heaps", "euclid", "drawn", "cluttered"),
]
HELD_OUT = [
    *("two_five_six", "staircase_row", "nimble", "silver_dollar", "moore"),
    *("turtles", "greedy", "divide", "king", "large", "second"),
]
FAMILIES = {"up_to": ["up_to_2", "up_to_3", "up_to_5"]}
X_OPENS = ["cram", "pile", "second"]
