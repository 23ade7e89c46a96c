// The buttons and keys, and drawing everything after each move.

// What the pointer has just pressed. No list scrolls away under it.
let pressed = null;

function drawBar() {
  const last = path.length - 1;
  const unusable = { back: at === firstPlace(), forward: ahead() > last, last: at === last };
  for (const [name, is] of Object.entries(unusable)) part(name).setAttribute("aria-disabled", is);
  const [step, steps] = [at + skipped(), last + skipped()];
  const where = step ? `After step ${step} of ${steps}` : `At the start${steps ? `, ${counted(steps, "step")} ahead` : ""}`;
  part("status").textContent = at < 0 ? "Before the start" : `${where}: ${nameOf(here())}`;
  const event = path[at]?.event;
  fill(part("event"), event ? ["Last event: ", code(event)] : []);
}

// A page that got too short would be scrolled by the browser, and every button would move.
function keepScrollPosition() {
  const { top, height } = part("all").getBoundingClientRect();
  part("all").style.minHeight = `${Math.max(Math.min(height, Math.ceil(innerHeight - top)), 0)}px`;
}

function draw() {
  const focused = document.activeElement;
  const wasInPath = part("steps").contains(focused);
  const wasInside = part("all").contains(focused);
  keepScrollPosition();
  drawBar();
  if (part("rules")) drawRules(pressed);
  drawTrace();
  drawPath(pressed);
  drawEvents();
  drawNotices();
  if (part("context")) drawContext();
  drawThreads();
  drawGraph();
  // A step replaces or hides the control that had the focus, so the focus goes to its successor.
  const isGone = !focused.isConnected || getComputedStyle(focused).visibility === "hidden";
  const options = { preventScroll: Boolean(pressed) };
  if (wasInPath) part("steps").querySelector("[aria-current]").focus(options);
  else if (wasInside && isGone) {
    (part("events").querySelector(".ahead") ?? part("events").querySelector("button") ?? part("back")).focus(options);
  }
  pressed = null;
}

function onKey(event) {
  pressed = null;
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  // The menu of traces keeps the focus after a pick. There ← and → step too, and ↑ and ↓ pick.
  if (hasModifier || event.defaultPrevented || event.target.closest("select:not(#x-traces), input, textarea")) return;
  const alongList = { ArrowUp: at - 1, ArrowDown: at + 1, Home: -1, End: Infinity };
  const keys = { ArrowLeft: at - 1, ArrowRight: ahead(), ...(part("steps").contains(event.target) && alongList) };
  if (!(event.key in keys)) return;
  event.preventDefault();
  go(keys[event.key]);
}

part("reset").addEventListener("click", reset);
part("back").addEventListener("click", () => go(at - 1));
part("forward").addEventListener("click", () => go(ahead()));
part("last").addEventListener("click", () => go(Infinity));
part("traces").addEventListener("change", (event) => load(data.traces[event.target.selectedIndex]));
// A click that comes from a key has no count.
part("all").addEventListener("click", (event) => {
  pressed = event.detail ? event.target.closest("button, g") : null;
}, { capture: true });
document.addEventListener("keydown", onKey);

const stepsOf = (one) => counted(one.steps.length - 1 + one.skipped, "step");
fill(part("traces"), [
  data.traces.map((one, index) => make("option", "", `${index + 1}. ${one.title}, ${stepsOf(one)}`)),
  make("option", "", "None: begin at the start"),
]);
if (part("rules")) listRules();
const firstTrace = data.traces.find((one) => one.rule === null);
part("picker").hidden = data.traces.every((one) => one === firstTrace) && !shortcuts.length;
part("all").hidden = false;
load(firstTrace);
