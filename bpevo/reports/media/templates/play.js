// The section in which the reader plays X.

const section = document.getElementById("play");
const { board: boardData, opponents } = JSON.parse(document.getElementById("play-data").textContent);
const board = boardData && new Board(boardData);
const part = (name) => document.getElementById(name);
const cellButtons = [...section.querySelectorAll("[data-cell]")];
const popButtons = [...section.querySelectorAll("[data-pop]")];
const starters = [...section.querySelectorAll("[data-first]")];
// These never shrink, since the page would slide away from under the pointer.
const steadyParts = section.querySelectorAll(".table, #position, #moves");
// With up to so many moves of X's, each keeps its button in every position.
const MOST_FIXED_MOVES = 30;
const ENDINGS = { X: "You win.", O: "O wins.", draw: "A draw." };

// A turn is {move, state}, with the state after the move. The first turn has no move.
// In a game with loops, a turn `repeats` an earlier state, and is `endless` if O alone led back to it.
let opponent, engine, opener, turns, shown;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function button(text, action) {
  return Object.assign(element("button", text), { type: "button", onclick: action });
}

const waitsForO = ({ state, endless }) => state.turn === "O" && state.options.size > 0 && !endless;
const isYours = (at) => turns[at].move?.match(/^(pop_)?X/);
const lastOfYours = () => turns.findLastIndex((_, at) => at <= shown && isYours(at));

function add(move) {
  const state = engine.after(turns.at(-1).state, move);
  const earlier = "index" in state ? turns.findLastIndex((turn) => turn.state.index === state.index) : -1;
  const repeats = earlier >= 0;
  turns.push({ move, state, repeats, endless: repeats && turns.slice(earlier).every(waitsForO) });
}

function begin(chosen, first) {
  [opponent, engine, opener] = [chosen, opponentFrom(chosen, board), first];
  turns = [{ state: engine.start(first) }];
  if (part("opponent")) part("opponent").selectedIndex = opponents.indexOf(opponent);
  for (const starter of starters) {
    starter.setAttribute("aria-disabled", !opponent.openers.includes(starter.dataset.first));
  }
  if (!board) makeRoomForPositions();
}

// The moves stand below the position, so that is given the height of its tallest text at once.
function makeRoomForPositions() {
  const texts = engine.texts(), box = part("position"), before = box.textContent;
  const most = (measure) => texts.reduce((one, other) => (measure(other) > measure(one) ? other : one));
  for (const text of [most((one) => one.split("\n").length), most((one) => one.length)]) {
    box.textContent = text;
    keepHeight(box);
  }
  box.textContent = before;
}

function keepHeight(one) {
  one.style.minHeight = `${one.getBoundingClientRect().height}px`;
}

// Shows the first turn from `at` on at which O has nothing more to play.
function settle(at) {
  while (waitsForO(turns.at(-1))) {
    const ties = [...turns.at(-1).state.options.keys()];
    add(ties[Math.floor(Math.random() * ties.length)]);
  }
  shown = turns.findIndex((turn, index) => index >= Math.min(at, turns.length - 1) && !waitsForO(turn));
  draw();
}

function play(move, from = shown) {
  if (!turns[from].state.options.has(move)) return;
  turns.length = from + 1;
  add(move);
  settle(from + 1);
}

function load({ player, first, line, mistake, right }, moves) {
  begin(opponents.find(({ name }) => name === player), first);
  line.forEach(add);
  turns[mistake].right = right;
  settle(moves);
  section.scrollIntoView();
  section.querySelector("h2").focus({ preventScroll: true });
}

function inWords(name) {
  if (!board) return name.slice(2);
  const { cell, pop } = board.parse(name);
  const column = board.stackOf.has(cell) ? ` in column ${board.sites[cell].column}` : "";
  return `${pop ? "a pop of " : ""}${cell}${column}`;
}

// Under gravity, any cell of a column stands for the drop into it.
function dropAt(cell) {
  const { options } = turns[shown].state;
  return (board.stackOf.get(cell) ?? [cell]).map((one) => `X${one}`).find((move) => options.has(move));
}

function draw() {
  const { state, repeats, endless } = turns[shown], since = Math.max(lastOfYours(), 0);
  const replies = turns.slice(since + 1, shown + 1)
    .map(({ move, state: after }, index) => ({ move, before: turns[since + index].state, after }));
  const right = turns.slice(since, shown + 1).find((turn) => turn.right)?.right ?? [];
  (board ? drawBoard : drawMoves)(state, right);
  const said = replies.map(({ move, before }) => {
    const names = before.options.get(move).map((rule) => opponent.rules[rule].name).join(", ");
    return `O played ${inWords(move)}${names && ` by: ${names}`}.`;
  });
  if (right.length) said.push(`That is the mistake. Right: ${right.map(inWords).join("; ")}.`);
  if (repeats) said.push("This position has come up before. Play without end is a draw.");
  const isStall = state.turn === "O" && !state.result && !endless;
  const ofO = isStall ? "O has no move: it stalls." : "O can go round by itself for ever.";
  said.push(ENDINGS[state.result] ?? (state.turn === "X" ? "Your move, as X." : ofO));
  part("status").textContent = said.join(" ");
  const last = replies.at(-1);
  if (isStall) drawRules([], state.blockers);
  else if (last) drawRules(last.before.options.get(last.move), last.before.blockers, last);
  else drawRules([], []);
  const ties = last ? [...last.before.options.keys()] : [];
  const menu = part("ties").querySelector("select");
  menu.disabled = ties.length < 2;
  menu.replaceChildren(...ties.map((move) => new Option(inWords(move), move, false, move === last.move)));
  part("undo").setAttribute("aria-disabled", lastOfYours() < 0);
  part("redo").setAttribute("aria-disabled", shown === turns.length - 1);
  steadyParts.forEach(keepHeight);
}

// A table of the facts and formulas that a rule reads, before and after its move.
function valuesOf({ quantities }, { move, before, after }) {
  if (!quantities.length) return [];
  const table = element("table", "", "values");
  table.insertRow().append(...[`with ${inWords(move)}`, "before", "after"].map((heading) => element("th", heading)));
  for (const at of quantities) {
    const texts = [opponent.quantities[at], before.values[at], after.values[at]];
    table.insertRow().append(...texts.map((text) => element("td", text)));
  }
  return [table];
}

function drawRules(deciders, blockers, reply) {
  const describe = (rule, lead, className) => {
    const { name, sentence } = opponent.rules[rule], line = element("p", "", className);
    line.append(element("strong", `${lead}${name}${sentence.length ? ":" : ""}`), " ");
    line.append(...sentence.map((piece, at) => (at % 2 ? element("code", piece) : piece)));
    return line;
  };
  part("deciding").replaceChildren(
    ...deciders.flatMap((rule) => [describe(rule, ""), ...valuesOf(opponent.rules[rule], reply)]),
    ...blockers.map((rule) => describe(rule, "A move was blocked by ", "blocks")),
  );
  for (const card of document.querySelectorAll("[data-rule]")) {
    card.classList.toggle("lit", [...deciders, ...blockers].includes(Number(card.dataset.rule)));
  }
}

function drawBoard({ position, result }, right) {
  const played = turns[shown].move && board.parse(turns[shown].move).cell;
  const lines = result ? ["X", "O"].flatMap((side) => board.completeLines(position, side)).flat() : [];
  for (const cellButton of cellButtons) {
    const cell = Number(cellButton.dataset.cell), mark = position.marks[cell];
    const isRight = right.includes(`O${cell}`) && board.playable(position, cell);
    cellButton.textContent = mark || cell;
    cellButton.className = mark || "free";
    cellButton.classList.toggle("marked", cell === played);
    cellButton.classList.toggle("on-line", lines.includes(cell));
    cellButton.classList.toggle("right", isRight || right.includes(`pop_O${cell}`));
    cellButton.classList.toggle("waiting", !mark && !board.playable(position, cell));
    const column = board.stackOf.has(cell) ? `, column ${board.sites[cell].column}` : "";
    cellButton.setAttribute("aria-label", `Cell ${cell}${column}, ${mark || "empty"}`);
    cellButton.setAttribute("aria-disabled", !dropAt(cell));
  }
  for (const popButton of popButtons) {
    popButton.setAttribute("aria-disabled", !turns[shown].state.options.has(popButton.dataset.pop));
  }
}

function drawMoves({ text, turn, options }) {
  const list = part("moves"), hadFocus = list.contains(document.activeElement);
  part("position").textContent = text;
  const legal = turn === "X" ? [...options.keys()] : [];
  const all = opponent.moves.filter((move) => move.startsWith("X"));
  list.replaceChildren(...(all.length <= MOST_FIXED_MOVES ? all : legal).map((move) =>
    Object.assign(button(inWords(move), () => play(move)), { disabled: !legal.includes(move) })));
  if (hadFocus) (list.querySelector(":enabled") ?? part("undo")).focus({ preventScroll: true });
}

// The board is one stop for the Tab key, and the arrow keys move on it, over any gaps.
function moveFocus(event) {
  const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (right === undefined || hasModifier(event)) return;
  event.preventDefault();
  const from = event.target.dataset;
  const distance = ({ dataset }) => {
    const [across, along] = [dataset.column - from.column, dataset.row - from.row];
    const ahead = across * right + along * down, aside = Math.abs(across * down + along * right);
    return ahead > 0 ? ahead + 1000 * aside : Infinity;
  };
  const ahead = [...cellButtons, ...popButtons].filter((one) => distance(one) < Infinity);
  ahead.sort((one, another) => distance(one) - distance(another))[0]?.focus();
}

for (const padButton of [...cellButtons, ...popButtons]) {
  padButton.onclick = () => play(padButton.dataset.pop ?? dropAt(Number(padButton.dataset.cell)));
  padButton.onkeydown = moveFocus;
  padButton.onfocus = () => {
    for (const one of [...cellButtons, ...popButtons]) one.tabIndex = one === padButton ? 0 : -1;
  };
}
if (board) cellButtons[0].tabIndex = 0;

function startAgain(chosen, first = opener) {
  begin(chosen, chosen.openers.includes(first) ? first : chosen.openers[0]);
  settle(0);
}

function undo() {
  if (lastOfYours() >= 0) settle(lastOfYours() - 1);
}

function redo() {
  settle(shown + 1);
}

for (const starter of starters) {
  const { first } = starter.dataset;
  starter.onclick = () => opponent.openers.includes(first) && startAgain(opponent, first);
}
part("opponent")?.addEventListener("change", ({ target }) => startAgain(opponents[target.selectedIndex]));
part("ties").onchange = ({ target }) => play(target.value, shown - 1);
part("undo").onclick = undo;
part("redo").onclick = redo;
section.onkeydown = (event) => {
  const step = stepOfKey(event);
  if (!step || !isInView(section)) return;
  event.preventDefault();
  (step < 0 ? undo : redo)();
};
// Loading a counterexample scrolls the game under the pointer, where a double click would play on.
let firstClickWasHere = true;
addEventListener("click", (event) => {
  if (event.detail <= 1) firstClickWasHere = section.contains(event.target);
  else if (!firstClickWasHere && section.contains(event.target)) event.stopPropagation();
}, true);
addEventListener("resize", () => {
  for (const one of steadyParts) one.style.removeProperty("min-height");
  if (!board) makeRoomForPositions();
});
for (const loader of document.querySelectorAll("[data-line]")) {
  const counterexample = JSON.parse(loader.dataset.line);
  loader.hidden = !opponents.some(({ name }) => name === counterexample.player);
  loader.onclick = () => load(counterexample, Number(loader.closest(".stepper").dataset.shown) + 1);
}
section.hidden = false;
startAgain(opponents[0]);
