// The buttons and keys, and drawing everything after each move.

function drawBar() {
  const last = path.length - 1;
  const isAtFirst = at === firstPlace();
  const unusable = { back: isAtFirst, forward: ahead() > last, last: at === last };
  for (const [name, is] of Object.entries(unusable)) part(name).setAttribute("aria-disabled", is);
  const [step, steps] = [at + skipped(), last + skipped()];
  const where = step ? `After step ${step} of ${steps}` : `At the start${steps ? `, ${counted(steps, "step")} ahead` : ""}`;
  part("status").textContent = at < 0 ? "Before the start" : `${where}: ${nameOf(here())}`;
}

function draw() {
  const focused = document.activeElement;
  const wasInPath = part("steps").contains(focused);
  const wasInside = part("all").contains(focused);
  drawBar();
  drawNotices();
  drawEvents();
  if (part("rules")) drawRules();
  if (part("context")) drawContext();
  drawThreads();
  drawPath();
  drawGraph();
  // A step replaces the control that had the focus, so the focus goes to its successor.
  if (wasInPath) part("steps").querySelector("[aria-current]").focus();
  else if (wasInside && !focused.isConnected) {
    (part("events").querySelector(".ahead") ?? part("events").querySelector("button") ?? part("back")).focus();
  }
}

part("reset").addEventListener("click", reset);
part("back").addEventListener("click", () => go(at - 1));
part("forward").addEventListener("click", () => go(ahead()));
part("last").addEventListener("click", () => go(Infinity));
part("all").addEventListener("keydown", (event) => {
  if (event.target === part("traces") || event.altKey || event.ctrlKey || event.metaKey) return;
  const alongList = { ArrowUp: at - 1, ArrowDown: at + 1, Home: -1, End: Infinity };
  const keys = { ArrowLeft: at - 1, ArrowRight: ahead(), ...(part("steps").contains(event.target) && alongList) };
  if (!(event.key in keys)) return;
  event.preventDefault();
  go(keys[event.key]);
});

const stepsOf = (one) => counted(one.steps.length - 1 + one.skipped, "step");
fill(part("traces"), [
  data.traces.map((one, index) => make("option", "", `${index + 1}. ${one.title}, ${stepsOf(one)}`)),
  make("option", "", "None: begin at the start"),
]);
part("traces").addEventListener("change", (event) => load(data.traces[event.target.selectedIndex]));
part("picker").hidden = data.traces.length < 2 && !shortcuts.length;
part("all").hidden = false;
load(data.traces[0]);
