// The filters live in the URL's fragment, and mean what `catalog query`'s do.
const FILTERS = ["gpu", "count", "memory", "region", "provider", "market", "in-stock", "network-volume"];

const readState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const linkTo = (state) => "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));
const placesIn = (text) => text.split(",").map((name) => name.trim().toLowerCase()).filter(Boolean);

function placeTest(text) {
  const names = placesIn(text);
  const key = (name) => name.replace(/^the /, "").normalize("NFKD").replace(/[^a-z\d]/g, "");
  const countries = new Set(names.filter((name) => !/[*?[]/.test(name)).flatMap((name) => (Object.hasOwn(DATA.places, key(name)) ? DATA.places[key(name)] : [])));
  const wild = { "*": ".*", "?": "." };
  const pattern = (name) =>
    name.replace(/\*+/g, "*").replace(/\[!?\w+(?:-\w)?\]|\W/g, (sign) => wild[sign] ?? (sign[1] ? sign.replace("!", "^") : "\\" + sign));
  let glob;
  try {
    glob = new RegExp(`^(?:${names.map(pattern).join("|")})$`, "i");
  } catch {
    return () => false; // A range such as [9-1].
  }
  const named = new Set([...DATA.columns.region.values, ...DATA.columns.zone.values].filter((name) => name && glob.test(name)));
  const continents = new Set(Object.keys(DATA.continents).filter((name) => DATA.continents[name].every((code) => countries.has(code))));
  return (offer) => countries.has(offer.country) || continents.has(offer.continent) || named.has(offer.region) || named.has(offer.zone);
}

function matching(state) {
  const tests = [
    state.gpu && ((offer) => offer.gpu_name === state.gpu || model(offer) === state.gpu),
    state.count && ((offer) => offer.gpu_count === Number(state.count)),
    state.memory && ((offer) => offer.gpu_memory !== null && offer.gpu_memory >= Number(state.memory)),
    placesIn(state.region ?? "").length && placeTest(state.region),
    state.provider && ((offer) => offer.provider === state.provider),
    state.market && ((offer) => Boolean(offer.spot) === (state.market === "spot")),
    state["in-stock"] && ((offer) => offer.stock === "in_stock"),
    state["network-volume"] && ((offer) => offer.network_volumes === 1),
  ].filter(Boolean);
  return OFFERS.filter((offer) => tests.every((test) => test(offer)));
}

function command(state) {
  const quoted = (text) => (/^[\w:.,/+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const gpu = [state.gpu, state.memory && `${state.memory}GB..`, state.count].filter(Boolean).join(":");
  const sort = { each: "price-per-gpu", chance: "chance" }[state.sort];
  return words(
    "catalog query",
    gpu && `--gpu ${quoted(gpu)}`,
    placesIn(state.region ?? "").length && `--region ${quoted(state.region.trim())}`,
    state.provider && `--provider ${quoted(state.provider)}`,
    state.market && (state.market === "spot" ? "--spot" : "--on-demand"),
    state["in-stock"] && "--in-stock",
    state["network-volume"] && "--network-volume",
    typeof sort === "string" && `--sort ${sort}`,
  );
}
