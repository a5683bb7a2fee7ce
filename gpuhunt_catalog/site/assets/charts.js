// The axes that every chart of prices over time has. `draw` is given the two scales, and gives the paths.
function chart({ start, end, low, high, width, height = 180 }, draw) {
  const [left, right, top, bottom] = [62, width - 6, 16, height - 40];
  const x = (time) => (left + ((time - start) / (end - start || 1)) * (right - left)).toFixed(2);
  const y = (price) => (high > low ? bottom - ((price - low) / (high - low)) * (bottom - top) : (top + bottom) / 2).toFixed(1);
  const levels = high > low ? [low, high] : [low];
  const summary = `From ${money(low)} to ${money(high)}, ${day(start)} to ${day(end)}`;
  const when = width < 420 ? day : minute;
  return el("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
    levels.flatMap((price) => [
      el("line", { x1: left, x2: right, y1: y(price), y2: y(price) }),
      el("text", { x: left - 8, y: Number(y(price)) + 4, "text-anchor": "end" }, money(price)),
    ]),
    draw(x, y),
    el("text", { x: left, y: height - 10 }, when(start)),
    el("text", { x: right, y: height - 10, "text-anchor": "end" }, when(end)));
}

const viewWidth = () => Math.max(document.getElementById("view").clientWidth - 34, 260);

// A span is [from, to, price]. Gives the lowest price at each time that any span covers, in order.
function lowestOf(spans) {
  const edges = new Set();
  for (const [from, to] of spans) edges.add(from).add(to);
  const times = Float64Array.from(edges).sort();
  const indexOf = new Map(Array.from(times, (time, index) => [time, index]));
  const prices = new Array(times.length);
  // The cheapest spans are laid down first. `open` leads from a stretch that has its price to the next that has none.
  const open = Int32Array.from(times.keys());
  const nextOpen = (index) => {
    while (open[index] !== index) index = open[index] = open[open[index]];
    return index;
  };
  for (const [from, to, price] of spans.sort((a, b) => a[2] - b[2])) {
    for (let index = nextOpen(indexOf.get(from)); times[index] < to; index = nextOpen(index)) {
      prices[index] = price;
      open[index] = index + 1;
    }
  }
  const lowest = [];
  prices.forEach((price, index) => {
    const last = lowest.at(-1);
    if (last && last[1] === times[index] && last[2] === price) last[1] = times[index + 1];
    else lowest.push([times[index], times[index + 1], price]);
  });
  return lowest;
}

const A_MOMENT = 1000; // So that the price of a single poll has a length.

// An offer's prices, from when it was first seen until they went stale.
function spansOf(offer, divisor) {
  const steps = DATA.prices[offer.id] ?? [0, offer.price];
  const timeOf = (index) => DATA.prices_since + steps[index] * 1000;
  const spans = [];
  for (let index = 0; index < steps.length; index += 2) {
    const from = Math.max(timeOf(index), offer.first_seen);
    const to = Math.min(index + 2 < steps.length ? timeOf(index + 2) : Infinity, offer.stale_at);
    if (from < to && steps[index + 1] !== null) spans.push([from, to, steps[index + 1] / divisor]);
  }
  return spans;
}

function* clipped(spans, runs) {
  for (const [from, to, price] of spans) {
    for (const [first, last] of runs) {
      if (from < last && first < to) yield [Math.max(from, first), Math.min(to, last), price];
    }
  }
}

// The lowest price of these offers over time. As in the catalog, a price holds until it is stale, or the line would
// jump to whichever provider was polled last. But where none of them was being polled, there is no span.
function priceSpans(offers, divisorOf) {
  const [held, polled] = [[], []];
  for (const [runs, alike] of grouped(offers, (offer) => offer.polled)) {
    const freshFor = alike[0].stale_at - alike[0].checked_at;
    const lastCheck = alike.reduce((latest, offer) => Math.max(latest, offer.checked_at), 0);
    const lowest = lowestOf(alike.flatMap((offer) => spansOf(offer, divisorOf(offer))));
    for (const span of clipped(lowest, runs.map(([first, last]) => [first, last + freshFor]))) held.push(span);
    for (const [first, last] of runs) {
      if (first <= lastCheck) polled.push([first, Math.min(last, lastCheck) + A_MOMENT, 0]);
    }
  }
  return [...clipped(lowestOf(held), lowestOf(polled))];
}

function priceChart(offers, divisorOf) {
  const spans = priceSpans(offers, divisorOf);
  if (!spans.length) return el("p", { class: "soft" }, "No price was checked in the last 30 days.");
  const end = spans.at(-1)[1];
  const [low, high] = [Math.min, Math.max].map((pick) => spans.reduce((price, span) => pick(price, span[2]), spans[0][2]));
  return chart({ start: Math.min(spans[0][0], end - HOUR), end, low, high, width: viewWidth() }, (x, y) => {
    const piece = ([from, to, price], index) =>
      (spans[index - 1]?.[1] === from ? `V${y(price)}` : `M${x(from)} ${y(price)}`) + `H${x(to)}`;
    return el("path", { d: spans.map(piece).join("") });
  });
}
