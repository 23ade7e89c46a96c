// The events that can be selected, and why the others cannot.

const ROLES = { request: "requests", wait_for: "waits for", block: "blocks", interrupt: "ends on" };
const knownEvents = [...new Set(data.bids.flatMap((bid) => Object.keys(ROLES).flatMap((role) => bid[role][0])))];

const isByHotThread = (request) => request.requested_by.includes(trace?.hot);
const requesters = (request) => `requested by ${request.requested_by.join(", ")}`;
const eventTitle = (request) => [code(request.event), request.is_environment && tag("environment")];

function drawNotices() {
  const selectable = requestsOf(here()).filter((one) => one.selectable);
  const isAtRest = selectable.length && selectable.every((one) => one.is_environment);
  fill(part("notices"), [
    at >= 0 && stateEnding(here()),
    at < 0 && beginsWithChoice && box("", "The program begins with a choice.", make("p", "", "Pick how it turns out.")),
    isAtRest && box("", "The run may stop here", make("p", "", "Only the environment can act, and it need not.")),
  ]);
}

function stepButton(step, title, about) {
  const isAhead = isSame(step, path[ahead()]);
  const remark = isAhead ? `, next in ${isOnTrace() ? `the ${traceNoun()}` : "your path"}` : "";
  const element = button(() => take(step), title, make("small", "", about),
    make("small", "", `→ ${nameOf(step.state)}${remark}`));
  element.classList.toggle("ahead", isAhead);
  for (const [name, isPointed] of Object.entries({ pointerenter: true, pointerleave: false, focus: true, blur: false })) {
    element.addEventListener(name, () => arrows.get(`${step.from} ${step.state}`)?.classList.toggle("pointed", isPointed));
  }
  return element;
}

// One item for each way in which the choices after an event turn out. No request means the start.
function eventItems(request, place) {
  const branches = branchesOf(here())[place];
  const title = () => (request ? eventTitle(request) : code("start"));
  const about = (choices) => [request && requesters(request), choices].filter(Boolean).join("; then ");
  const beyond = (choices) =>
    make("li", "beyond", title(), make("small", "", about(choices)), make("small", "", "→ beyond this page"));
  const items = (branches?.known ?? []).map((_, branch) => {
    const step = stepFrom(here(), place, branch);
    if (step.state === null) return beyond(choicesOf(step));
    return make("li", "", stepButton(step, title(), about(choicesOf(step))));
  });
  return branches?.are_all ? items : [...items, beyond(items.length ? "other choices" : "")];
}

function whyNot(request, requests) {
  if (request.blocked_by.length) {
    return ["blocked by ", ...shortened(request.blocked_by.map((name) => make(ruleOf(name) ? "mark" : "span", "", name)))];
  }
  if (data.states[here()].failure) return ["the run fails before any event is selected"];
  const rivals = requests.filter((other) => other.selectable);
  return [`its priority ${request.priority} is lower than the ${rivals[0].priority} of `,
    ...shortened(rivals.map((one) => code(one.event)))];
}

function unrequestedItem(requests) {
  if (at < 0 || isFailedStep(here()) || data.states[here()].outcome === "ended") return null;
  const requested = new Set(requests.map((one) => one.event));
  const others = knownEvents.filter((event) => !requested.has(event));
  return others.length && make("li", "unrequested", make("div", "", shortened(others.map(code))),
    make("div", "why", "not requested by any b-thread"));
}

function drawEvents() {
  const requests = requestsOf(here());
  const selectable = requests.flatMap((one, place) => (one.selectable ? eventItems(one, place) : []));
  fillFolding(part("events"), at < 0 ? eventItems(null, 0) : selectable, (item) => item.querySelector(".ahead"));
  const refused = ranked(requests.filter((one) => !one.selectable), isByHotThread, isHeldBack);
  const list = fillFolding(part("refused"), refused.map((one) =>
    make("li", "", eventTitle(one), make("small", "", requesters(one)), make("div", "why", whyNot(one, requests)))));
  list.append(unrequestedItem(requests) || "");
  part("refused-box").hidden = !list.children.length;
}
