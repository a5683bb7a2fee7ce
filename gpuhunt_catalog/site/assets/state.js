// What the visitor has chosen. It lives in the URL's fragment, so that a link shares it and Back undoes it.
const FILTERS = ["gpu", "count", "memory", "region", "provider", "market", "in-stock", "network-volume"];

const oneOf = (...choices) => [(text) => choices.includes(text), `one of ${choices.join(", ")}`];
const wholeUpTo = (most) => [(text) => /^[1-9]\d*$/.test(text) && text <= most, `a whole number from 1 to ${most}`];
const anyText = [(text) => text.length <= 500, "at most 500 characters"];

// Each key, with a test of its value and what it takes.
const KEYS = new Map(Object.entries({
  view: oneOf("find", "where", "when", "market", "health"),
  offer: anyText,
  gpu: anyText,
  count: wholeUpTo(512),
  memory: wholeUpTo(9999),
  region: anyText,
  provider: anyText,
  market: oneOf("on-demand", "spot"),
  "in-stock": oneOf("1"),
  "network-volume": oneOf("1"),
  sort: oneOf("gpu", "place", "price", "each", "stock", "age", "chance", "week"),
  reverse: oneOf("1"),
  rows: wholeUpTo(999999),
}));

// A link that is typed by hand may spell a name as the command takes it: h100, or RTX 4090.
const spelling = (name) => name.toLowerCase().replace(/[ _-]/g, "");
const MODEL_NAMES = new Map([...new Set(OFFERS.flatMap((offer) => [offer.gpu_name, model(offer)]))].map((name) => [spelling(name), name]));

const linkTo = (state) => "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));

// `given` is all that the link holds, `state` what of it can be used, and `problems` says why not the rest.
function readLink() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const state = {};
  const problems = [];
  for (const [key, value] of Object.entries(given)) {
    if (!KEYS.has(key)) {
      problems.push(`"${key}" is ignored: the page has no such setting.`);
      continue;
    }
    const [isValid, takes] = KEYS.get(key);
    if (isValid(value)) state[key] = value;
    else if (value) problems.push(`"${value}" is ignored: ${key} takes ${takes}.`);
  }
  if (state.offer) state.view ??= "when";
  if (state.gpu) state.gpu = MODEL_NAMES.get(spelling(state.gpu)) ?? state.gpu;
  if (state.provider) state.provider = new Map(DATA.aliases).get(spelling(state.provider)) ?? state.provider.toLowerCase();
  return { given, state, problems };
}
