// The Market view draws each model's prices, as `catalog prices` gives them.
function marketView(state) {
  const answer = chartsFor(state);
  return [
    el("div", { class: "heading" }, el("h2", {}, `An hour of one GPU, ${marketWords(state)}`), spanChoice(state)),
    soft("The line is the median of the clouds' lowest list prices, and the band is their range. The change compares each offer with itself."),
    answer.reply ? priceCards(answer.reply, state) : untilAnswered(answer),
    commandLine("command", "These prices", pastCommand("prices", state)),
  ];
}

const marketWords = (state) => (state.market === "spot" ? "spot" : "on demand");

// Return a step for each period that has a price. The time of a period of `prices` is the period's end.
function priceSteps({ times, models }, name, state) {
  const length = DATA.spans[state.span].every === "1h" ? HOUR : DAY;
  const { low, median, high, clouds, index } = models[name];
  const stepAt = (to, at) => ({ from: (Math.ceil(to / length) - 1) * length, to, value: median[at], low: low[at], high: high[at], clouds: clouds[at], index: index[at] });
  return times.map(stepAt).filter((step) => step.value !== null);
}

function priceCards({ prices, until, notes }, state) {
  const cloudsOf = (name) => prices.models[name].clouds.findLast(Boolean);
  const names = modelsIn(prices, state).sort((a, b) => cloudsOf(b) - cloudsOf(a));
  if (!names.length) return el("p", { id: "total" }, `No cloud had a fresh price that passes these filters in the last ${state.span}.`);
  const describe = ({ to, value, low, high, clouds, index }) =>
    `${minute(to)}: median ${money(value)}, ${money(low)} to ${money(high)} at ${counted(clouds, "cloud")}, index ${rounded(index, 1).toFixed(1)}`;
  const card = (name, size) => {
    const steps = priceSteps(prices, name, state);
    const { change } = prices.models[name];
    return [
      el("h3", {}, modelLink(name, state), ` ${money(steps.at(-1).value)} `, change && el("span", { class: "change" }, `${change} since ${day(steps[0].to)}`)),
      chart({ id: `prices-${name}`, title: `Prices of the ${name}`, steps, end: until, describe, ...size }),
    ];
  };
  return [cards(names, state, card), notes.length > 0 && soft(withFieldNames(notes.join(" ")))];
}
