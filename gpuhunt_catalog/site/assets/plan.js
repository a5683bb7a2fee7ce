// The Plan view shows the quotes of `catalog plan`. A static page has no library to ask, so it only writes the command.
const PAGE_QUOTES = 10;
const COSTS = { compute: "Compute", disk: "Disk", volume: "Volume", egress: "Data out", ingress: "Data in", transfer: "Data read" };

function planView(state, now) {
  const job = { ...Object.fromEntries(JOB.map((key) => [key, state[key]])), hours: state.hours || "24" };
  const parameters = { ...job, ...filterParameters(state) };
  const command = commandLine("command", "This plan", catalogCommand("plan", asOptions(parameters)));
  if (!IS_SERVED) return [el("h2", {}, "What a job costs"), soft("Describe the job above, and run this command to get its quotes."), command];
  const answer = ask("v1/plan", { ...parameters, limit: Math.min(Number(state.rows) || PAGE_QUOTES, 200) });
  return [el("h2", {}, "What the job costs, with the one to rent first"), answer.reply ? quoteList(answer.reply, job, state, now) : untilAnswered(answer), command];
}

function quoteList({ quotes, total, best, explanation, notes }, job, state, now) {
  if (!total) return el("p", { id: "total", class: "lines" }, withFieldNames(explanation));
  const dearest = Math.max(...quotes.map((quote) => quote.total_high));
  const costs = Object.keys(COSTS).filter((name) => quotes.some((quote) => quote[`cost_${name}`]));
  const hasUnknown = quotes.some((quote) => quote.total_high > quote.total);
  return [
    el("p", { class: "soft", id: "total", role: "status" },
      words(`${counted(total, "quote")}.`, !best && "Every match is sold out or cannot be rented.", withFieldNames(notes.join(" ")))),
    legend(...costs.map((name) => [{ class: name }, COSTS[name]]), ...(hasUnknown ? [[{ class: "unseen" }, "Unknown fees, at most"]] : [])),
    el("ol", { class: "quotes" }, quotes.map((quote) => quoteItem(quote, dearest, quote.id === state.quote && job, now))),
    quotes.length < Math.min(total, 200) && moreButton("Show more", quotes.length + PAGE_QUOTES),
  ];
}

// This follows `total_label` in model/quote.py.
function totalOf(quote) {
  const [low, high] = [quote.total, quote.total_high].map(dollars);
  if (low !== high) return `${low}-${high.slice(1)}`;
  return quote.estimated.length || quote.unknown_costs.length ? `about ${low}` : low;
}

// With `job`, the quote is open and shows its launch file.
function quoteItem(quote, dearest, job, now) {
  const known = Object.keys(COSTS).filter((name) => quote[`cost_${name}`]);
  const part = (name, cost) => el("i", { class: name, style: `width: ${(100 * cost) / dearest}%` });
  const parts = [...known.map((name) => `${COSTS[name]} ${dollars(quote[`cost_${name}`])}`), ...quote.unknown_costs.map((name) => `${COSTS[name] ?? "Extras"} unknown`)];
  const stock = listed(stockOf(quote), quote.chance !== null && `${percent(quote.chance)} chance`, ago(Date.parse(quote.checked_at), now), quote.stale && "stale");
  const fabric = readLink().chosen.nodes > 1 && (quote.fabric ? words(quote.fabric, quote.fabric_gbps && `${quote.fabric_gbps} Gbit/s`) : "no fast fabric");
  const click = () => go({ quote: job ? "" : quote.id }, { replacing: true });
  return el("li", { "data-id": quote.id },
    el("div", { class: "heading" },
      el("span", {}, el("a", { id: `offer-${quote.id}`, href: linkWith({ offer: quote.id }) }, label(quote)), ` ${listed(seller(quote), place(quote), fabric)}`),
      el("strong", { class: "total" }, totalOf(quote))),
    el("div", { class: "bar", "aria-hidden": "true" }, known.map((name) => part(name, quote[`cost_${name}`])), quote.total_high > quote.total && part("unseen", quote.total_high - quote.total)),
    el("div", { class: "heading" },
      el("div", {}, el("small", { class: "costs" }, parts.join(" · ")), el("small", { class: `dot ${quote.stock}` }, stock)),
      canBeRented(quote) && el("button", { id: `launch-${quote.id}`, "aria-expanded": String(Boolean(job)), click }, "Launch file")),
    job && canBeRented(quote) && launchFile(quote, job));
}

function launchFile(quote, { nodes, disk, model }) {
  const answer = ask(`page/launch/${quote.id}`, { nodes, disk, model });
  if (!answer.reply) return untilAnswered(answer);
  const { target, rents, text, warnings } = answer.reply;
  const advice = rents
    ? `These settings rent the machine through ${target}.`
    : "No launcher can rent this offer. Rent it in the provider's console, and then start your container there with this command.";
  return [
    soft(words(advice, text.includes("IMAGE") && REPLACE_IMAGE), " ", consoleLink(quote)),
    warnings.map((warning) => el("p", { class: "soft warn" }, withFieldNames(warning[0].toUpperCase() + warning.slice(1)))),
    el("div", { class: "command file" }, el("pre", { id: "file" }, text), copyButton("file", "the launch file")),
  ];
}
