// A board's rules and facts, as games/board/game.py and games/board/facts.py define them.
// A position is {marks, turn, plies}, where marks[cell] is "X", "O" or "". None is ever changed.

const other = (side) => (side === "X" ? "O" : "X");
const count = (items, test) => items.filter(test).length;
const spelled = ({ side, cell, pop }) => `${pop ? "pop_" : ""}${side}${cell}`;

class Board {
  constructor(data) {
    Object.assign(this, data);
    this.stackOf = new Map(this.stacks.flatMap((stack) => stack.map((cell) => [cell, stack])));
    this.through = new Map(this.cells.map((cell) => [cell, []]));
    for (const line of this.lines) for (const cell of line) this.through.get(cell).push(line);
  }

  start(first) {
    return { marks: Array(this.cells.length + 1).fill(""), turn: first, plies: 0 };
  }

  parse(name) {
    const [, pop, side, cell] = name.match(/^(pop_)?([XO])(\d+)$/);
    return { side, cell: Number(cell), pop: Boolean(pop) };
  }

  playable({ marks }, cell) {
    return !marks[cell] && this.sites[cell].under.every((support) => marks[support]);
  }

  openMoves(position) {
    const side = position.turn;
    const canPop = (cell) => position.marks[cell] === side && this.pop_cells.includes(cell);
    return this.cells
      .filter((cell) => this.playable(position, cell) || canPop(cell))
      .map((cell) => ({ side, cell, pop: canPop(cell) }));
  }

  after(position, { side, cell, pop }) {
    const marks = [...position.marks];
    if (pop) {
      const stack = this.stackOf.get(cell);
      stack.forEach((lower, at) => { marks[lower] = position.marks[stack[at + 1]] ?? ""; });
    } else {
      marks[cell] = side;
    }
    return { marks, turn: other(side), plies: position.plies + 1 };
  }

  completeLines({ marks }, side) {
    return this.lines.filter((line) => line.every((cell) => marks[cell] === side));
  }

  // "X", "O" or "draw", or null while the game goes on.
  result(position) {
    const waiter = position.turn, mover = other(waiter);
    const [own, theirs] = [mover, waiter].map((side) => this.completeLines(position, side).length);
    const isOver = position.plies >= this.longest || !this.openMoves(position).length;
    if (this.scoring === "most-lines") {
      return !isOver ? null : own > theirs ? mover : own < theirs ? waiter : "draw";
    }
    if (own && (!theirs || this.popper_wins_double)) {
      return this.scoring === "misere" ? waiter : mover;
    }
    return theirs ? waiter : isOver ? "draw" : null;
  }

  fact(name, position, move) {
    const { marks } = position, site = this.sites[move.cell];
    if (name === "pop") return Number(move.pop);
    if (name === "marks") return count(marks, Boolean);
    if (name in site) return site[name];
    const side = name[0], kind = name.slice(2);
    const gaps = (line) => line.filter((cell) => marks[cell] !== side);
    if (kind in site) return count(site[kind], (cell) => marks[cell] === side);
    if (kind === "lines") return this.completeLines(position, side).length;
    if (kind === "threats") {
      const last = this.lines.map(gaps).filter((cells) => cells.length === 1).flat();
      return new Set(last.filter((cell) => this.playable(position, cell))).size;
    }
    const [, lacking, ending] = kind.match(/^lines_lacking_(\d+)(.*)$/);
    const stack = this.stackOf.get(move.cell) ?? [move.cell];
    const cell = stack[stack.indexOf(move.cell) + ["", "_above", "_two_above"].indexOf(ending)];
    return count(
      (this.through.get(cell) ?? []).map(gaps),
      (cells) => cells.length === Number(lacking) && cells.every((gap) => !marks[gap]),
    );
  }
}
