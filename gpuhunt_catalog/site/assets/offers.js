// This file reads the library's offers from the page's data, and ages them to the time of viewing.
const WEEK = 168;
const [UNSEEN, SOLD_OUT, IN_STOCK] = [0, 1, 2];
let DATA, OFFERS, WITH_RETIRED, PROVIDERS, MODELS, REGIONS;

// Return an object for each row of some columns. A row reads its fields from the columns, since copies would slow the load.
function rowsOf({ rows: length, columns }) {
  const prototype = {};
  for (const [name, { values, rows }] of Object.entries(columns)) {
    const at = rows ? (row) => values[rows[row]] : values.length === 1 ? () => values[0] : (row) => values[row];
    Object.defineProperty(prototype, name, { get() { return at(this.row); } });
  }
  return Array.from({ length }, (_, row) => Object.assign(Object.create(prototype), { row }));
}

function load(data) {
  DATA = data;
  WITH_RETIRED = rowsOf(data);
  OFFERS = WITH_RETIRED.filter((offer) => !offer.retired);
  PROVIDERS = new Map(data.providers.map((provider) => [provider.name, provider]));
  MODELS = new Map(OFFERS.flatMap((offer) => [[offer.gpu_name, offer.gpu_name], [model(offer), offer.gpu_name]])); // To each one's family.
  MODELS.delete(null);
  MODELS.delete("");
  REGIONS = [...data.columns.region.values, ...data.columns.zone.values].filter(Boolean);
}

// This is the rule of model/staleness.py, for an offer or a provider. Data with a time in the future counts as stale.
const isAhead = (time, now) => time > now + HOUR / 6;
const isStale = (news, now) => news.checked_at === null || now > news.stale_at || isAhead(news.checked_at, now);

// Return a word for each thing that is wrong with a provider's polls.
function troublesOf(provider, now) {
  return [isStale(provider, now) && "stale", provider.held ? "held" : provider.failing && !provider.cached && "failing"].filter(Boolean);
}

const tracked = (offer) => offer.stock !== "unknown" && offer.week !== null;
const canBeRented = (offer) => !offer.flags.includes("not-offered") && !offer.flags.includes("rack-only");
const isGone = (offer) => offer.stock === "sold_out" || !canBeRented(offer);
const model = (offer) => words(offer.gpu_name, offer.gpu_variant);
const place = (offer) => offer.zone ?? offer.region ?? offer.country ?? "no region";
const seller = (offer) =>
  words(offer.cloud ? `${offer.provider}/${offer.cloud}` : offer.provider, offer.tier, offer.spot && "spot");

function label(offer) {
  const parts = Math.round(1 / offer.gpu_count);
  const isSlice = offer.gpu_count < 1 && Math.abs(parts * offer.gpu_count - 1) < 0.002;
  return words(isSlice ? `1/${parts}` : `${offer.gpu_count}×`, model(offer), offer.gpu_memory && `${offer.gpu_memory} GB`);
}

// This ages the chance by the formula of ledger/forecast.py, over the same 32-bit counters.
function chance(offer, now) {
  if (!tracked(offer)) return null;
  const rate = (flips, hours) => (Math.fround(flips) + 0.25) / (Math.fround(hours) + 1);
  const up = rate(offer.flips_from_out, offer.hours_out);
  const down = rate(offer.flips_from_in, offer.hours_in);
  const usual = up / (up + down);
  const hours = Math.max(now - offer.stock_checked_at, 0) / HOUR;
  const memory = isAhead(offer.stock_checked_at, now) ? 0 : Math.min(Math.max(1 - up - down, 0), 1) ** hours;
  return Math.round((usual + ((offer.stock === "in_stock") - usual) * memory) * 1e4) / 1e4;
}

const hoursSinceWritten = (now) => Math.min(Math.max(Math.floor(now / HOUR) - Math.floor(DATA.written_at / HOUR), 0), WEEK);

// Return the number of the last 168 hours in which an offer was in stock.
function hoursInStock(offer, now) {
  const age = hoursSinceWritten(now);
  if (offer.counted?.age !== age) {
    const bits = BigInt.asUintN(WEEK - age, BigInt(offer.week.split(" ")[1]));
    offer.counted = { age, hours: bits.toString(2).replaceAll("0", "").length };
  }
  return offer.counted.hours;
}

// Return the last 168 hours of one offer or of several. As in `catalog regions`, an hour is in stock if any offer was.
function week(offers, now) {
  let seen = 0n, stocked = 0n;
  for (const offer of offers) {
    if (!tracked(offer)) continue;
    offer.bits ??= offer.week.split(" ").map(BigInt);
    seen |= offer.bits[0];
    stocked |= offer.bits[1];
  }
  const age = BigInt(hoursSinceWritten(now));
  const [wasSeen, wasStocked] = [seen, stocked].map((bits) => BigInt.asUintN(WEEK, bits << age).toString(2).padStart(WEEK, "0"));
  const hours = new Uint8Array(WEEK).map((_, at) => (wasStocked[at] === "1" ? IN_STOCK : wasSeen[at] === "1" ? SOLD_OUT : UNSEEN));
  const count = (test) => hours.reduce((sum, state) => sum + test(state), 0);
  return { hours, inStock: count((state) => state === IN_STOCK), observed: count((state) => state !== UNSEEN) };
}
