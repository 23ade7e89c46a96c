// The states in this page, and the steps between them.
// A step is an event with one outcome of the choices that follow it.

const data = JSON.parse(part("data").textContent);
const START = -1;

// A state's lists come whole, or as the items in which they differ from those of the state before.
data.states.forEach((state, number) => {
  for (const key of ["bids", "context", "requests"]) {
    if (!Array.isArray(state[key])) state[key] = Object.assign([...(data.states[number - 1]?.[key] ?? [])], state[key]);
  }
  state.branches = state.requests.map((_, request) => state.branches[request]);
});

const branchesOf = (state) => (state === START ? [data.start] : data.states[state].branches);
const requestsOf = (state) => (state === START ? [] : data.states[state].requests.map((n) => data.requests[n]));
const bidsOf = (state) => (state === START ? [] : data.states[state].bids.map((n) => data.bids[n]));
const entitiesOf = (state) =>
  new Map(state === START ? [] : data.states[state].context.map((n) => [data.entities[n].id, data.entities[n]]));
const isFailedStep = (state) => Boolean(data.states[state].failure) && !data.states[state].bids.length;
const isBad = (state) => ["failed", "deadlock"].includes(data.states[state].outcome);

const stepFrom = (from, request, branch) => ({
  from, request, branch,
  event: from === START ? null : data.requests[data.states[from].requests[request]].event,
  ...branchesOf(from)[request].known[branch],
});
const stepsFrom = (from) => branchesOf(from)
  .flatMap((branches, request) => (branches?.known ?? []).map((_, at) => stepFrom(from, request, at)))
  .filter((step) => step.state !== null);
const isSame = (one, other) =>
  Boolean(one && other) && ["from", "request", "branch", "state"].every((key) => one[key] === other[key]);
const choicesOf = (step) => step.choices.join("; ");

// A trace that has lost its beginning starts with one step that stands for all that it skips.
for (const one of data.traces) {
  let state = one.origin;
  one.steps = one.skipped ? [{ from: START, state, skipped: one.skipped, choices: [] }] : [];
  for (const move of one.moves) {
    one.steps.push(stepFrom(state, ...move));
    state = one.steps.at(-1).state;
  }
}
const shortcuts = data.traces.filter((one) => one.skipped).map((one) => one.steps[0]);

// Breadth first from the start, which gives each state its number and a shortest path.
const arrivals = new Map([[START, null]]);
const depths = new Map([[START, -1]]);
const numbers = new Map();
for (const from of arrivals.keys()) {
  for (const step of [...stepsFrom(from), ...(from === START ? shortcuts : [])]) {
    if (arrivals.has(step.state)) continue;
    arrivals.set(step.state, step);
    depths.set(step.state, depths.get(from) + 1);
    if (!isFailedStep(step.state)) numbers.set(step.state, numbers.size + 1);
  }
}
const nameOf = (state) => (isFailedStep(state) ? "a failure" : `state ${numbers.get(state)}`);

function pathTo(state) {
  const steps = [];
  for (let step = arrivals.get(state); step; step = arrivals.get(step.from)) steps.push(step);
  return steps.reverse();
}
