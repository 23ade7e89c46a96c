// Counterexamples to step through, and tables that fit.

for (const stepper of document.querySelectorAll(".stepper")) {
  const frames = [...stepper.querySelectorAll(".frames figure")];
  const buttons = [...stepper.querySelectorAll("[data-step]")];
  const target = ({ dataset }) => Number(stepper.dataset.shown) + Number(dataset.step);
  const show = (index) => {
    if (!frames[index]) return;
    stepper.dataset.shown = index;
    frames.forEach((frame, at) => { frame.hidden = at !== index; });
    for (const one of buttons) one.setAttribute("aria-disabled", !frames[target(one)]);
  };
  for (const one of buttons) one.addEventListener("click", () => show(target(one)));
  stepper.querySelector(".steps").hidden = false;
  show(Number(stepper.dataset.shown));
}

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
