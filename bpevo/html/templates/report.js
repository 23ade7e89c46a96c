"use strict";

for (const stepper of document.querySelectorAll(".stepper")) {
  const frames = [...stepper.querySelectorAll(".frames figure")];
  const buttons = [...stepper.querySelectorAll("[data-step]")];
  let shown = 0;
  const show = (index) => {
    if (!frames[index]) return;
    shown = index;
    frames.forEach((frame, at) => { frame.hidden = at !== shown; });
    for (const button of buttons) {
      button.setAttribute("aria-disabled", !frames[shown + Number(button.dataset.step)]);
    }
  };
  for (const button of buttons) {
    button.addEventListener("click", () => show(shown + Number(button.dataset.step)));
  }
  stepper.querySelector(".steps").hidden = false;
  show(0);
}

// The board only follows edges of the graph that the verifier walked. It knows no rules.
const play = document.getElementById("play");
if (play) {
  const graphs = JSON.parse(document.getElementById("graphs").textContent);
  const pad = [...play.querySelectorAll("[data-cell]")];
  const cards = [...document.querySelectorAll("[data-rule]")];
  // The page lists the strongest rule first, but the graph counts rules as the player does.
  cards.sort((one, other) => one.dataset.rule - other.dataset.rule);
  const prompts = {
    "X": "Your move, as X.",
    "X wins": "You win.",
    "O wins": "O wins.",
    "draw": "A draw.",
    "stall": "O has no move: it stalls.",
  };
  let graph, moves;

  const enter = (index, reply) => {
    const [marks, status, options] = graph[index];
    if (status === "O") {
      const tie = options[Math.floor(Math.random() * options.length)];
      enter(tie[1], tie);
      return;
    }
    moves = options;
    const [played, , rules] = reply || [0, 0, []];
    for (const button of pad) {
      const cell = Number(button.dataset.cell);
      const mark = marks[cell - 1];
      button.textContent = mark === "." ? cell : mark;
      button.className = (mark === "." ? "free" : mark) + (cell === played ? " marked" : "");
      button.setAttribute("aria-label", `Cell ${cell}, ${mark === "." ? "empty" : mark}`);
      button.setAttribute("aria-disabled", !moves.some((move) => move[0] === cell));
    }
    cards.forEach((card, rule) => card.classList.toggle("lit", rules.includes(rule)));
    const names = rules.map((rule) => cards[rule].querySelector("h3").textContent).join(", ");
    const said = reply ? `O played ${played}${names && ` by: ${names}`}. ` : "";
    document.getElementById("status").textContent = said + prompts[status];
  };

  pad.forEach((button, at) => {
    button.addEventListener("click", () => {
      const move = moves.find((option) => option[0] === Number(button.dataset.cell));
      if (move) enter(move[1]);
    });
    button.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -3, ArrowDown: 3 }[event.key];
      if (!step) return;
      event.preventDefault();
      pad[at + step]?.focus();
    });
  });
  const starters = [...play.querySelectorAll("[data-first]")];
  for (const button of starters) {
    button.addEventListener("click", () => {
      graph = graphs[button.dataset.first];
      enter(0);
    });
  }
  play.hidden = false;
  starters[0].click();
}
