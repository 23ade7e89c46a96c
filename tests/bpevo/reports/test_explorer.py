"""Stepping through a program in a page, held against the runtime in a real browser."""

import json
import random
import re
import shutil
from pathlib import Path

import bppy
import pytest

import bpevo
from bp import Event, Program, ProgramError, choose, named, sync
from bpevo.reports.programs import check_page
from games import O
from verification import check
from verification.checker.result import CheckResult
from verification.excerpts import building, making, models
from verification.excerpts.making import check_with_excerpt
from verification.loading import load_program

SIZES = [(390, 844), (844, 390), (1280, 800), (800, 1280)]
MARKUP = '</script><img src=x onerror="console.log(1)">\x1b'
RULES = """name: exact
rules:
- {name: first, block: start1, when: "since(finish1, start2)"}
- {name: work, block: start2, when: "not since(finish1, start2)"}
"""
LADDER_MODEL = """plant ladder:
  controllable up;
  disc int[0..7] rung = 0;
  disc int[0..4] model in any;
  location: initial; marked; edge up when rung < 7 do rung := rung + 1;
end
"""
LADDER_PROGRAM = """from bp import Event, Program, sync

def climber():
    for _ in range(7):
        yield sync(request=Event("ladder.up"))

program = Program()
program.add(climber)
program.entity("ladder", rung=0, model=0)
program.start_in("the ladder", [{"ladder": {"model": model}} for model in range(5)])
program.effect("ladder.up", lambda c, _: c.update("ladder", rung=c["ladder"].rung + 1))
"""
LADDER_RULES = """rules:
- {name: top, block: ladder.up, when: [ladder.rung == 6, ladder.model == 4]}
- {name: idle, block: ladder.up, when: [ladder.rung == 9]}
"""
# Takes each step by its button, and reads what the page then shows.
WALK = """steps => {
  const all = (within, query) => [...within.querySelectorAll(query)];
  const texts = (within, query) => all(within, query).map((one) => one.textContent);
  const items = (name) => all(document, `#x-${name} li:not(.more)`);
  const alive = (name) => items(name).filter((item) => !item.querySelector(":scope > del"));
  const byName = (name, read) =>
    Object.fromEntries(alive(name).map((item) => [texts(item, "strong")[0], read(item)]));
  const read = () => ({
    selectable: [...new Set(items("events").map((item) => texts(item, "code")[0]))].sort(),
    refused: Object.fromEntries(items("refused").flatMap((item) =>
      texts(item, ":not(.why, .why *) > code").map((event) => [event, texts(item, ".why")[0]]))),
    bids: byName("threads", (item) =>
      ["request", "wait_for", "block"].map((role) => texts(item, `.${role} code`))),
    context: byName("context", (item) => texts(item, ":not(del) > code")),
    lit: texts(document, "#x-rules .lit strong"),
    notice: texts(document, "#x-notices")[0],
  });
  const picker = document.getElementById("x-traces");
  picker.selectedIndex = picker.length - 1;
  picker.dispatchEvent(new Event("change"));
  return steps.map(([event, choices]) => {
    if (event === "start" && !choices.length) return read();
    const made = (one) => texts(one, "small")[0].split("; ").filter((x) => x.includes(" chose "))
      .map((text) => text.replace(/^then /, "")).sort().join();
    all(document, "#x-events button").filter((one) => texts(one, "code")[0] === event)
      .find((one) => made(one) === choices.sort().join()).click();
    return read();
  });
}"""


def program_of(*threads):
    program = Program()
    for thread in threads:
        program.add(thread)
    return program


def shop():
    """Has priorities, an event set, live copies, choices from the start on, and a failure."""

    def customer():
        for _ in range((yield choose([2, 3]))):
            yield sync(request=Event("order", (yield choose(["tea", "cake"]))))

    def serve(order):
        yield sync(request=Event("serve", order.id), priority=order.id == "tea")

    def owner():
        while True:
            yield sync(request=Event("rest"), wait_for=named("order"))
            yield sync(request=Event("work"), block=named("serve"))

    def place(context, event):
        context.update(event.data, waiting=context[event.data].waiting + 1)

    program = program_of(customer, owner)
    program.entity("tea", "dish", waiting=0)
    program.entity("cake", "dish", waiting=0)
    program.query("ordered", lambda dish: dish.waiting > 0)
    program.bind("ordered", serve)
    program.effect("order", place)
    program.effect("serve", lambda context, event: context.update(event.data, waiting=0))
    program.always("a short queue", lambda context: context["cake"].waiting < 3)
    return program


def bppy_taps():
    @bppy.thread
    def pour(name):
        for _ in range(2):
            litres = yield bppy.choice({1: 0.5, 2: 0.5})
            yield bppy.sync(request=bppy.BEvent(name, {"litres": litres}))

    @bppy.thread
    def mix():
        while True:
            yield bppy.sync(waitFor=bppy.All(), block=bppy.EventSet(lambda e: e.name == "cold"))
            yield bppy.sync(waitFor=bppy.All())

    strategy = bppy.SimpleEventSelectionStrategy
    return bpevo.from_bppy(
        lambda: bppy.BProgram([pour("hot"), pour("cold"), mix()], None, strategy())
    )


def leaky():
    """Shares a list, so the checker refuses to search it, and plain runs find its failure."""
    written = []

    def reader():
        yield sync(request=Event("read"))
        assert not written

    def writer():
        yield sync(request=Event("write", (yield choose([1, 2]))))
        written.append(1)

    return program_of(reader, writer)


def counter(last=None):
    def count():
        number = 0
        while number != last:
            yield sync(request=[Event("up"), Event("again")][: 1 if last else 2])
            number += 1
        raise ValueError("too far")

    return program_of(count)


def seen_by(run):
    """What the runtime has in a state, and the events that it refuses with the reason."""
    bids = {name: thread.statement for name, thread in run._machine.threads.items()}
    refused = {}
    for event in {event for bid in bids.values() for event in bid.request}:
        if not (why := run.why_not(event)).selectable:
            refused[str(event)] = sorted(why.blocked_by) or "outranked"
    return {
        "selectable": sorted(map(str, run.selectable())),
        "refused": refused,
        "bids": {
            name: [list(map(str, role)) if type(role) is tuple else [] for role in bid[:3]]
            for name, bid in bids.items()
        },
        "context": {
            entity.id: [repr(v) for k, v in vars(entity).items() if k not in ("id", "kind")]
            for entity in run.context
        },
    }


def walked(program, seed):
    """Return a seeded run's steps, what the runtime has after each, and any failure."""
    picker, states, failure = random.Random(seed), [], None
    with program.start(seed=seed) as run:
        states.append(seen_by(run))
        try:
            while run.selectable() and len(states) < 12:
                run.step(picker.choice(run.selectable()))
                states.append(seen_by(run))
        except ProgramError as error:
            failure = error.summary
        trace = run.trace
    steps = [[event, []] for event in ("start", *map(str, trace))]
    for step, thread, _, value in trace.choices:
        steps[step][1].append(f"{thread} chose {value!r}")
    return steps, states, failure


def assert_agrees(page, make, seeds, rules=()):
    """Walk the page beside the runtime, and return the kinds of thing that came up."""
    met = set()
    for seed in range(seeds):
        steps, states, failure = walked(make(), seed)
        shown = page.evaluate(WALK, steps)
        if failure:
            assert failure in shown.pop()["notice"]
            met.add("failure")
        for own, wanted in zip(shown, states, strict=True):
            requested = {event for bid in wanted["bids"].values() for event in bid[0]}
            for event, why in list(own["refused"].items()):
                met.add(why.split()[0])
                if why == "not requested by any b-thread":
                    assert event not in requested
                    del own["refused"][event]
                elif why.startswith("its priority"):
                    own["refused"][event] = "outranked"
                else:
                    own["refused"][event] = sorted(why.removeprefix("blocked by ").split(", "))
            assert {key: own[key] for key in wanted} == wanted
            blockers = {name for names in wanted["refused"].values() for name in names}
            assert own["lit"] == [
                name for name, thread in dict(rules).items() if thread in blockers
            ]
            met |= set(own["lit"])
    return met


def data_of(path):
    return json.loads(re.search(r'id="x-data">(.*?)</script>', path.read_text())[1])


@pytest.fixture
def philosophers(root):
    return lambda name: load_program(f"{root}/examples/philosophers.py:{name}")


@pytest.fixture
def factory(cases):
    shutil.copy(cases / "factory.py", ".")
    Path("exact.yaml").write_text(RULES)
    Path("lax.yaml").write_text("rules: []\n")


@pytest.mark.parametrize(
    ("make", "seeds", "kinds"),
    [
        (shop, 8, {"blocked", "its", "not", "failure"}),
        (bppy_taps, 6, {"blocked", "not"}),
        (leaky, 6, {"failure", "not"}),
    ],
)
def test_the_page_shows_what_the_runtime_does(visit, make, seeds, kinds):
    page = visit(bpevo.report(make()))
    assert assert_agrees(page, make, seeds) == kinds
    remark = page.inner_text(".x-remark")
    assert "holds every run" in remark
    assert ("come from plain runs" in remark) == (make is leaky)


def test_the_rule_that_blocks_lights_up(visit, factory):
    page = visit(bpevo.report("exact.yaml", plant="factory.py"))

    def closed_loop():
        program = load_program("factory.py")
        program.include(bpevo.controller("exact.yaml"))
        return program

    # The plant has a b-thread called `first` too.
    rules = {"first": "first #2", "work": "work"}
    assert assert_agrees(page, closed_loop, 3, rules) >= set(rules)
    page.click("#x-reset")
    assert page.locator(".cards .lit h3").all_inner_texts() == ["work"]
    page.click("#x-rules button")
    assert page.inner_text("#x-traces :checked") == "1. Where first blocks, 2 steps"
    assert page.locator("#x-steps code").all_inner_texts() == ["start1", "finish1"]
    assert page.locator(".cards .lit h3").all_inner_texts() == ["first"]


def test_one_branches_off_a_counterexample_by_keyboard(visit, philosophers):
    program = philosophers("naive")
    trace = list(map(str, check(program).violation.trace))
    page = visit(bpevo.report(program), 1280, 800)
    steps, press = page.locator("#x-steps code"), page.keyboard.press
    assert steps.all_inner_texts() == trace
    assert page.inner_text("#x-notices").startswith("Deadlock")
    assert page.locator("#x-graph g").count() == 26
    assert page.locator("#x-graph g.here.bad").count() == 1
    for key in ("ArrowLeft", *["Tab"] * 6):  # Past the four buttons and the path, to an event.
        press(key)
    assert page.inner_text("#x-status").startswith("After step 2 of 3")
    other = page.inner_text(":focus code")
    press("Enter")
    assert steps.all_inner_texts() == [*trace[:2], other] != trace
    assert page.inner_text("#x-trace").startswith("You have left the counterexample")
    assert page.locator("#x-events :focus").count() == 1
    press("ArrowLeft")
    press("ArrowLeft")
    assert page.inner_text("#x-status").startswith("After step 1 of 3")
    page.focus("#x-reset")
    press("Enter")
    assert steps.all_inner_texts() == trace
    assert page.inner_text("#x-status") == "At the start, 3 steps ahead: state 1"


def test_a_lasso_goes_round(visit):
    def dawdler():
        yield sync(request=Event("wake"))
        while True:
            yield sync(request=Event("yawn"), hot=True)
            yield sync(request=Event("stretch"), hot=True)

    page = visit(bpevo.report(program_of(dawdler)))
    assert page.locator("#x-steps .looped code").all_inner_texts() == ["yawn", "stretch"]
    assert page.inner_text("#x-status") == "After step 3 of 3: state 2"
    page.click("#x-forward")
    assert page.inner_text("#x-status") == "After step 2 of 3: state 3"


def test_an_unanswered_trigger_is_shown_where_the_world_could_go_on(visit):
    def ringer():
        while True:
            yield sync(request=Event("ring"))

    program = program_of(ringer)
    program.environment("ring")
    program.leads_to("answered", "ring", "open")
    page = visit(bpevo.report(program))
    assert "ring at step 1 is never followed by open" in page.inner_text("#x-trace")
    assert page.inner_text("#x-notices").startswith("The run may stop here")
    assert page.inner_text("#x-events .tag") == "environment"
    assert page.locator("#x-events button code").all_inner_texts() == ["ring"]


def test_the_hot_thread_comes_first_among_many_with_what_it_lacks(visit):
    def busy(number):
        while True:
            yield sync(request=Event("spin", number), block=Event("eat"))

    def starving():
        yield sync(request=Event("eat"), hot=True)

    program = Program()
    for number in range(15):
        program.add(busy, number, name=f"busy {number}")
    program.add(starving)
    program.sometimes("a spin", "spin")
    page = visit(bpevo.report(program))
    assert page.inner_text("#x-threads > li strong") == "starving"
    for place in (".verdict", "#x-trace"):
        assert "starving requests eat, and never gets it" in page.inner_text(place)
    assert page.locator("#x-traces option").all_inner_texts()[:2] == [
        "1. Hot cycle: starving, 1 step",
        "2. Example of 'a spin', 1 step",
    ]


def test_the_verdict_counts_the_violations_of_which_it_shows_the_first(philosophers):
    page = bpevo.report(philosophers("hungry"), check={"all_violations": True})
    assert "hot cycle (the first of 3)" in page.read_text()


def test_a_live_copy_says_why_it_started_and_ended(visit):
    def clerk():
        yield sync(request=[Event(name) for name in ("pay", "shred", "strike", "nod", "sack")])

    def remind(bill):
        yield sync(wait_for=Event("nod"), interrupt=Event("strike"))

    def audit(bill):
        yield sync(interrupt=named("sack"))

    program = program_of(clerk)
    program.entity("gas", is_paid=False)
    program.query("unpaid", lambda bill: not bill.is_paid)
    program.bind("unpaid", remind)
    program.bind("unpaid", audit)
    program.effect("pay", lambda context, _: context.update("gas", is_paid=True))
    program.effect("shred", lambda context, _: context.remove("gas"))
    page = visit(bpevo.report(program))
    assert "a live copy for gas, started by the query “unpaid”" in page.inner_text("#x-threads")
    for event, thread, why in [
        ("pay", "remind", "gas left the query “unpaid”"),
        ("shred", "remind", "gas was removed, and so left the query “unpaid”"),
        ("strike", "remind", "strike interrupted it"),
        ("nod", "remind", "it ran to its end"),
        ("sack", "audit", "sack interrupted it"),
    ]:
        page.evaluate(WALK, [["start", []], [event, []]])
        assert page.inner_text(f"#x-threads li:has(del:has-text('{thread}')) small") == why


@pytest.mark.parametrize("plant", ["ladder.cif", "ladder.py"])
def test_each_rule_is_seen_blocking_however_far_away(monkeypatch, plant):
    monkeypatch.setattr(making, "MOST_STATES", 2)
    monkeypatch.setattr(models, "MOST_STATES", 2)
    monkeypatch.setattr(models, "MOST_BRANCHES", 2)
    Path("ladder.cif").write_text(LADDER_MODEL)
    Path("ladder.py").write_text(LADDER_PROGRAM)
    Path("rules.yaml").write_text(LADDER_RULES)
    data = data_of(bpevo.report("rules.yaml", plant=plant, controllable="ladder.up"))
    (example,) = [trace for trace in data["traces"] if trace["rule"] is not None]
    assert example["title"] == "Where top blocks"
    # Its first move picks the last of the ladders, the only one on which the rule blocks.
    assert (len(example["moves"]), example["skipped"]) == (1 + 6, 0)
    assert [rule["is_idle"] for rule in data["rules"]] == [False, True]


def test_a_rule_is_not_lit_for_an_event_that_the_plant_blocks_anyway(visit):
    Path("ladder.cif").write_text(
        LADDER_MODEL.replace("rung = 0", "rung = 7").replace(" in any", "")
    )
    Path("rules.yaml").write_text("rules: [{block: ladder.up}]")
    page = visit(bpevo.report("rules.yaml", plant="ladder.cif"))
    assert page.inner_text("#x-refused mark") == "rule 1"
    assert page.inner_text("#x-rules li:not(.lit) button") == "It never blocks"


def press_in_place(page, selector):
    """Click a button, assert that neither it nor the page moves, and return the point."""
    corner = """selector => {
      const { x, y } = document.querySelector(selector).getBoundingClientRect();
      return [x, y, scrollY];
    }"""
    page.eval_on_selector(selector, "one => one.scrollIntoView({block: 'nearest'})")
    x, y, scrolled = page.evaluate(corner, selector)
    page.mouse.click(x + 9, y + 9)
    assert page.evaluate(corner, selector) == [x, y, scrolled], selector
    return x + 9, y + 9


def test_no_button_moves_when_it_is_pressed(visit, factory):
    path = bpevo.report("exact.yaml", plant="factory.py")
    for width in (390, 1200):
        page = visit(path, width, 500)
        point = press_in_place(page, "#x-rules button")
        page.mouse.click(*point)  # The second half of a double click.
        assert page.inner_text("#x-status").startswith("After step 2 of 2")
        assert page.inner_text("#x-rules .lit button") == "Here it blocks start1"
        for button in ("#x-back", "#x-reset", "#x-steps li + li button", "#x-last"):
            press_in_place(page, button)
        # The events are others after a step, but they begin in the same place.
        press_in_place(page, "#x-events button")
        assert page.inner_text("#x-event") == "Last event: start2"
        assert 0 <= page.locator("#x-event").bounding_box()["y"] < 500


def test_a_huge_count_is_rounded():
    result = CheckResult("holds", 3**60, 3**61, rests_on=(f"an audit of 1,200 of {3**61:,} steps",))
    page = check_page("large", result, building.Excerpt())
    assert "<dd>an audit of 1,200 of about 1.27e29 steps</dd>" in page
    assert "<dd>about 4.24e28 states, about 1.27e29 transitions</dd>" in page


def test_a_users_text_stays_text_and_fits_every_screen(visit):
    def talker():
        yield sync(request=Event(MARKUP + "w" * 200, (yield choose([MARKUP, 1]))))
        raise ValueError(MARKUP)

    program = Program()
    program.add(talker, name=MARKUP)
    program.entity(MARKUP, MARKUP, text=MARKUP * 9)
    path = bpevo.report(program)
    assert "\x1b" not in path.read_text()
    page = visit(path)
    assert page.inner_text("#x-threads strong") == MARKUP.replace("\x1b", "\\x1b")
    assert_nothing_is_clipped(page)
    page.click("#x-back")
    assert_nothing_is_clipped(page)
    assert page.locator("img").count() == 0


def assert_nothing_is_clipped(page):
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        assert clipped(page) == []


def clipped(page):
    return page.evaluate(
        """dispatchEvent(new Event("resize"));
        [...document.querySelectorAll("main *:not(svg *, option)")]
          .filter((one) => one.getBoundingClientRect().right > innerWidth
            || one.clientWidth && one.scrollWidth > one.clientWidth + 1)
          .map((one) => one.outerHTML.slice(0, 80))"""
    )


def test_a_runs_page_loads_its_stored_trace_and_fits_every_screen(visit, factory):
    run = bpevo.evolve("controller", plant="factory.py", generations=0, out="run")
    stored = bpevo.load_run("run", plant="factory.py").verification.counterexample
    assert data_of(run.folder / "report.html")["traces"][0]["ending"] == stored.message
    page = visit(bpevo.report("run", plant="factory.py"))
    assert page.locator("#x-steps code").all_inner_texts() == list(map(str, stored.trace))
    assert_nothing_is_clipped(page)
    assert "<script" not in run._repr_html_()


def test_an_endless_program_says_where_the_page_ends(visit, monkeypatch):
    monkeypatch.setattr(making, "MOST_STATES", 5)
    page = visit(bpevo.report(counter(), max_states=3))
    assert page.inner_text(".verdict h2").startswith("INCOMPLETE")
    assert "only a part of the program, in 5 states" in page.inner_text(".x-remark")
    last = page.evaluate(WALK, [["start", []], *[["up", []]] * 4])[-1]
    assert last["selectable"] == ["again", "up"]
    assert page.locator("#x-events .beyond").count() == 2
    assert page.locator("#x-events button").count() == 0


def test_a_long_counterexample_keeps_its_end(visit, monkeypatch):
    monkeypatch.setattr(making, "MOST_STATES", 5)
    monkeypatch.setattr(building, "MOST_STEPS", 10)
    page = visit(bpevo.report(counter(last=40)))
    assert page.inner_text("#x-status") == "After step 40 of 40: a failure"
    page.click("#x-reset")
    assert page.inner_text("#x-status").startswith("After step 30 of 40")
    assert "without its beginning" in page.inner_text("#explorer")
    page.select_option("#x-traces", index=1)
    assert page.inner_text("#x-status") == "At the start: state 1"


def test_large_states_make_a_page_with_fewer(monkeypatch):
    monkeypatch.setattr(building, "MOST_CHARACTERS", 20_000)
    program = counter()
    program.entity("log", text="")
    program.effect(
        "up", lambda context, _: context.update("log", text=context["log"].text + "up" * 50)
    )
    assert 20_000 < len(json.dumps(data_of(bpevo.report(program, max_states=3)))) < 40_000


def test_a_step_that_never_ends_costs_only_the_branches(monkeypatch):
    def wanderer():
        if (yield sync(request=[Event("fall"), Event("stray")])).name == "fall":
            raise ValueError("fell")
        yield sync(request=Event("on"))
        yield sync(request=Event("further"))
        while True:
            pass

    monkeypatch.setattr(making, "PATIENCE_SECONDS", 1)
    result, excerpt = check_with_excerpt(program_of(wanderer))
    assert result.verdict == "violated"
    assert excerpt.ran_out_of_time
    assert [state.failure for state in excerpt.states] == [result.violation.message, None]


def test_the_command_writes_the_page_and_keeps_its_status(command, factory):
    done = command("check", "factory.py", "--all-violations", "--report", "page.html", "--json")
    assert (done.returncode, done.json["report"]) == (1, "page.html")
    endings = [trace["ending"] for trace in data_of(Path("page.html"))["traces"]]
    assert endings == [violation["message"] for violation in done.json["violations"]]
    done = command("check", "factory.py", "--report", "factory.py")
    assert (done.returncode, "ends in .html" in done.stderr) == (2, True)


def test_a_program_given_as_a_player_is_sent_to_the_checker(command, root):
    done = command("report", root / "examples/hot_cold.py")
    assert done.returncode == 2
    assert "is for `bpevo check" in done.stderr


def test_the_verdict_names_the_invariant_that_is_broken():
    program = Program()
    program.always("all is well", lambda context: False)
    page = bpevo.report(program, check={}).read_text("utf-8")
    assert "is false. Here: invariant &#39;all is well&#39; does not hold" in page


def test_a_program_that_plays_is_still_a_player():
    def centre():
        yield sync(request=O(5))

    assert 'id="explorer"' not in bpevo.report(program_of(centre)).read_text()
    assert 'id="explorer"' in bpevo.report(program_of(centre), check={}).read_text()


def test_the_checks_options_are_passed_on(philosophers):
    page = bpevo.report(philosophers("naive"), check={"deadlocks": False}).read_text()
    assert "HOLDS" in page
    assert "<dt>not checked</dt><dd>deadlocks" in page
    assert "26 states, 51 transitions" in page
    assert "every run of the program, in 26 states" in page
