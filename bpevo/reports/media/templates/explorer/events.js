// The events that can be selected, why the others cannot, and a controller's part in that.

const ROLES = { request: "requests", wait_for: "waits for", block: "blocks", interrupt: "ends on" };
const knownEvents = [...new Set(data.bids.flatMap((bid) => Object.keys(ROLES).flatMap((role) => bid[role][0])))];

// A live copy has its entity after the b-thread's name.
const ruleOf = (thread) =>
  data.rules.find((rule) => thread === rule.thread || (rule.is_bound && thread.startsWith(`${rule.thread}[`)));
const blockedBy = (rule, state) =>
  requestsOf(state).filter((one) => one.blocked_by.some((thread) => ruleOf(thread) === rule));
const firstBlocks = data.rules.map((rule) => [...numbers.keys()].find((state) => blockedBy(rule, state).length));

function drawNotices() {
  const back = () => go(stepsOnTrace() - 1, trace.steps);
  fill(part("notices"), [
    trace && !isOnTrace() && box("aside", `You have left the ${trace.noun}.`,
      make("p", "", button(back, `Return to the ${trace.noun}`))),
    at >= 0 && (at === path.length - 1 ? pathEnding() : stateEnding(here())),
    at < 0 && beginsWithChoice && box("", "The program begins with a random choice.", make("p", "", "Pick how it turns out.")),
  ]);
}

function stepButton(step, title, about) {
  const isAhead = isSame(step, path[ahead()]);
  const remark = isAhead ? `, next in ${isOnTrace() ? `the ${trace.noun}` : "your path"}` : "";
  const element = button(() => take(step), code(title), make("small", "", about),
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
  const title = request ? request.event : "start";
  const about = (choices) =>
    [request && `requested by ${request.requested_by.join(", ")}`, choices].filter(Boolean).join("; then ");
  const beyond = (choices) =>
    make("li", "beyond", code(title), make("small", "", about(choices)), make("small", "", "→ beyond this page"));
  const items = (branches?.known ?? []).map((_, branch) => {
    const step = stepFrom(here(), place, branch);
    if (step.state === null) return beyond(choicesOf(step));
    return make("li", "", stepButton(step, title, about(choicesOf(step))));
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
  const refused = requests.filter((one) => !one.selectable).map((one) => make("li", "", code(one.event),
    make("small", "", `requested by ${one.requested_by.join(", ")}`), make("div", "why", whyNot(one, requests))));
  const list = fillFolding(part("refused"), refused, (item) => item.querySelector("mark"));
  list.append(unrequestedItem(requests) || "");
  part("refused-box").hidden = !list.children.length;
}

function drawRules() {
  const items = data.rules.map((rule, index) => {
    const blocked = blockedBy(rule, here());
    document.querySelector(`.cards [data-rule="${index}"]`)?.classList.toggle("lit", blocked.length > 0);
    const example = firstBlocks[index];
    const more = blocked.length
      ? [make("strong", "", "Here it blocks "), ...shortened(blocked.map((one) => code(one.event)))]
      : example !== undefined && button(() => goByShortestPath(example), "Go to where it blocks");
    return make("li", blocked.length ? "lit" : "", make("strong", "", rule.name),
      rule.sentence && `: ${rule.sentence}`, make("div", "", more));
  });
  // Those that block come first, next to the events that they hold back.
  const lit = items.filter((item) => item.className);
  fillFolding(part("rules"), [...lit, ...items.filter((item) => !item.className)]);
  const idle = items.length ? "None blocks a request in this state. One that does lights up." : "It has none.";
  part("rules-note").textContent = lit.length ? "" : idle;
}
