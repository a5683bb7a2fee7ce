// The visitor's choices live in the URL's fragment, so that a link shares them and Back undoes them.
const IS_SERVED = Boolean(document.body.dataset.served);
const LASTING_FILTERS = ["gpu", "count", "memory", "region", "provider", "market", "network-volume"];
const FILTERS = [...LASTING_FILTERS, "in-stock"];
const JOB = ["hours", "nodes", "disk", "egress", "data", "model"];
// A static page carries the library's charts for each GPU family and market, and cannot ask for other filters.
const CHART_FILTERS = IS_SERVED ? LASTING_FILTERS : ["gpu", "market"];
// These are the fields that each view applies. The form hides the others.
const FIELDS_OF = { find: FILTERS, plan: [...FILTERS, ...JOB], where: LASTING_FILTERS, when: CHART_FILTERS, market: CHART_FILTERS, health: [], offer: [] };

const oneOf = (...choices) => [(text) => choices.includes(text), `one of ${choices.join(", ")}`];
const wholeUpTo = (most) => [(text) => /^[1-9]\d*$/.test(text) && text <= most, `a whole number from 1 to ${most}`];
const anyText = [(text) => text.length <= 500, "at most 500 characters"];

// Each key of a link has a test of its value, and a description of the values that pass.
const KEYS = new Map(Object.entries({
  view: oneOf("find", "plan", "where", "when", "market", "health"),
  ...Object.fromEntries(["offer", "quote", "gpu", "region", "provider", ...JOB].map((key) => [key, anyText])),
  count: wholeUpTo(512),
  memory: wholeUpTo(9999),
  nodes: wholeUpTo(9999),
  market: oneOf("on-demand", "spot"),
  "in-stock": oneOf("1"),
  "network-volume": oneOf("1"),
  span: oneOf("day", "week", "month"),
  sort: oneOf("gpu", "place", "price", "each", "stock", "age", "chance", "week"),
  reverse: oneOf("1"),
  rows: wholeUpTo(999999),
}));

const linkTo = (state) => "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));
const inLink = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const linkWith = (changes) => linkTo({ ...readLink().chosen, ...changes });
const fieldName = (key) => (FILTERS.includes(key) || JOB.includes(key) ? [...byId(key).labels[0].childNodes].find((node) => node.data?.trim()).data.trim() : key);
const spelling = (name) => name.toUpperCase().replace(/[ _-]/g, "");

// Return the model that a text such as "4090" or "nvidia h100-sxm" names, or the text itself if it names none.
function modelCalled(text) {
  const spelled = spelling(text).replace(/^(NVIDIA|AMD)?(GEFORCE|TESLA)?/, "");
  const names = new Map([...DATA.gpu_aliases, ...Array.from(MODELS.keys(), (name) => [spelling(name), name])]);
  return names.get(spelled) ?? text;
}

// A link may give `gpu` as the command takes it, such as H100:8, 8xH100 or 24GB.., which sets up to three fields.
function splitGpu(text) {
  const fields = { gpu: "" };
  for (const part of text.replace(/^(\d+) ?x ?/i, "$1:").split(":").map((piece) => piece.trim())) {
    const memory = /^(\d+) ?GB?(\.\.|\+)?$/i.exec(part);
    if (memory && memory[2]) fields.memory = memory[1];
    else if (/^\d{1,3}$/.test(part)) fields.count = part;
    else fields.gpu = words(fields.gpu, part);
  }
  return { ...fields, gpu: gpuChoices(fields.gpu).map(({ name, size }) => words(name, size && `${size}GB`)).join() };
}

// Return each model or vendor in a text such as "H100,A100-80GB" or "amd", with its size if the text gives one.
function gpuChoices(text = "") {
  return text.split(",").map((choice) => {
    const [, name, size] = /^(.*?)(?:[ -]+(\d+) ?GB)?$/is.exec(choice.trim());
    return { name: isVendor(name.toLowerCase()) ? name.toLowerCase() : name && modelCalled(name), size };
  });
}

const isVendor = (name) => DATA.columns.gpu_vendor.values.includes(name);

// Return what the link holds as `typed`, the usable part as `chosen`, and in `problems` why the rest is not usable.
function readLink() {
  const typed = inLink();
  if (typed.gpu && !MODELS.has(typed.gpu)) Object.assign(typed, splitGpu(typed.gpu));
  if (typed.provider) typed.provider = new Map(DATA.provider_aliases).get(spelling(typed.provider).toLowerCase()) ?? typed.provider.toLowerCase();
  const chosen = {};
  const problems = [];
  for (const [key, value] of Object.entries(typed)) {
    const [isValid, takes] = KEYS.get(key) ?? [];
    if (!isValid) {
      problems.push({ text: `"${key}" is ignored, because the page has no such setting.` });
      delete typed[key];
    } else if (isValid(value.trim())) {
      chosen[key] = value.trim();
    } else if (value.trim()) {
      problems.push({ key, text: `${fieldName(key)} must be ${takes}, so "${value}" is ignored.` });
    }
  }
  return { typed, chosen, problems };
}

// Return the state that the chosen view applies. The link keeps the other choices, for the views that use them.
function applied(chosen) {
  const view = chosen.offer ? "offer" : (chosen.view ?? "find");
  const state = { span: view === "offer" ? "month" : "week", ...chosen, view };
  for (const key of [...FILTERS, ...JOB]) if (!FIELDS_OF[view].includes(key)) delete state[key];
  if (view !== "find") state.market ||= "on-demand"; // Only Find is a plain list. The other views give advice.
  const familyOf = ({ name }) => (isVendor(name) ? [] : (MODELS.get(name) ?? name));
  if (hasOnlyFamilies(view) && state.gpu) state.gpu = gpuChoices(state.gpu).flatMap(familyOf).join();
  return state;
}

const hasOnlyFamilies = (view) => !IS_SERVED && ["when", "market"].includes(view);
