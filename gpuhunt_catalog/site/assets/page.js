// Ties the form, the URL and the views together.
const VIEWS = new Map(Object.entries({ find: findView, where: whereView, when: whenView, health: healthView }));
const byId = (id) => document.getElementById(id);
const form = byId("filters");

function go(state) {
  history.replaceState(null, "", linkTo(state));
  draw();
}

function draw() {
  const state = readState(), now = Date.now(), focused = document.activeElement?.id;
  const view = VIEWS.has(state.view) ? state.view : "find";
  const offers = matching(state);
  const filtered = view !== "health" && !(view === "when" && state.offer);
  byId("asking").hidden = !filtered;
  // Word by word, so that no line breaks within a flag.
  byId("command").replaceChildren(...command(state).split(/( )/).map((word) => (word === " " ? word : el("span", {}, word))));
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo({ ...state, view: link.dataset.view, offer: "" });
    link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  const nothing = [el("p", { id: "total", role: "status" }, "No offer matches. ", el("a", { href: linkTo({ view }) }, "Clear the filters"))];
  byId("view").replaceChildren(...(filtered && !offers.length ? nothing : VIEWS.get(view)(offers, state, now)).filter(Boolean));
  if (focused) byId(focused)?.focus();

  const stale = DATA.providers.filter((provider) => isStale(provider, now)).map((provider) => provider.name);
  byId("stale").hidden = !stale.length;
  byId("stale").textContent = `Stale data: no recent check of ${stale.length > 4 ? counted(stale.length, "provider") : stale.join(", ")}.`;
  byId("written").textContent = `Written ${ago(DATA.written_at, now)} (${minute(DATA.written_at)}). Prices are USD an hour. Ages and chances are worked out as you look.`;
}

function follow() {
  const state = readState();
  for (const name of FILTERS) {
    const field = form.elements[name];
    if (field.type === "checkbox") field.checked = Boolean(state[name]);
    else field.value = state[name] ?? "";
  }
  draw();
}

const options = (values) => [...new Set(values)].filter(Boolean).sort().map((value) => el("option", { value }, value));
form.elements.gpu.append(...options(OFFERS.flatMap((offer) => [offer.gpu_name, model(offer)])));
form.elements.provider.append(...options(DATA.columns.provider.values));
byId("places").append(...options(["europe", "eu", "north-america", "asia", ...DATA.columns.country.values, ...DATA.columns.region.values]));

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  const value = (field) => (field.type === "checkbox" ? field.checked && "1" : field.validity.valid && field.value);
  go({ ...readState(), rows: "", ...Object.fromEntries(FILTERS.map((name) => [name, value(form.elements[name])])) });
});
byId("copy").addEventListener("click", () => {
  getSelection().selectAllChildren(byId("command"));
  navigator.clipboard?.writeText(byId("command").textContent).catch(() => {}); // If refused, it is at least selected.
});
addEventListener("hashchange", follow);
// Not under someone's keyboard focus, which redrawing would take away.
setInterval(() => byId("view").contains(document.activeElement) || draw(), 60000);
follow();
