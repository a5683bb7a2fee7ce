// The form shows the state that the view applies, and writes each change into the link.
const form = byId("filters");
let typingIn = null; // This is the field that is being typed in. All that is typed there is one step for Back.

function showForm(state, typed) {
  const fields = FIELDS_OF[state.view];
  const options = (pairs) => pairs.map(([value, text = value]) => el("option", { value }, text));
  // A link may name a model or a provider that this catalog lacks, and the list must not then say "Any".
  const anyOr = (names, chosen) => options([["", "Any"], ...[...new Set([...names, chosen])].filter(Boolean).sort().map((name) => [name])]);
  show(byId("gpu"), anyOr(hasOnlyFamilies(state.view) ? MODELS.values() : MODELS.keys(), state.gpu));
  show(byId("provider"), anyOr(PROVIDERS.keys(), state.provider));
  show(byId("market"), options([...(state.view === "find" ? [["", "Any"]] : []), ["on-demand", "On demand"], ["spot", "Spot"]]));
  byId("asking").hidden = !fields.length;
  byId("job").hidden = state.view !== "plan";
  for (const key of [...FILTERS, ...JOB]) {
    const field = byId(key);
    field.labels[0].hidden = !fields.includes(key);
    if (field.type === "checkbox") field.checked = Boolean(state[key]);
    else if (field !== typingIn) field.value = (field.options || !fields.includes(key) ? state[key] : typed[key]) ?? "";
  }
  const folded = fields.filter((key) => byId(key).labels[0].matches(".extra") && typed[key]).length;
  show(byId("unfold"), words(form.matches(".unfolded") ? "Fewer filters" : "More filters", folded && `(${folded} set)`));
}

byId("unfold").addEventListener("click", ({ target }) => {
  target.ariaExpanded = form.classList.toggle("unfolded");
  draw();
});
byId("region").addEventListener("focus", () => {
  const places = ["europe", "eu", "north-america", "asia", ...DATA.columns.country.values, ...REGIONS];
  show(byId("places"), [...new Set(places)].filter(Boolean).map((value) => el("option", { value })));
});
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("focusout", () => (typingIn = null));
form.addEventListener("input", ({ target }) => {
  const replacing = typingIn === target;
  typingIn = target.type === "text" ? target : null;
  go({ rows: "", quote: "", [target.name]: target.type === "checkbox" ? target.checked && "1" : target.value }, { replacing });
});
