// The offers, and what follows from them at the time of viewing.
const DATA = JSON.parse(document.getElementById("data").textContent);
const HOUR = 3600000;
const WEEK = 168;
const [UNSEEN, SOLD_OUT, IN_STOCK] = [0, 1, 2];

// An offer reads its fields from the columns: copying them into 20,000 objects would slow the load.
class Offer {
  constructor(row) {
    this.row = row;
    this.each = this.price_per_gpu;
  }
}
for (const [name, { values, rows }] of Object.entries(DATA.columns)) {
  Object.defineProperty(Offer.prototype, name, { get() { return values[rows[this.row]]; } });
}
const WITH_RETIRED = DATA.columns.id.rows.map((_, row) => new Offer(row));
const OFFERS = WITH_RETIRED.slice(0, DATA.count);
const PROVIDERS = new Map(DATA.providers.map((provider) => [provider.name, provider]));

// The rule of model/staleness.py, for an offer or a provider. News from the future may be of any age.
const ahead = (time, now) => time > now + HOUR / 6;
const isStale = (news, now) => news.checked_at === null || now > news.stale_at || ahead(news.checked_at, now);

// What is wrong with a provider's polls, if anything.
function troublesOf(provider, now) {
  return [isStale(provider, now) && "stale", provider.held ? "held" : provider.failing && "failing"].filter(Boolean);
}

const tracked = (offer) => offer.stock !== "unknown" && offer.week !== null;
const model = (offer) => words(offer.gpu_name, offer.gpu_variant);
const place = (offer) => offer.zone ?? offer.region ?? offer.country ?? "no region";
const seller = (offer) =>
  words(offer.cloud ? `${offer.provider}/${offer.cloud}` : offer.provider, offer.tier, offer.spot && "spot");

function label(offer) {
  const parts = Math.round(1 / offer.gpu_count);
  const share = offer.gpu_count < 1 && Math.abs(parts * offer.gpu_count - 1) < 0.002;
  return words(share ? `1/${parts}` : `${offer.gpu_count}×`, model(offer), offer.gpu_memory && `${offer.gpu_memory} GB`);
}

// The same formula as ledger/forecast.py, over the same 32-bit counters.
function chance(offer, now) {
  if (!tracked(offer)) return null;
  const rate = (flips, hours) => (Math.fround(flips) + 0.25) / (Math.fround(hours) + 1);
  const up = rate(offer.flips_from_out, offer.hours_out);
  const down = rate(offer.flips_from_in, offer.hours_in);
  const share = up / (up + down);
  const hours = Math.max(now - offer.stock_checked_at, 0) / HOUR;
  const memory = ahead(offer.stock_checked_at, now) ? 0 : Math.min(Math.max(1 - up - down, 0), 1) ** hours;
  return Math.round((share + ((offer.stock === "in_stock") - share) * memory) * 1e4) / 1e4;
}

const hoursSinceWritten = (now) => Math.min(Math.max(Math.floor(now / HOUR) - Math.floor(DATA.written_at / HOUR), 0), WEEK);
const BITS_SET = Object.fromEntries([..."0123456789abcdef"].map((digit, value) => [digit, value.toString(2).replaceAll("0", "").length]));

// An offer's hours observed and hours in stock, of the last 168 up to now. Counted once an hour.
function hoursOf(offer, now) {
  const age = hoursSinceWritten(now);
  if (offer.counted?.age !== age) {
    const count = (bits) => {
      const digits = age ? BigInt.asUintN(WEEK - age, BigInt(bits)).toString(16) : bits.slice(2);
      let sum = 0;
      for (const digit of digits) sum += BITS_SET[digit];
      return sum;
    };
    const [observed, inStock] = tracked(offer) ? offer.week.split(" ").map(count) : [0, 0];
    offer.counted = { age, observed, inStock };
  }
  return offer.counted;
}

// The last 168 hours up to now, of one offer or of several: in stock where any of them was.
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
