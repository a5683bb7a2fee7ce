// The When view draws each model's stock over time, as `catalog availability` gives it.
function whenView(state) {
  const answer = chartsFor(state);
  return [
    el("div", { class: "heading" }, el("h2", {}, `Share of the time in stock, ${marketWords(state)}`), spanChoice(state)),
    soft("A model is in stock while any matching offer is. A gap is a time at which no stock was observed."),
    answer.reply ? stockCharts(answer.reply, state) : untilAnswered(answer),
    commandLine("command", "This stock", pastCommand("availability", state, { by: "gpu" })),
  ];
}

function stockCharts(reply, state) {
  const { stock, until } = reply;
  const offersOf = grouped(OFFERS.filter(tracked), (offer) => offer.gpu_name);
  const names = modelsIn(stock, state).sort((a, b) => (offersOf.get(b)?.length ?? 0) - (offersOf.get(a)?.length ?? 0));
  const card = (name, size) => {
    const { available } = stock.models[name];
    const stepAt = (from, at) => ({ from, to: stock.times[at + 1] ?? until, value: available[at], low: 0, high: available[at] });
    const steps = stock.times.map(stepAt).filter((step) => step.value !== null);
    const describe = (step) => `${state.span === "month" ? day(step.from) : minute(step.from)}: ${stockWords(step.value)}`;
    return [
      el("h3", {}, modelLink(name, state)),
      el("small", { class: "sell-outs" }, sellOutWords(stock.models[name])),
      state.gpu && state.span === "week"
        ? [hourGrid(`stock-${name}`, Math.floor(stock.times[0] / HOUR), available), stockLegend()]
        : steps.length > 0 && chart({ id: `stock-${name}`, title: `Stock of the ${name}`, steps, end: until, describe, shares: true, ...size }),
    ];
  };
  return [
    names.length ? cards(names, state, card) : el("p", { id: "total" }, `No stock of such an offer was observed in the last ${state.span}. Some clouds do not tell their stock.`),
    state.gpu && modelsIn(reply.prices, state).map((name) => lowestPriceChart(reply, name, state)),
    reply.notes.length > 0 && soft(withFieldNames(reply.notes.join(" "))),
  ];
}

function sellOutWords({ sell_outs: number, sell_outs_ongoing: ongoing, sell_out_median_hours: median }) {
  if (!number) return "It was never seen sold out.";
  return words(`It was sold out ${number === 1 ? "once" : `${number} times`}${ongoing ? ", and still was at the last poll" : ""}.`,
    median !== null && `Half of its sell-outs end within ${rounded(median, 1)} h.`);
}

function lowestPriceChart({ prices, until }, name, state) {
  const steps = priceSteps(prices, name, state).map(({ from, to, low }) => ({ from, to, value: low }));
  const title = `Lowest list price per GPU, ${marketWords(state)}`;
  return [el("h3", {}, title), chart({ id: "lowest", title, steps, end: until, describe: (step) => `${minute(step.to)}: ${money(step.value)}` })];
}
