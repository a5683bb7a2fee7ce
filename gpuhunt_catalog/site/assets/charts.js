// This file draws charts. A chart shows the values under the pointer, and the arrow keys move through its values.
const readings = new Map(); // This maps a chart's id to the index of the value that is being read.

const viewWidth = () => Math.max(byId("view").clientWidth - (innerWidth > 760 ? 32 : 24), 240);

// Wrap a picture so that its values can be read. `picture` draws it with one value marked, and `indexAt` finds the
// value under the pointer. `keys` gives the number of values by which each key moves.
function readable({ id, title, count, picture, describe, indexAt, keys = {} }) {
  const current = () => Math.min(readings.get(id) ?? count - 1, count - 1);
  const content = () => [picture(readings.has(id) ? current() : null), el("figcaption", { "aria-live": "polite" }, describe(current()))];
  const read = (index) => {
    if (index === null) readings.delete(id);
    else readings.set(id, Math.min(Math.max(index, 0), count - 1));
    show(byId(id), content());
  };
  const keydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -24, PageDown: 24, Home: -count, End: count, ...keys }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    read(current() + step);
  };
  const point = (event) => read(indexAt(event) ?? current());
  const pointerleave = (event) => event.pointerType === "mouse" && read(null);
  const about = { id, tabindex: 0, role: "group", "aria-label": `${title}. The arrow keys read its values.` };
  return el("figure", { ...about, keydown, pointermove: point, pointerdown: point, pointerleave, blur: () => read(null) }, content());
}

// Return round values that enclose a range. The range is widened to a tenth of its height, so that a small move looks small.
function priceTicks(low, high) {
  const room = Math.max(0.1 * high - (high - low), high ? 0 : 1) / 2;
  [low, high] = [Math.max(low - room, 0), high + room];
  const power = 10 ** Math.floor(Math.log10((high - low) / 3));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= (high - low) / 3);
  const first = Math.floor(low / step + 1e-9);
  return Array.from({ length: Math.ceil(high / step - 1e-9) - first + 1 }, (_, index) => (first + index) * step);
}

function timeTicks(start, end, most) {
  const step = [1, 2, 3, 6, 12, 24, 48, 120, 240].map((hours) => hours * HOUR).find((size) => (end - start) / size <= most) ?? 10 * DAY;
  const first = Math.ceil(start / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, index) => (first + index) * step);
}

// Draw values that each hold from `from` to `to`. A step may have a `low` and a `high`, which are drawn as a band.
function chart({ id, title, steps, end, describe, width = viewWidth(), height = 190, shares = false }) {
  const start = Math.min(steps[0].from, end - HOUR);
  const values = steps.flatMap((step) => [step.low ?? step.value, step.high ?? step.value]);
  const ticks = shares ? [0, 0.5, 1] : priceTicks(Math.min(...values), Math.max(...values));
  const [left, right, top, bottom] = [54, width - 6, 10, height - 24];
  const x = (time) => +(left + ((time - start) / (end - start)) * (right - left)).toFixed(1);
  const y = (value) => +(bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top)).toFixed(1);
  const middle = (step) => x((step.from + step.to) / 2);
  const line = (step, index) => `${steps[index - 1]?.to === step.from ? "L" : "M"}${x(step.from)} ${y(step.value)}H${x(step.to)}`;
  const band = (step) => (step.low === undefined ? "" : `M${x(step.from)} ${y(step.low)}V${y(step.high)}H${x(step.to)}V${y(step.low)}z`);
  const picture = (marked) => el("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
    ticks.map((value) => [
      el("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      el("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, (shares ? share : money)(value)),
    ]),
    timeTicks(start, end, (right - left) / 60).map((time) => [
      el("line", { x1: x(time), x2: x(time), y1: bottom, y2: bottom + 5 }),
      el("text", { class: "date", x: Math.min(x(time), width - 20), y: height - 4, "text-anchor": "middle" }, time % DAY ? clock(time) : day(time)),
    ]),
    el("path", { class: "band", d: steps.map(band).join("") }),
    el("path", { d: steps.map(line).join("") }),
    marked !== null && el("circle", { cx: middle(steps[marked]), cy: y(steps[marked].value), r: 5 }));
  const indexAt = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const at = ((event.clientX - box.left) / box.width) * width;
    const distances = steps.map((step) => Math.max(x(step.from) - at, at - x(step.to), 0));
    return distances.indexOf(Math.min(...distances));
  };
  return readable({ id, title, count: steps.length, picture, indexAt, describe: (index) => describe(steps[index]) });
}

// Draw a row for each day and a cell for each hour. `shares` has each hour's share in stock, or null if it was not observed.
function hourGrid(id, firstHour, shares) {
  const look = (part) => (part === null ? { class: "unseen" } : { class: "mixed", style: `--share: ${part * 100}%` });
  const picture = (marked) => {
    const cells = [el("span"), ...Array.from({ length: 24 }, (_, hour) => el("span", {}, hour % 3 ? "" : String(hour)))];
    for (let index = -(firstHour % 24); index < shares.length; index++) {
      if ((firstHour + index) % 24 === 0) cells.push(el("span", { class: "day" }, day((firstHour + index) * HOUR)));
      cells.push(el("span", index < 0 ? {} : { ...look(shares[index]), "data-index": index, "data-marked": index === marked && "1" }));
    }
    return el("div", { class: "hours", "aria-hidden": "true" }, cells);
  };
  const describe = (index) => `${minute((firstHour + index) * HOUR)}: ${stockWords(shares[index])}`;
  const indexAt = ({ target }) => target.dataset.index && Number(target.dataset.index);
  return readable({ id, title: "Stock by the hour", count: shares.length, picture, describe, indexAt, keys: { ArrowUp: -24, ArrowDown: 24 } });
}

const stockWords = (part) => ({ null: "not observed", 0: "sold out", 1: "in stock" })[part] ?? `in stock ${share(part)} of the time`;

function spanChoice(state) {
  const button = (span) => el("button", { id: `span-${span}`, "aria-pressed": String(span === state.span), click: () => go({ span }) }, span[0].toUpperCase() + span.slice(1));
  return el("div", { class: "spans", role: "group", "aria-label": "Span" }, Object.keys(DATA.spans).map(button));
}

// Return the library's prices and availability for the state's filters and span.
function chartsFor(state) {
  if (IS_SERVED) return ask("page/charts", { ...filterParameters(state), span: state.span });
  return DATA.charts ? { reply: DATA.charts[state.market][state.span] } : { error: DATA.past_error };
}

// Return the models of a table of charts that the state asks for. The server has already applied its filters.
const modelsIn = (table, state) => Object.keys(table.models).filter((name) => IS_SERVED || !state.gpu || state.gpu.split(",").includes(name));
const titleOf = (name, state) => (MODELS.get(state.gpu) === name ? state.gpu : name);
const pastCommand = (name, state, more) => catalogCommand(name, asOptions({ ...filterParameters(state), ...DATA.spans[state.span], ...more }));
const PAGE_CARDS = 12;

// Lay out a card for each model. `card` takes the model's name and the size of its chart.
function cards(names, state, card) {
  const shown = names.slice(0, Number(state.rows) || PAGE_CARDS);
  const columns = Math.min(Math.max(Math.floor(viewWidth() / 340), 1), shown.length);
  const size = { width: Math.floor((viewWidth() + 24) / columns) - 24, height: names.length > 1 ? 140 : 220 };
  return [
    el("div", { class: "models", style: `grid-template-columns: repeat(${columns}, minmax(0, 1fr))` },
      shown.map((name) => el("article", { "data-model": name }, card(name, size)))),
    shown.length < names.length && moreButton("Show more models", shown.length + PAGE_CARDS),
  ];
}

function modelLink(name, state) {
  return state.gpu ? titleOf(name, state) : el("a", { id: `model-${name}`, href: linkWith({ rows: "", gpu: name }) }, name);
}
