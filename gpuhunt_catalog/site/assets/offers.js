// The offers, and what follows from them at the time of viewing.
const DATA = JSON.parse(document.getElementById("data").textContent);
const HOUR = 3600000;
const WEEK = 168;
const [UNSEEN, SOLD_OUT, IN_STOCK] = [0, 1, 2];

const OFFERS = Array.from({ length: DATA.count }, (_, row) => {
  const offer = {};
  for (const name in DATA.columns) offer[name] = DATA.columns[name].values[DATA.columns[name].rows[row]];
  offer.each = offer.price / offer.gpu_count;
  return offer;
});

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

// The same formula as ledger/forecast.py.
function chance(offer, now) {
  if (!tracked(offer)) return null;
  const up = (offer.flips_from_out + 0.25) / (offer.hours_out + 1);
  const down = (offer.flips_from_in + 0.25) / (offer.hours_in + 1);
  const share = up / (up + down);
  const hours = Math.max(now - offer.stock_checked_at, 0) / HOUR;
  return share + ((offer.stock === "in_stock") - share) * Math.min(Math.max(1 - up - down, 0), 1) ** hours;
}

// The last 168 hours up to now, of one offer or of several: in stock where any of them was.
function week(offers, now) {
  const hours = new Uint8Array(WEEK);
  for (const offer of offers) {
    if (!tracked(offer)) continue;
    offer.runs ??= Array.from(offer.week.matchAll(/(\D)(\d+)/g), (run) => [".ny".indexOf(run[1]), Number(run[2])]);
    let hour = Math.min(Math.floor(offer.stock_checked_at / HOUR) - Math.floor(now / HOUR), 0);
    for (const [state, length] of offer.runs) {
      for (let at = Math.max(hour, 0); state && at < hour + length; at++) if (state > hours[at]) hours[at] = state;
      hour += length;
    }
  }
  const count = (test) => hours.reduce((sum, state) => sum + test(state), 0);
  return { hours, inStock: count((state) => state === IN_STOCK), observed: count((state) => state !== UNSEEN) };
}
