// The context and the b-threads, with what the last step changed.

const isChanged = (item) => item.classList.contains("changed");
const goneItem = (name, fate, why) => make("li", "changed", make("del", "", name), tag(fate), why && make("small", "", why));

function entityItem(entity, old) {
  const olds = new Map((old ?? entity).attributes);
  const values = entity.attributes.map(([name, value]) => make("span", "", make("span", "role", `${name} `),
    olds.get(name) === value ? code(value)
      : [olds.has(name) && make("del", "", code(olds.get(name))), " → ", make("ins", "", code(value))]));
  return make("li", old === entity ? "" : "changed", make("strong", "", entity.id), entity.kind && tag(entity.kind),
    entity.queries.map((query) => tag(`in ${query}`)), !old && tag("new"), make("div", "", joined(values)));
}

function drawContext() {
  const now = entitiesOf(here());
  const before = at > 0 ? entitiesOf(path[at - 1].state) : now;
  const items = [...now.values()].map((entity) => entityItem(entity, before.get(entity.id)));
  for (const id of before.keys()) if (!now.has(id)) items.push(goneItem(id, "removed"));
  fillFolding(part("context"), items, isChanged);
  const change = items.some(isChanged) ? " A blue bar marks what the last step changed." : "";
  part("context-note").textContent = `The data that the b-threads share.${change}`;
}

function originOf(bid) {
  const [, query, id] = bid.copy_of;
  return `a live copy for ${id}, started by the query “${query}”`;
}

// Why the last step ended a b-thread, which had made this bid.
function whyEnded(bid) {
  if (bid.copy_of) {
    const [, query, id] = bid.copy_of;
    const entity = entitiesOf(here()).get(id);
    if (!entity) return `${id} was removed, and so left the query “${query}”`;
    if (!entity.queries.includes(query)) return `${id} left the query “${query}”`;
  }
  const { event } = path[at];
  const lists = (role) => bid[role][0].includes(event);
  // The page has only a description of an event set, and not its members.
  const mayHold = (role) => lists(role) || bid[role][1].length > 0;
  const mayHaveResumed = mayHold("request") || mayHold("wait_for");
  if (!mayHold("interrupt")) return "it ran to its end";
  if (lists("interrupt") || !mayHaveResumed) return `${event} interrupted it`;
  return `it ran to its end, or ${event} interrupted it`;
}

function bidItem(bid, old) {
  const lines = Object.entries(ROLES).map(([role, verb]) => {
    const [events, sets] = bid[role];
    const words = [...events.map(code), ...sets.map((text) => make("em", "", text))];
    return words.length && make("div", role, make("span", "role", `${verb} `), shortened(words));
  });
  return make("li", old === bid ? "" : "changed", make("strong", "", bid.thread), bid.hot && tag("hot", "hot"),
    Number(bid.priority) !== 0 && tag(`priority ${bid.priority}`), !old && tag("new"),
    bid.copy_of && make("small", "", originOf(bid)),
    lines.some(Boolean) ? lines : make("div", "role", "waits for ever"));
}

function drawThreads() {
  const hasFailed = at >= 0 && isFailedStep(here());
  const bidsAt = (index) => bidsOf(path[index]?.state ?? START);
  const bids = bidsAt(hasFailed ? at - 1 : at);
  const before = new Map((at > 0 ? bidsAt(at - 1) : bids).map((bid) => [bid.thread, bid]));
  // The b-thread that the trace is about comes first, and then any others that are hot.
  const items = ranked(bids, (bid) => bid.thread === trace?.hot, (bid) => bid.hot)
    .map((bid) => bidItem(bid, before.get(bid.thread)));
  for (const bid of bids) before.delete(bid.thread);
  for (const bid of before.values()) items.push(goneItem(bid.thread, "ended", whyEnded(bid)));
  const isCulprit = (item) => item.firstChild.textContent === trace?.hot;
  fillFolding(part("threads"), items, isCulprit, isChanged, (item) => item.querySelector(".hot, .request"));
  part("threads-note").textContent = [
    !items.length && (at < 0 ? "None has started yet." : "There are none here."),
    hasFailed && items.length && "As they were before the step that failed.",
    items.some(isChanged) && "A blue bar marks each bid that the last step changed.",
    bids.some((bid) => bid.hot) && "A hot b-thread has to move on: it must not stay hot for ever.",
  ].filter(Boolean).join(" ");
}
