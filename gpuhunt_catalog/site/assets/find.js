// The Find view is the table of `catalog query`.
const PAGE_ROWS = 50;
const STOCK_WORDS = { in_stock: "In stock", sold_out: "Sold out", unknown: "Unknown" };

// Each column has a heading, and a function that gives the key by which it sorts, best first.
const COLUMNS = new Map(Object.entries({
  gpu: ["GPU", (offer) => (offer.sortName ??= `${model(offer)} ${1000 + offer.gpu_count}`)],
  place: ["Where", (offer) => `${offer.provider} ${place(offer)}`],
  price: ["Price / h", (offer) => offer.row], // The catalog's own order.
  each: ["Per GPU", (offer) => offer.rank_per_gpu],
  stock: ["Stock", (offer) => ["in_stock", "unknown", "sold_out"].indexOf(offer.stock)],
  age: ["Checked", (offer) => -offer.checked_at],
  chance: ["Chance now", (offer, now) => 3 * !canBeRented(offer) - (chance(offer, now) ?? -1)],
  week: ["Past week", (offer, now) => (tracked(offer) ? -hoursInStock(offer, now) : 1)],
}));
const LARGEST_FIRST = new Set(["chance", "week"]);
const BY_PRICE = new Set(["price", "each"]); // In either direction, these put the sold-out offers last.

function findView(offers, state, now) {
  const sort = state.sort ?? "price";
  const keyOf = COLUMNS.get(sort)[1], sign = state.reverse ? -1 : 1;
  const keyed = offers.map((offer) => ({ last: BY_PRICE.has(sort) && isGone(offer), key: keyOf(offer, now), offer }));
  keyed.sort((a, b) => a.last - b.last || (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
  const shown = keyed.slice(0, Number(state.rows) || PAGE_ROWS).map(({ offer }) => offer);
  const heading = ([name, [text]]) => {
    const order = Boolean(state.reverse) === LARGEST_FIRST.has(name) ? "ascending" : "descending";
    const click = () => go({ sort: name, reverse: name === sort && !state.reverse && "1" });
    return el("th", { class: name, scope: "col", "aria-sort": name === sort && order }, el("button", { id: `sort-${name}`, click }, text));
  };
  const firstGone = BY_PRICE.has(sort) && shown.find(isGone);
  const divider = () => el("tr", { class: "divider" }, el("th", { colspan: COLUMNS.size }, "Sold out or not for rent"));
  const options = { ...filterParameters(state), sort: { each: "price-per-gpu", chance: "chance" }[sort] };
  return [
    commandLine("command", "These offers", catalogCommand("query", asOptions(options))),
    el("p", { class: "soft", id: "total", role: "status" }, stockSummary(offers)),
    el("table", { class: "offers" },
      el("thead", {}, el("tr", {}, [...COLUMNS].map(heading))),
      el("tbody", {}, shown.map((offer) => [offer === firstGone && divider(), offerRow(offer, now)]))),
    shown.length < offers.length && moreButton("Show more", shown.length + PAGE_ROWS),
    stockLegend(),
  ];
}

function stockSummary(offers) {
  const known = offers.filter((offer) => offer.stock !== "unknown");
  const inStock = known.filter((offer) => offer.stock === "in_stock").length.toLocaleString("en");
  const unknown = offers.length - known.length;
  if (!known.length) return `${counted(offers.length, "offer")}, stock unknown`;
  return `${counted(offers.length, "offer")}, ${inStock} in stock when last checked` + (unknown ? `, ${unknown.toLocaleString("en")} of unknown stock` : "");
}

const stockOf = (offer) => (canBeRented(offer) ? STOCK_WORDS[offer.stock] : offer.flags.includes("rack-only") ? "Rack only" : "Not offered");

function troubleTag(offer, now) {
  const troubles = troublesOf(PROVIDERS.get(offer.provider), now);
  const text = `${offer.provider} is ${troubles.join(" and ")}`;
  return troubles.length > 0 && el("a", { class: "warn trouble", id: `trouble-${offer.id}`, href: linkWith({ view: "health", offer: "" }) }, text);
}

function offerRow(offer, now) {
  const past = tracked(offer) && week([offer], now);
  const typical = offer.flags.includes("typical-specs") && "about";
  const stale = isStale(offer, now);
  const cells = {
    gpu: [
      el("a", { id: `offer-${offer.id}`, href: linkWith({ offer: offer.id }) }, label(offer)),
      el("small", {}, words(typical, [offer.cpu && `${+offer.cpu.toFixed(1)} vCPU`, offer.memory && `${Math.round(offer.memory)} GB RAM`].filter(Boolean).join(", "))),
    ],
    place: [place(offer), offer.network_volumes && volumeTag(), el("small", {}, seller(offer)), troubleTag(offer, now)],
    price: [money(offer.price), offer.flags.includes("estimated-price") && el("small", {}, "estimate"), offer.flags.includes("extras-may-apply") && el("small", {}, "plus extras")],
    each: money(offer.price_per_gpu),
    stock: el("span", { class: `dot ${offer.stock}` }, stockOf(offer)),
    age: el("span", { class: stale ? "warn" : "soft" }, ago(offer.checked_at, now) + (stale ? ", stale" : "")),
    chance: past && percent(chance(offer, now)),
    week: past && [strip(past.hours), el("small", {}, `${past.inStock} of ${past.observed} h`)],
  };
  return el("tr", { "data-id": offer.id }, Object.entries(cells).map(([name, cell]) => el("td", { class: name }, cell)));
}

const volumeTag = () => el("span", { class: "tag", title: "Network volumes can be mounted here" }, "vol");

// An hour in stock is tall and a sold-out hour is low, so that the strip can be read without colour.
function strip(hours) {
  const paths = ["", "", ""];
  for (let start = 0, end = 0; start < WEEK; start = end) {
    const state = hours[start];
    while (end < WEEK && hours[end] === state) end++;
    paths[state] += state === UNSEEN ? `M${start} 15H${end}` : `M${start} 16V${state === IN_STOCK ? 0 : 10}H${end}V16z`;
  }
  return el("svg", { class: "strip", viewBox: `0 0 ${WEEK} 16`, "aria-hidden": "true" },
    paths.map((d, state) => d && el("path", { class: ["gap", "n", "y"][state], d })));
}
