// The two ways in which a page knows a player. Both give states that are never changed:
// {turn, result, options, blockers, position or text}. `options` maps each legal move of X's, or
// each of O's ties, to the rules that chose it. `blockers` are the rules that ruled out a move.
// States of a graph also have an `index`, by which one that comes up again is known, and the
// `values` of the facts and formulas that the rules read.

const COMPARISONS = {
  "==": (a, b) => a === b, "!=": (a, b) => a !== b,
  "<=": (a, b) => a <= b, ">=": (a, b) => a >= b,
  "<": (a, b) => a < b, ">": (a, b) => a > b,
};
// Python rounds a quotient down, where BigInt rounds it towards 0. Here, too, x // 0 is 0.
function quotient(a, b) {
  if (b === 0n) return 0n;
  return a % b !== 0n && (a < 0n) !== (b < 0n) ? a / b - 1n : a / b;
}
const OPERATORS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b,
  "//": quotient, "%": (a, b) => a - b * quotient(a, b),
  "^": (a, b) => a ^ b, "&": (a, b) => a & b,
  min: (a, b) => (a < b ? a : b), max: (a, b) => (a > b ? a : b), abs: (a) => (a < 0n ? -a : a),
};

// A condition and its formulas, as players/conditions defines them. `read` gives a fact's value.
function isMet({ terms, comparison, value }, read) {
  const valueOf = ({ number, fact, time, operator, operands }) =>
    (operator ? OPERATORS[operator](...operands.map(valueOf)) : BigInt(number ?? read(fact, time)));
  const total = terms.reduce((sum, [weight, formula]) => sum + BigInt(weight) * valueOf(formula), 0n);
  return COMPARISONS[comparison](total, BigInt(value));
}

const distinct = (numbers) => [...new Set(numbers)].sort((a, b) => a - b);

// Runs a player file's b-threads, as players/player.py does.
class RuleOpponent {
  constructor(data, board) {
    this.board = board;
    this.bonuses = data.bonuses;
    this.overMoves = data.contexts.filter((context) => !context.instances);
    this.copies = data.contexts.flatMap(({ instances, when, threads }) =>
      (instances ?? []).flatMap((cells) => threads.map((thread) => ({ cells, when, thread }))));
  }

  start(first) {
    return this.state(this.board.start(first), () => 0, null);
  }

  after(state, name) {
    const move = this.board.parse(name);
    const stepOf = (copy, index) => {
      const at = state.steps[index];
      if (at === null) return 0; // A copy does not see the move that starts it.
      const bid = this.bid(copy, at);
      if (!bid || ![...bid.request, ...bid.wait].includes(name)) return at;
      return copy.thread.repeat ? (at + 1) % copy.thread.steps.length : at + 1;
    };
    return this.state(this.board.after(state.position, move), stepOf, move);
  }

  state(position, stepOf, last) {
    const { board } = this;
    const holds = (kind, cell) => (kind === "playable"
      ? board.playable(position, cell) : (position.marks[cell] || "empty") === kind);
    const steps = this.copies.map((copy, index) =>
      (copy.when.every(([kind, slot]) => holds(kind, copy.cells[slot])) ? stepOf(copy, index) : null));
    const result = board.result(position), legal = result ? [] : board.openMoves(position);
    const choice = position.turn === "O"
      ? this.choice(legal.map(spelled), this.bids(position, steps, legal, last))
      : { options: new Map(legal.map((move) => [spelled(move), []])), blockers: [] };
    return { turn: position.turn, result, position, steps, ...choice };
  }

  // What a copy bids at one of its steps; nothing once it has run to its end.
  bid({ cells, thread }, at) {
    const exists = ([kind, slot]) => !kind.startsWith("pop") || this.board.pop_cells.includes(cells[slot]);
    return thread.steps[at] && this.bidOf(thread, thread.steps[at], (terms) =>
      terms.filter(exists).map(([kind, slot]) => kind + cells[slot]));
  }

  bidOf({ rule }, step, movesIn) {
    const [request, wait, block] = [step.request, step.wait, step.block].map(movesIn);
    return { rule, request, wait, block, priority: step.priority + (this.bonuses[request[0]] ?? 0) };
  }

  bids(position, steps, legal, last) {
    const bids = this.copies.map((copy, index) => steps[index] !== null && this.bid(copy, steps[index]));
    for (const move of legal) {
      const positions = { now: position, after: this.board.after(position, move) };
      const read = (fact, time) => this.board.fact(fact, positions[time], move);
      const isAnswer = (answers) => last && !last.pop && !move.pop && answers[last.cell].includes(move.cell);
      const applies = ({ answers, conditions }) =>
        (!answers || isAnswer(answers)) && conditions.every((condition) => isMet(condition, read));
      const movesIn = (terms) => terms.map(([side]) => spelled({ ...move, side }));
      for (const { answers, threads } of this.overMoves.filter(applies)) {
        // An answer has waited for X's move. Any other copy ends with O's move, at its first step.
        bids.push(...threads.map((thread) => this.bidOf(thread, thread.steps[answers ? 1 : 0], movesIn)));
      }
    }
    return bids.filter(Boolean);
  }

  choice(legal, bids) {
    const blocked = new Set(bids.flatMap((bid) => bid.block));
    const asked = bids.flatMap(({ request, priority, rule }) =>
      request.filter((move) => legal.includes(move)).map((move) => ({ move, priority, rule })));
    const allowed = asked.filter(({ move }) => !blocked.has(move));
    const top = allowed.reduce((most, { priority }) => Math.max(most, priority), -Infinity);
    const winners = (name) => allowed.filter(({ move, priority }) => move === name && priority === top);
    const denied = new Set(asked.filter(({ priority }) => priority >= top).map(({ move }) => move));
    return {
      options: new Map(legal
        .map((name) => [name, distinct(winners(name).map(({ rule }) => rule))])
        .filter(([, rules]) => rules.length)),
      blockers: distinct(bids.filter(({ block }) => block.some((move) => denied.has(move))).map(({ rule }) => rule)),
    };
  }
}

// Follows a list of all the states that a player reaches.
class GraphOpponent {
  constructor(data, board) {
    Object.assign(this, data, { board });
  }

  start(first) {
    return this.state(this.graphs[first], 0, this.board?.start(first));
  }

  after({ rows, targets, position }, name) {
    return this.state(rows, targets.get(name), this.board?.after(position, this.board.parse(name)));
  }

  texts() {
    return Object.values(this.graphs).flat().map(([text]) => text);
  }

  state(rows, index, position) {
    const [text, values, turn, result, moves, blockers] = rows[index];
    const options = new Map(moves.map(([name, , ...rules]) => [this.moves[name], rules]));
    const targets = new Map(moves.map(([name, target]) => [this.moves[name], target]));
    return { turn, result, options, blockers, position, text, values, index, rows, targets };
  }
}

const opponentFrom = (data, board) => new (data.graphs ? GraphOpponent : RuleOpponent)(data, board);
