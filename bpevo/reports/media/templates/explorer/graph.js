// The drawing of the state graph, in rows of states.

const WIDTH = 300, ROW = 42, RADIUS = 12;
const MOST_ROWS = 20, WIDEST_ROW = 8, WIDEST_NEARBY = 6;
const arrows = new Map();

const shape = (name, attributes, ...children) => {
  const element = document.createElementNS(part("graph").namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
};
const targetsOf = (state) => stepsFrom(state).map((step) => step.state);

const byDepth = [];
for (const [state, depth] of depths) if (depth >= 0) (byDepth[depth] ??= []).push(state);
const isSmall = !shortcuts.length && byDepth.length <= MOST_ROWS && byDepth.every((row) => row.length <= WIDEST_ROW);

// Two steps back along the path and three on, with the path's own states first in each row.
function rowsNearby() {
  const from = Math.max(at - 2, 0);
  const onPath = path.slice(from, at + 4).map((step) => step.state);
  const placed = new Set(onPath);
  const rows = [];
  for (let index = 0; from + index <= at + 3; index++) {
    const own = onPath.indexOf(onPath[index]) === index ? [onPath[index]] : [];
    const isAhead = from + index > at;
    const sources = from + index === at + 1 ? [here()] : isAhead ? rows.at(-1) : onPath.slice(Math.max(index - 1, 0), index);
    const others = [...new Set(sources.flatMap(targetsOf))].filter((state) => !placed.has(state));
    const row = others.slice(0, (isAhead ? WIDEST_NEARBY : 3) - own.length);
    row.splice(row.length >> 1, 0, ...own);
    row.forEach((state) => placed.add(state));
    rows.push(row);
  }
  return rows.filter((row) => row.length);
}

// Each state goes below the middle of those that lead to it, which spares crossings.
function placesOf(rows) {
  const places = new Map();
  rows.forEach((row, depth) => {
    const pull = (state) => {
      const above = (rows[depth - 1] ?? []).filter((source) => targetsOf(source).includes(state));
      return above.length ? above.reduce((sum, one) => sum + places.get(one).x, 0) / above.length : WIDTH / 2;
    };
    const gap = Math.min(64, (WIDTH - 60) / Math.max(row.length - 1, 1));
    const pulls = new Map(row.map((state) => [state, pull(state)]));
    row.toSorted((a, b) => pulls.get(a) - pulls.get(b)).forEach((state, index) =>
      places.set(state, { x: WIDTH / 2 + (index - (row.length - 1) / 2) * gap, y: ROW * (depth + 0.6) }));
  });
  return places;
}

function course(from, to) {
  if (from === to) return `M${from.x + 9},${from.y - 8} c22,-16 22,32 1,17`;
  const [across, down] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(across, down);
  // All but those to the next row bend, towards the nearer side, so as to pass between states.
  const bend = Math.round(down / ROW) === 1 ? 0 : Math.min(20 + length / 4, 110);
  const outwards = down ? Math.sign(down) * (from.x + to.x > WIDTH ? 1 : -1) : 1;
  const middle = {
    x: Math.min(Math.max((from.x + to.x) / 2 + (outwards * bend * down) / length, -10), WIDTH + 10),
    y: (from.y + to.y) / 2 - (outwards * bend * across) / length,
  };
  const rim = (end) => {
    const share = (RADIUS + 1) / Math.hypot(middle.x - end.x, middle.y - end.y);
    return `${end.x + (middle.x - end.x) * share},${end.y + (middle.y - end.y) * share}`;
  };
  return `M${rim(from)} Q${middle.x},${middle.y} ${rim(to)}`;
}

function drawGraph() {
  const rows = isSmall ? byDepth : rowsNearby();
  const places = placesOf(rows);
  const walked = new Set(path.map((step) => `${step.from} ${step.state}`));
  const visited = new Set(path.map((step) => step.state));
  const nodes = [];
  arrows.clear();
  for (const [state, place] of places) {
    const steps = stepsFrom(state);
    const drawn = steps.filter((step) => places.has(step.state));
    for (const target of new Set(drawn.map((step) => step.state))) {
      const key = `${state} ${target}`;
      const events = new Set(drawn.filter((step) => step.state === target).map((step) => step.event));
      arrows.set(key, shape("path", {
        d: course(place, places.get(target)),
        class: walked.has(key) ? "walked" : places.get(target).y > place.y ? "" : "back",
        "marker-end": walked.has(key) ? "url(#x-tip-walked)" : "url(#x-tip)",
      }, shape("title", {}, [...events].join(", "))));
    }
    const leaves = (branches) => !branches?.are_all || branches.known.some((branch) => !places.has(branch.state));
    const kinds = {
      here: state === here(), walked: visited.has(state), bad: isBad(state),
      open: requestsOf(state).some((one, index) => one.selectable && leaves(branchesOf(state)[index])),
    };
    const node = shape("g", { class: Object.keys(kinds).filter((kind) => kinds[kind]).join(" ") },
      shape("title", {}, nameOf(state)), shape("circle", { cx: place.x, cy: place.y, r: RADIUS }),
      shape("text", place, numbers.get(state) ?? "!"));
    node.addEventListener("click", () => visit(state));
    nodes.push(node);
  }
  const tips = ["x-tip", "x-tip-walked"].map((id) => shape("marker", {
    id, refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto", markerUnits: "userSpaceOnUse",
  }, shape("path", { d: "M0,0 L6,3 L0,6 z" })));
  const lines = [...arrows].sort(([a], [b]) => walked.has(a) - walked.has(b)).map(([, line]) => line);
  part("graph").setAttribute("viewBox", `0 0 ${WIDTH} ${ROW * (rows.length + 0.2)}`);
  fill(part("graph"), [...tips, ...lines, ...nodes]);
  const all = data.is_whole ? "Every state" : "Every state in this page";
  part("graph-note").textContent = `${isSmall ? all : "The states near this one"}. An arrow is an event. Click a state to go there.`;
}
