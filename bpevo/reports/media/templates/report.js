// Counterexamples to step through, and tables that fit.

const steppers = [...document.querySelectorAll(".stepper")];
const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;

// -1 for the left arrow and 1 for the right, unless the browser or a control has a use for the key.
function stepOfKey(event) {
  if (hasModifier(event) || event.defaultPrevented || event.target.closest("select")) return 0;
  return { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
}

function isInView(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return top < innerHeight && bottom > 0;
}

function stepBy(stepper, step) {
  const frames = [...stepper.querySelectorAll(".frames figure")];
  const index = Number(stepper.dataset.shown) + step;
  if (!frames[index]) return;
  stepper.dataset.shown = index;
  frames.forEach((frame, at) => frame.classList.toggle("not-shown", at !== index));
  for (const one of stepper.querySelectorAll("[data-step]")) {
    one.setAttribute("aria-disabled", !frames[index + Number(one.dataset.step)]);
  }
}

for (const stepper of steppers) {
  for (const one of stepper.querySelectorAll("[data-step]")) {
    one.onclick = () => stepBy(stepper, Number(one.dataset.step));
  }
  stepper.querySelector(".steps").hidden = false;
  stepper.tabIndex = -1;
  stepBy(stepper, 0);
}

// The arrow keys go to the counterexample that the reader is looking at, or else to the first.
addEventListener("keydown", (event) => {
  const step = stepOfKey(event), inView = steppers.filter(isInView);
  const stepper = inView.find((one) => one.contains(event.target)) ?? inView[0] ?? steppers[0];
  if (!step || !stepper) return;
  event.preventDefault();
  stepBy(stepper, step);
  if (!stepper.contains(event.target)) stepper.focus({ preventScroll: true });
  stepper.querySelector(".film").scrollIntoView({ block: "nearest" });
});

// A table that is wider than the page becomes a list, with the headings beside each row's figures.
function fitTables() {
  for (const holder of document.querySelectorAll(".scroll")) {
    holder.classList.remove("stacked");
    holder.classList.toggle("stacked", holder.scrollWidth > holder.clientWidth);
    holder.removeAttribute("tabindex");
  }
}
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, true);
fitTables();
