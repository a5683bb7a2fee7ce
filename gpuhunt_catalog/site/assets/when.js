// When: price over time and stock by hour, for one offer or for all that match.
const PRICE_POINTS = 360;

function whenView(offers, state, now) {
  const one = state.offer && OFFERS.find((offer) => offer.id === state.offer);
  const back = el("p", { class: "soft" }, el("a", { href: linkTo({ ...state, view: "", offer: "" }) }, "← All matching offers"));
  if (state.offer && !one) return [back, el("p", {}, "This offer is not in the catalog any more.")];
  const chosen = one ? [one] : offers;
  const past = week(chosen, now);
  const about = one
    ? `${one.instance_name} · ${priceText(one)} an hour · ${STOCK_WORDS[one.stock].toLowerCase()} ${ago(one.checked_at, now)}`
      + (tracked(one) ? ` · ${percent(chance(one, now))} chance now` : "")
    : `${counted(chosen.length, "matching offer")}. Choose a model or a place above, or an offer under Find.`;
  return [
    one && back,
    el("h2", {}, one ? `${label(one)}, ${seller(one)}, ${place(one)}` : words(state.gpu || "All GPUs", state.region && `in ${state.region}`)),
    el("p", { class: "soft" }, about),
    one && el("p", { class: "command" }, el("code", {}, `catalog history ${one.id}`)),
    el("h3", {}, one ? "Price an hour" : "Lowest listed price per GPU"),
    priceChart(chosen, one ? () => 1 : (offer) => offer.gpu_count),
    el("h3", {}, past.observed ? `In stock ${past.inStock} of ${past.observed} observed hours (UTC)` : "Stock was not observed this week"),
    hourGrid(past.hours, now),
    legend([{ class: "y" }, one ? "In stock" : "At least one in stock"], [{ class: "n" }, "Sold out"], [{ class: "unseen" }, "Not observed"]),
  ];
}

// The line ends at the last check: nothing is drawn for the time since.
function priceChart(offers, divisor) {
  const end = offers.reduce((latest, offer) => Math.max(latest, offer.checked_at), 0);
  const first = offers.reduce((earliest, offer) => Math.min(earliest, offer.first_seen), end - HOUR);
  const start = Math.min(Math.max(first, DATA.prices_since), end - HOUR);
  const point = (ms) => Math.round(((ms - start) / (end - start)) * PRICE_POINTS);
  const lowest = new Float64Array(PRICE_POINTS + 1).fill(Infinity);
  for (const offer of offers) {
    const steps = DATA.prices[offer.id] ?? [[offer.first_seen, offer.price]];
    steps.forEach(([since, price], index) => {
      const until = index + 1 < steps.length ? point(steps[index + 1][0]) - 1 : point(offer.checked_at);
      const value = price / divisor(offer);
      for (let at = Math.max(point(Math.max(since, offer.first_seen)), 0); at <= until; at++) if (value < lowest[at]) lowest[at] = value;
    });
  }
  const prices = lowest.filter(Number.isFinite);
  if (!prices.length) return el("p", { class: "soft" }, "No price was checked in the last 30 days.");

  const width = Math.max(document.getElementById("view").clientWidth - 34, 260), height = 180, left = 58, right = width - 6;
  const [low, high] = [Math.min(...prices), Math.max(...prices)];
  const x = (at) => left + (at / PRICE_POINTS) * (right - left);
  const y = (price) => (high > low ? 140 - ((price - low) / (high - low)) * 124 : 80);
  const path = Array.from(lowest, (price, at) =>
    price === Infinity ? "" : Number.isFinite(lowest[at - 1]) ? `H${x(at)}V${y(price)}` : `M${x(at)} ${y(price)}h0`).join("");
  const levels = high > low ? [low, (low + high) / 2, high] : [low];
  const summary = `From ${money(low)} to ${money(high)}, ${day(start)} to ${day(end)}`;
  return el("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
    levels.flatMap((price) => [
      el("line", { x1: left, x2: right, y1: y(price), y2: y(price) }),
      el("text", { x: left - 8, y: y(price) + 4, "text-anchor": "end" }, money(price)),
    ]),
    el("path", { d: path }),
    el("text", { x: left, y: 170 }, minute(start)),
    el("text", { x: right, y: 170, "text-anchor": "end" }, minute(end)));
}

function hourGrid(hours, now) {
  const first = Math.floor(now / HOUR) - WEEK + 1;
  const cells = [el("span"), ...Array.from({ length: 24 }, (_, hour) => el("span", {}, hour % 3 ? "" : String(hour)))];
  for (let hour = first - (first % 24); hour < first + WEEK; hour++) {
    if (hour % 24 === 0) cells.push(el("span", { class: "day" }, day(hour * HOUR)));
    const state = hours[hour - first];
    const title = `${minute(hour * HOUR)}: ${["not observed", "sold out", "in stock"][state]}`;
    cells.push(state === undefined ? el("span") : el("span", { class: ["unseen", "n", "y"][state], title }));
  }
  return el("div", { class: "hours", role: "img", "aria-label": "Stock by hour over the past week" }, cells);
}
