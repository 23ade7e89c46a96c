// Making elements. Whatever a user wrote goes in by `append`, which makes text of it.

const WORDS_LISTED = 8;
const ITEMS_LISTED = 12;

const part = (name) => document.getElementById(`x-${name}`);

function fill(element, children) {
  element.replaceChildren();
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

const make = (name, className, ...children) =>
  fill(Object.assign(document.createElement(name), { className }), children);
const code = (text) => make("code", "", text);
const tag = (text, kind = "") => make("span", `tag ${kind}`, text);
const box = (kind, title, ...more) => make("div", `x-box ${kind}`, make("strong", "", title), more);
const joined = (items) => items.flatMap((item, at) => (at ? [", ", item] : [item]));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function button(action, ...children) {
  const element = make("button", "", ...children);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

// Scrolls a list, and never the page, until an item shows with some room above and below it.
function reveal(list, item, room = 0) {
  const lowest = item.offsetTop + item.offsetHeight + room - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), item.offsetTop - room);
}

// A long run of events or names, with all but the first few folded away.
function shortened(items) {
  if (items.length <= WORDS_LISTED + 1) return joined(items);
  const summary = make("summary", "", `and ${items.length - WORDS_LISTED} more`);
  const rest = make("details", "", summary, joined(items.slice(WORDS_LISTED)));
  return [...joined(items.slice(0, WORDS_LISTED)), rest];
}

// First the items that pass the first test, then those that pass the next, and last the rest.
const ranked = (items, ...tests) => [...new Set([...tests.flatMap((test) => items.filter(test)), ...items])];

// A long list shows the items that rank highest. Once it is unfolded, it stays so from step to step.
const unfolded = new Set();
function fillFolding(list, items, ...tests) {
  if (items.length <= ITEMS_LISTED + 2) return fill(list, items);
  const inOrder = ranked(items, ...tests);
  const summary = make("summary", "", `and ${items.length - ITEMS_LISTED} more`);
  const rest = make("details", "", summary, make("ul", "", inOrder.slice(ITEMS_LISTED)));
  rest.open = unfolded.has(list);
  rest.addEventListener("toggle", () => (rest.open ? unfolded.add(list) : unfolded.delete(list)));
  return fill(list, [inOrder.slice(0, ITEMS_LISTED), make("li", "more", rest)]);
}
