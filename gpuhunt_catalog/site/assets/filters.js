// This file filters the offers as `catalog query` does.
const placesIn = (text = "") => text.split(",").map((name) => name.trim().toLowerCase()).filter(Boolean);
const isGlob = (name) => /[*?[]/.test(name);

function countriesIn(name) {
  const key = name.replace(/^the /, "").normalize("NFKD").replace(/[^a-z\d]/g, "");
  return !isGlob(name) && Object.hasOwn(DATA.places, key) ? DATA.places[key] : [];
}

function regionsCalled(name) {
  const wild = { "*": ".*", "?": "." };
  const translated = (sign) => wild[sign] ?? (sign.length > 1 ? sign.replace("!", "^") : "\\" + sign);
  const pattern = name.replace(/\*+/g, "*").replace(/\[!?\w+(?:-\w)?\]|\W/g, translated);
  try {
    const glob = new RegExp(`^${pattern}$`, "i");
    return REGIONS.filter((region) => glob.test(region) || region.toLowerCase() === name);
  } catch {
    return []; // A range such as [9-1].
  }
}

function placeTest(text) {
  const countries = new Set(placesIn(text).flatMap(countriesIn));
  const regions = new Set(placesIn(text).flatMap(regionsCalled));
  const isWithin = (continent) => DATA.continents[continent].every((code) => countries.has(code));
  const continents = new Set(Object.keys(DATA.continents).filter(isWithin));
  return (offer) =>
    countries.has(offer.country) || continents.has(offer.continent) || regions.has(offer.region) || regions.has(offer.zone);
}

const isCalled = (offer, name) => offer.gpu_name === name || offer.gpu_vendor === name || model(offer) === name;

function gpuTest(text) {
  const choices = text ? gpuChoices(text) : [];
  return (offer) => choices.some(({ name, size }) => isCalled(offer, name) && (!size || offer.gpu_memory === Number(size)));
}

// Return the filters that are set, each with its key, its name in a message and its test.
function filtersOf(state) {
  const all = [
    ["gpu", `the model ${state.gpu}`, gpuTest(state.gpu)],
    ["memory", `${state.memory} GB each`, (offer) => offer.gpu_memory !== null && offer.gpu_memory >= Number(state.memory)],
    ["count", `${state.count} GPUs`, (offer) => offer.gpu_count === Number(state.count)],
    ["provider", `the provider ${state.provider}`, (offer) => offer.provider === state.provider],
    ["region", `the place ${state.region}`, placeTest(state.region)],
    ["market", `${state.market} only`, (offer) => offer.spot === (state.market === "spot")],
    ["network-volume", "network volumes", (offer) => offer.network_volumes === true],
    ["in-stock", "in stock only", (offer) => offer.stock === "in_stock"],
  ];
  const isSet = (key) => (key === "region" ? placesIn(state.region).length : state[key]);
  return all.filter(([key]) => isSet(key)).map(([key, name, test]) => ({ key, name, test }));
}

function matching(state) {
  const wanted = state.gpu ? OFFERS : OFFERS.filter(isGpu);
  return filtersOf(state).reduce((left, filter) => left.filter(filter.test), wanted);
}

// TPUs and other accelerators match only by name.
const isGpu = (offer) => [null, "nvidia", "amd"].includes(offer.gpu_vendor);

// Advice is for whole cards that can be rented, as in `catalog regions`. A memory size alone also takes a slice that has it.
function advised(offers, state) {
  const takesSlices = state.memory && !state.gpu && !state.count;
  const isWhole = (offer) => offer.gpu_count >= 1 && offer.gpu_variant !== "MIG";
  return offers.filter((offer) => (takesSlices || isWhole(offer)) && canBeRented(offer));
}

// Return a sentence for each name in the filters that stands for nothing.
function unknownNames(state) {
  const unknown = (kind, name, choices) => `No ${kind} here is called "${name}".${didYouMean(name, choices)}`;
  // A model that the catalog knows is no mistake, even if nobody lists it now.
  const isKnown = ({ name }) => DATA.gpu_aliases.some(([, family]) => family === name) || WITH_RETIRED.some((offer) => isCalled(offer, name));
  const gpus = state.gpu && !MODELS.has(state.gpu) ? gpuChoices(state.gpu).filter((choice) => !isKnown(choice)) : [];
  const places = placesIn(state.region).filter((name) => !countriesIn(name).length && !regionsCalled(name).length);
  return [
    ...gpus.map(({ name }) => unknown("GPU model", name, [...MODELS.keys()])),
    state.provider && !PROVIDERS.has(state.provider) && unknown("provider", state.provider, [...PROVIDERS.keys()]),
    ...places.map((name) => unknown("place", name, [...Object.keys(DATA.places), ...REGIONS])),
  ].filter(Boolean);
}

// Return a sentence for each filter that leaves out offers because their value is unknown.
function remarksOn(state) {
  const remarks = [];
  const unknownFails = (key, what, isUnknown) => {
    const { test } = filtersOf(state).find((filter) => filter.key === key);
    const number = matching({ ...state, [key]: "" }).filter((offer) => isUnknown(offer) && !test(offer)).length;
    if (number) remarks.push(`${counted(number, "offer")} of unknown ${what} left out.`);
  };
  const places = placesIn(state.region);
  if (places.some((name) => countriesIn(name).length)) unknownFails("region", "country", (offer) => offer.country === null);
  else if (places.length) unknownFails("region", "region", (offer) => offer.region === null);
  if (state.memory) unknownFails("memory", "GPU memory", (offer) => offer.gpu_memory === null);
  if (state["network-volume"]) unknownFails("network-volume", "volume support", (offer) => offer.network_volumes === null);
  if (state["in-stock"]) unknownFails("in-stock", "stock", (offer) => offer.stock === "unknown");
  return remarks;
}

// Name the filter that removed the last offers, with a link that drops the filter.
function nothingMatches(state) {
  let left = state.gpu ? OFFERS : OFFERS.filter(isGpu);
  for (const { key, name, test } of filtersOf(state)) {
    if (left.length && !left.some(test)) {
      return el("p", { id: "total", role: "status" },
        `No offer matches: ${name} removed the last ${counted(left.length, "offer")}. `,
        el("a", { id: "drop", href: linkWith({ [key]: key === "market" && state.view !== "find" ? otherMarket(state) : "" }) }, "Drop that filter"), " or ",
        el("a", { id: "clear", href: linkTo({ view: state.view }) }, "clear them all"), ".");
    }
    left = left.filter(test);
  }
  return el("p", { id: "total", role: "status" }, "The catalog has no GPU offers.");
}

const otherMarket = (state) => (state.market === "spot" ? "on-demand" : "spot");
