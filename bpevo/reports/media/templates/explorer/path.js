// Where the reader is: at `path[at]`, or at -1 before the choices that the start makes.

const beginsWithChoice = Boolean(data.start?.known.some((branch) => branch.choices.length));
let trace, path, at, listedPath, describedTrace;

const here = () => (at < 0 ? START : path[at].state);
const skipped = () => path[0]?.skipped ?? 0;
const firstPlace = () => (!path.length || (beginsWithChoice && !skipped()) ? -1 : 0);
const isOnTrace = () => path === trace?.steps;
const traceNoun = () => (trace.is_bad ? "counterexample" : "example");

// The place in the path at which a lasso's loop begins, if the path has that.
const loopStart = () =>
  (isOnTrace() && trace.loop !== null && trace.loop >= skipped() ? trace.loop - skipped() + 1 : null);
const ahead = () => (at + 1 < path.length ? at + 1 : loopStart() ?? at + 1);

function stepsOnTrace() {
  const parting = path.findIndex((step, index) => !isSame(step, trace?.steps[index]));
  return parting < 0 ? path.length : parting;
}

function go(index, steps = path) {
  const beginsTheTrace = trace && steps.every((step, place) => isSame(step, trace.steps[place]));
  path = beginsTheTrace ? trace.steps : steps;
  at = Math.max(firstPlace(), Math.min(index, path.length - 1));
  draw();
}

const reset = () => go(-1, trace?.steps ?? (beginsWithChoice ? [] : stepsFrom(START)));
const goByShortestPath = (state) => go(Infinity, pathTo(state));

// A counterexample opens where it goes wrong, and a rule's example where the rule blocks.
function load(chosen) {
  trace = chosen;
  if (trace && (trace.is_bad || trace.rule !== null)) go(Infinity, trace.steps);
  else reset();
}

function take(step) {
  if (isSame(step, path[ahead()])) go(ahead());
  else go(at + 1, [...path.slice(0, at + 1), step]);
}

function visit(state) {
  if (state === here()) return;
  const next = [path[ahead()], ...stepsFrom(here())].find((step) => step?.state === state);
  const place = path.findIndex((step) => step.state === state);
  if (next) take(next);
  else if (place >= 0) go(place);
  else goByShortestPath(state);
}

// Two boxes lie one over the other, so that leaving the trace moves nothing below them.
function traceBoxes() {
  const loop = trace.loop === null ? "" : `\nThe steps from ${trace.loop + 1} on repeat for ever.`;
  const back = button(() => go(stepsOnTrace() - 1, trace.steps), "Return to it");
  return [
    box(trace.is_bad ? "bad" : "aside", trace.title, make("p", "", trace.ending + loop)),
    make("div", "x-box left", make("strong", "", `You have left the ${traceNoun()}.`), back),
  ];
}

function drawTrace() {
  if (describedTrace !== trace) fill(part("trace"), trace ? traceBoxes() : []);
  describedTrace = trace;
  part("trace").classList.toggle("is-left", !isOnTrace());
  part("traces").selectedIndex = trace ? data.traces.indexOf(trace) : data.traces.length;
}

function stateEnding(state) {
  const { outcome, failure } = data.states[state];
  const hot = bidsOf(state).filter((bid) => bid.hot).map((bid) => bid.thread);
  const still = hot.length ? ` Still hot: ${hot.join(", ")}.` : "";
  if (outcome === "running") return null;
  if (outcome === "failed") return box("bad", "The run fails", make("p", "", failure));
  if (outcome === "deadlock") return box("bad", "Deadlock", make("p", "", `Every request is blocked.${still}`));
  const cause = outcome === "ended" ? "The program has declared its end." : "Nothing is requested.";
  const left = outcome === "ended" ? [] : bidsOf(state).map((bid) => bid.thread);
  const waiting = left.length ? ` Still waiting: ${left.join(", ")}.` : "";
  return box(still && "bad", "The run is over", make("p", "", cause + waiting + still));
}

function listPath() {
  const own = trace ? stepsOnTrace() : Infinity;
  const loop = loopStart() ?? Infinity;
  const beginning = skipped() ? `after ${counted(skipped(), "step")}, which this page leaves out` : "the start";
  const items = path.map((step, index) => make("li", index >= own ? "own" : index >= loop ? "looped" : "",
    index === own && make("small", "", "Your branch:"),
    index === loop && make("small", "", "The loop begins here:"),
    button(() => go(index), index ? [`${index + skipped()}. `, code(step.event)] : beginning,
      step.choices.length && make("small", "", choicesOf(step)))));
  fill(part("steps"), [firstPlace() < 0 && make("li", "", button(() => go(-1), "before the start")), items]);
  part("path-title").textContent = isOnTrace() ? `The ${traceNoun()}` : "Your path";
}

function drawPath(pressed) {
  const list = part("steps");
  if (listedPath !== path) listPath();
  listedPath = path;
  // One stop for Tab, however long the path is. The arrow keys move along it.
  list.querySelectorAll("button").forEach((element, index) => {
    const isHere = index + firstPlace() === at;
    element.tabIndex = isHere ? 0 : -1;
    if (isHere) element.setAttribute("aria-current", "step");
    else element.removeAttribute("aria-current");
  });
  const current = list.querySelector("[aria-current]");
  if (!list.contains(pressed)) reveal(list, current, current.offsetHeight);
}
