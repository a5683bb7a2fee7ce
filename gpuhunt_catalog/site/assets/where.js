// The Where view shows the figures of `catalog regions`, with a row for each data center and a column for each model.
const PAGE_SITES = 24;
const MOST_MODELS = 14;
const PRIOR_HOURS = 8; // A cell is shaded as if it had also been sold out this long, so that a few good hours stay pale.
const THIN_HOURS = 24;

function cellOf(offers, now) {
  // The price is that of the best offer. Offers that may be there, and are fresh, count first.
  const rank = (offer) => 2 * (offer.stock === "sold_out") + isStale(offer, now);
  const best = offers.reduce((found, offer) => ((rank(offer) - rank(found) || offer.price_per_gpu - found.price_per_gpu) < 0 ? offer : found));
  const { inStock, observed } = week(offers, now);
  return { inStock, observed, lowest: best.price_per_gpu, strength: inStock / (observed + PRIOR_HOURS) };
}

// Return the sites, best first: fresh before stale, then by the stock of the shown models, and then by price.
function sitesOf(offers, models, now) {
  const sites = [...grouped(offers, (offer) => (offer.site ??= `${offer.provider} ${offer.region}`)).values()].map((here) => {
    const byModel = grouped(here, (offer) => offer.gpu_name);
    const cells = models.map((name) => byModel.has(name) && cellOf(byModel.get(name), now));
    const filled = cells.filter(Boolean);
    return {
      first: here[0], cells, stale: here.every((offer) => isStale(offer, now)), volumes: here.some((offer) => offer.network_volumes),
      strength: filled.reduce((sum, cell) => sum + cell.strength, 0), lowest: Math.min(...filled.map((cell) => cell.lowest)),
    };
  });
  return sites.filter((site) => site.lowest < Infinity).sort((a, b) => a.stale - b.stale || b.strength - a.strength || a.lowest - b.lowest);
}

function whereView(offers, state, now) {
  offers = advised(offers, state);
  const placed = offers.filter((offer) => offer.region !== null);
  // The models with the most offers of known stock have the most to tell, and come first.
  const weights = [...grouped(placed, (offer) => offer.gpu_name)].map(([name, own]) => [own.filter(tracked).length + own.length / 1e6, name]);
  const models = weights.sort(([a], [b]) => b - a).slice(0, MOST_MODELS).map(([, name]) => name);
  const sites = sitesOf(placed, models, now);
  const shown = sites.slice(0, Number(state.rows) || PAGE_SITES);

  function cell({ provider, region }, name, { inStock, observed, lowest, strength }) {
    const told = observed ? `in stock ${inStock} of ${observed} h` : "stock not observed";
    const title = `${name} in ${provider} ${region}: ${told}, from ${money(lowest)} per GPU`;
    const gpu = state.gpu && !state.gpu.includes(",") && !isVendor(state.gpu) ? state.gpu : name;
    // A comma would separate two places, and the wildcard matches it.
    const href = linkWith({ view: "", rows: "", gpu, market: state.market, provider, region: region.replaceAll(",", "?") });
    const look = observed ? shade(strength, observed < THIN_HOURS) : { class: "unseen" };
    const text = observed ? [share(inStock / observed), el("small", {}, `of ${observed} h`)] : "listed";
    return el("a", { ...look, id: `cell-${provider}-${region}-${name}`, href, title, "aria-label": title }, text);
  }

  const row = ({ first, cells, stale, volumes }) => el("tr", { class: stale && "stale" },
    el("th", { scope: "row" }, first.region, volumes && volumeTag(), el("small", {}, words(first.provider, first.country), stale && el("span", { class: "warn" }, " stale"))),
    cells.map((figures, index) => el("td", {}, figures && cell(first, models[index], figures))));

  return [
    el("h2", {}, `Share of the past week in stock, ${marketWords(state)}`),
    soft(words(
      "The best places come first. A cell opens its offers.",
      weights.length > models.length && `These are ${models.length} of ${counted(weights.length, "model")}. Choose a GPU model to see another.`,
      placed.length < offers.length && `${counted(offers.length - placed.length, "offer")} with no region left out.`)),
    el("div", { class: "scroll", id: "map" }, el("table", { class: "map" },
      el("thead", {}, el("tr", {}, el("td"), models.map((name) => el("th", { scope: "col" }, name)))),
      el("tbody", {}, shown.map(row)))),
    shown.length < sites.length && moreButton("Show more places", shown.length + PAGE_SITES),
    legend([shade(0), "Never"], [shade(0.5), "Half the time"], [shade(1), "Always"], [shade(0.3, true), "Observed for under a day"],
      [{ class: "unseen" }, "Listed, stock not observed"], [{ hidden: "" }, "vol: network volumes"]),
    commandLine("command", "These places", catalogCommand("regions", asOptions(filterParameters(state)))),
  ];
}

// The middle shades are skipped, since neither dark nor light text would be legible on them.
function shade(strength, isThin) {
  const isDeep = strength > 0.6;
  return { class: words("shade", isDeep && "deep", isThin && "thin"), style: `--share: ${isDeep ? 62 + strength * 38 : strength * 80}%` };
}
