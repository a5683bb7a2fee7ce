// Ties the form, the URL and the views together.
const byId = (id) => document.getElementById(id);
const form = byId("filters");

function go(state, { replacing = false } = {}) {
  if (replacing) history.replaceState(null, "", linkTo(state));
  else if (linkTo(state) !== (location.hash || "#")) history.pushState(null, "", linkTo(state));
  draw();
}

// The page stays where it is, and the keyboard goes on from the first of what was added.
function moreButton(text, state, rows) {
  const click = () => {
    const links = () => byId("view").querySelectorAll("a");
    const before = new Set(Array.from(links(), (link) => link.id));
    go({ ...state, rows });
    [...links()].find((link) => !before.has(link.id))?.focus({ preventScroll: true });
  };
  return el("button", { class: "more", id: "more", click }, text);
}

function contentOf(view, state, now) {
  if (view === "health") return healthView(now);
  if (view === "market") return marketView(state);
  if (view === "when" && state.offer) return offerView(state, now);
  const offers = matching(state);
  const remarks = remarksOn(state);
  const content = offers.length ? { find: findView, where: whereView, when: whenView }[view](offers, state, now) : [nothingMatches(state)];
  return [remarks.length > 0 && el("p", { class: "warn", id: "remarks" }, remarks.join(" ")), ...content];
}

// A view is drawn anew, also by the clock, and the visitor must not lose their place in it.
function keepingPlace(redraw) {
  const focused = document.activeElement?.id;
  const [down, across] = [scrollY, byId("map")?.scrollLeft];
  const opened = Array.from(document.querySelectorAll("details[open]"), (details) => details.id);
  redraw();
  for (const id of opened) byId(id)?.setAttribute("open", "");
  if (across) byId("map")?.scrollTo(across, 0);
  if (focused && document.activeElement?.id !== focused) byId(focused)?.focus({ preventScroll: true });
  if (down) scrollTo(0, down);
}

function draw() {
  const { state, problems } = readLink();
  const now = Date.now();
  const view = state.view ?? "find";
  for (const field of form.querySelectorAll("input")) {
    if (field.validity.badInput) problems.push(`What is typed for ${field.name} is ignored: it is no number.`);
  }
  byId("problems").hidden = !problems.length;
  byId("problems").textContent = problems.join(" ");
  byId("asking").hidden = view === "health" || Boolean(view === "when" && state.offer);
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo({ ...state, view: link.dataset.view, offer: "", rows: "" });
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  keepingPlace(() => {
    byId("commands").replaceChildren(...(view === "market" ? [] : commandsFor(state)));
    byId("view").replaceChildren(...contentOf(view, state, now).filter(Boolean));
  });

  const stale = DATA.providers.filter((provider) => isStale(provider, now)).map((provider) => provider.name);
  byId("stale").hidden = !stale.length;
  byId("stale").textContent = `Stale data: no recent check of ${stale.length > 4 ? counted(stale.length, "provider") : stale.join(", ")}.`;
  byId("written").textContent = words(
    `Written ${ago(DATA.written_at, now)} (${minute(DATA.written_at)}).`,
    "Prices are USD an hour. Ages and chances are worked out as you look.",
    DATA.store === null && "In a command, STORE stands for this catalog's address: ask whoever runs it.");
}

let typingIn = null; // A word typed into one field is one step for Back.

function follow() {
  const { given, state } = readLink();
  for (const name of FILTERS) {
    const field = form.elements[name];
    if (field.type === "checkbox") {
      field.checked = Boolean(state[name]);
      continue;
    }
    // A link may name a model or a provider that this catalog lacks. The list must not then say "Any".
    if (field.options && state[name] && ![...field.options].some((option) => option.value === state[name])) {
      field.append(el("option", { value: state[name] }, state[name]));
    }
    field.value = (field.type === "number" && /^-?\d+$/.test(given[name]) ? given[name] : state[name]) ?? "";
  }
  typingIn = null;
  draw();
}

const options = (values) => [...new Set(values)].filter(Boolean).sort().map((value) => el("option", { value }, value));
form.elements.gpu.append(...options(MODEL_NAMES.values()));
form.elements.provider.append(...options(DATA.columns.provider.values));
byId("places").append(...options(["europe", "eu", "north-america", "asia", ...DATA.columns.country.values, ...DATA.columns.region.values]));

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  const valueOf = (field) => (field.type === "checkbox" ? field.checked && "1" : field.value);
  const chosen = Object.fromEntries(FILTERS.map((name) => [name, valueOf(form.elements[name])]));
  const next = { ...readLink().state, rows: "", ...chosen };
  const [replacing, moves] = [typingIn === target, linkTo(next) !== (location.hash || "#")];
  if (moves) typingIn = ["text", "number"].includes(target.type) ? target : null;
  go(next, { replacing });
});
form.addEventListener("focusout", () => (typingIn = null));
// A link opens at the top, and Back returns to where it was clicked. The browser cannot do that: the view is not drawn yet.
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ down: scrollY }, ""), { capture: true });
addEventListener("hashchange", () => {
  follow();
  scrollTo(0, history.state?.down ?? 0);
});
setInterval(draw, 60000);
follow();
