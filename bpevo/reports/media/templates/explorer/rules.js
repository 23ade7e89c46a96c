// A controller's rules, which light up where they block.

const boundThreads = new Map(data.bids.filter((bid) => bid.copy_of).map((bid) => [bid.thread, bid.copy_of[0]]));
const ruleOf = (thread) => data.rules.find((rule) => rule.thread === (boundThreads.get(thread) ?? thread));
// As in a rule's figures, an event that the plant itself blocks does not count.
const isHeldBack = (request) => request.blocked_by.length > 0 && request.blocked_by.every(ruleOf);
const blockedBy = (rule, state) =>
  requestsOf(state).filter((one) => isHeldBack(one) && one.blocked_by.some((thread) => ruleOf(thread) === rule));

// A verdict that met a limit has no examples, and then any state in this page has to do.
function wayToABlock(rule, index) {
  const example = data.traces.find((one) => one.rule === index);
  if (example) return () => load(example);
  const state = [...numbers.keys()].find((one) => blockedBy(rule, one).length);
  if (state === undefined) return null;
  return () => {
    trace = undefined;
    goByShortestPath(state);
  };
}

// Each rule keeps its place, its size and its button, whose words alone change.
function listRules() {
  fill(part("rules"), data.rules.map((rule, index) => {
    rule.goThere = wayToABlock(rule, index);
    const element = button(() => element.matches("[aria-disabled=false]") && rule.goThere());
    return make("li", "", make("div", "", make("strong", "", rule.name), rule.sentence && `: ${rule.sentence}`), element);
  }));
}

function ruleLabel(rule, blocked) {
  if (blocked.length) {
    const more = blocked.length > 1 && ` and ${blocked.length - 1} more`;
    return [make("span", "", "Here it blocks ", code(blocked[0].event), more)];
  }
  if (rule.goThere) return ["Go to where it blocks"];
  return [rule.is_idle ? "It never blocks" : "It blocks nothing in this page"];
}

function drawRules(pressed) {
  const list = part("rules");
  data.rules.forEach((rule, index) => {
    const blocked = blockedBy(rule, here());
    const item = list.children[index];
    for (const shown of [item, document.querySelector(`.cards [data-rule="${index}"]`)]) {
      shown?.classList.toggle("lit", blocked.length > 0);
    }
    fill(item.lastChild, ruleLabel(rule, blocked)).setAttribute("aria-disabled", blocked.length > 0 || !rule.goThere);
  });
  const own = list.children[trace?.rule];
  const lit = own?.matches(".lit") ? own : list.querySelector(".lit");
  if (lit && !list.contains(pressed)) reveal(list, lit);
}
