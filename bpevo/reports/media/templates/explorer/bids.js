// The context and the b-threads, with what the last step changed.

const isChanged = (item) => item.classList.contains("changed");
const goneItem = (name, fate) => make("li", "changed", make("del", "", name), tag(fate));

function entityItem(entity, old) {
  const olds = new Map((old ?? entity).attributes);
  const values = entity.attributes.map(([name, value]) => make("span", "", make("span", "role", `${name} `),
    olds.get(name) === value ? code(value)
      : [olds.has(name) && make("del", "", code(olds.get(name))), " → ", make("ins", "", code(value))]));
  return make("li", old === entity ? "" : "changed", make("strong", "", entity.id), entity.kind && tag(entity.kind),
    !old && tag("new"), make("div", "", joined(values)));
}

function drawContext() {
  const entitiesAt = (index) =>
    new Map(data.states[path[index].state].context.map((n) => [data.entities[n].id, data.entities[n]]));
  const now = at < 0 ? new Map() : entitiesAt(at);
  const before = at > 0 ? entitiesAt(at - 1) : now;
  const items = [...now.values()].map((entity) => entityItem(entity, before.get(entity.id)));
  for (const id of before.keys()) if (!now.has(id)) items.push(goneItem(id, "removed"));
  fillFolding(part("context"), items, isChanged);
  const change = items.some(isChanged) ? " A blue bar marks what the last step changed." : "";
  part("context-note").textContent = `The data that the b-threads share.${change}`;
}

function bidItem(bid, old) {
  const lines = Object.entries(ROLES).map(([role, verb]) => {
    const [events, sets] = bid[role];
    const words = [...events.map(code), ...sets.map((text) => make("em", "", text))];
    return words.length && make("div", role, make("span", "role", `${verb} `), shortened(words));
  });
  return make("li", old === bid ? "" : "changed", make("strong", "", bid.thread), bid.hot && tag("hot", "hot"),
    Number(bid.priority) !== 0 && tag(`priority ${bid.priority}`), !old && tag("new"),
    lines.some(Boolean) ? lines : make("div", "role", "waits for ever"));
}

function drawThreads() {
  const hasFailed = at >= 0 && isFailedStep(here());
  const bidsAt = (index) => bidsOf(path[index]?.state ?? START);
  const bids = bidsAt(hasFailed ? at - 1 : at);
  const before = new Map((at > 0 ? bidsAt(at - 1) : bids).map((bid) => [bid.thread, bid]));
  const items = bids.map((bid) => bidItem(bid, before.get(bid.thread)));
  for (const bid of bids) before.delete(bid.thread);
  for (const name of before.keys()) items.push(goneItem(name, "ended"));
  fillFolding(part("threads"), items, (item) => isChanged(item) || item.querySelector(".request"));
  part("threads-note").textContent = [
    !items.length && (at < 0 ? "None has started yet." : "There are none here."),
    hasFailed && items.length && "As they were before the step that failed.",
    items.some(isChanged) && "A blue bar marks each bid that the last step changed.",
    bids.some((bid) => bid.hot) && "A hot b-thread has to move on: it must not stay hot for ever.",
  ].filter(Boolean).join(" ");
}
