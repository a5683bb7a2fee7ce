// This file ties the link, the form and the views together.
const places = new Map(); // For each entry of the browser's history, this holds the scroll position and the focus.
let entry = null; // This is the key of the entry that is shown.
let afterDrawing = null; // This function moves the focus and the scroll position, once the view has all its answers.

function leaveEntry() {
  places.set(entry, { down: scrollY, focus: document.activeElement?.id });
}

// Change the link, and stay at the same place on the page.
function go(changes, { replacing = false } = {}) {
  const link = linkWith(changes);
  if (replacing) {
    history.replaceState(history.state, "", link);
  } else if (link !== (location.hash || "#")) {
    leaveEntry();
    history.pushState((entry = Math.random()), "", link);
  }
  draw();
}

// After this button, the keyboard goes on from the first link that was added.
function moreButton(text, rows) {
  const click = () => {
    const links = () => [...byId("view").querySelectorAll("a")];
    const [before, down] = [new Set(links().map((link) => link.id)), scrollY];
    afterDrawing = () => {
      links().find((link) => !before.has(link.id))?.focus({ preventScroll: true });
      scrollTo(0, down);
    };
    go({ rows });
  };
  return el("button", { class: "more", id: "more", click }, text);
}

function contentOf(state, now) {
  const ofTheList = { find: findView, where: whereView }[state.view];
  if (!ofTheList) return { plan: planView, when: whenView, market: marketView, health: healthView, offer: offerView }[state.view](state, now);
  const offers = matching(state);
  const remarks = remarksOn(state);
  return [el("p", { class: "warn", id: "remarks", hidden: !remarks.length && "" }, remarks.join(" ")), offers.length ? ofTheList(offers, state, now) : nothingMatches(state)];
}

function showBanner(id, text, ...more) {
  byId(id).hidden = !text;
  show(byId(id), text, more);
}

function draw() {
  const { typed, chosen, problems } = readLink();
  const state = applied(chosen);
  const now = Date.now();
  const isShown = ({ key }) => FIELDS_OF[state.view].includes(key) || ![...FILTERS, ...JOB].includes(key);
  showBanner("problems", words(...problems.filter(isShown).map((problem) => problem.text), ...unknownNames(state)));
  showBanner("troubles", troubleSentences(now), " ", el("a", { id: "to-health", href: linkWith({ view: "health", offer: "" }) }, "See Health."));
  for (const link of document.querySelectorAll("header nav a")) {
    link.href = linkWith({ view: link.dataset.view, offer: "", rows: "", quote: "" });
    link.ariaCurrent = link.dataset.view === state.view ? "page" : null;
  }
  showForm(state, typed);
  wanted = new Set();
  show(byId("view"), el("div", { id: `${state.view}-view` }, contentOf(state, now)));
  show(byId("written"), words(
    IS_SERVED ? "This page keeps itself up to date." : `This page was written ${ago(DATA.written_at, now)}, on ${minute(DATA.written_at)}.`,
    "Prices are USD an hour, and times are UTC.",
    !STORE_OPTIONS && "In a command, replace STORE with this catalog's address, which its operator can give you."));
  if (afterDrawing && !byId("waiting")) {
    afterDrawing();
    afterDrawing = null;
  }
}

// A link opens at the top, and Back returns to where the visitor was. The browser cannot do that, as the view is not drawn yet.
function follow() {
  const { down = 0, focus } = places.get(history.state) ?? {};
  leaveEntry();
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  typingIn = null;
  afterDrawing = () => {
    byId(focus)?.focus({ preventScroll: true });
    scrollTo(0, down);
  };
  draw();
}

history.scrollRestoration = "manual";
load(JSON.parse(byId("catalog").textContent));
follow();
addEventListener("popstate", follow);
addEventListener("resize", draw);
setInterval(draw, 60000);
if (IS_SERVED) setTimeout(refresh, REFRESH_EVERY);
