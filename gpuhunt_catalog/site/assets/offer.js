// This view shows one offer: how to rent it, its prices, its stock and all that `catalog show` gives.
const SPAN_LENGTHS = { day: DAY, week: 7 * DAY, month: 30 * DAY };

function offerView(state, now) {
  const [offer, another] = WITH_RETIRED.filter((candidate) => candidate.id.startsWith(state.offer.toLowerCase()));
  const back = soft(el("a", { id: "back", href: linkWith({ offer: "" }) }, "← Back to the list"));
  if (another) return [back, el("p", {}, `Several offers have an id that begins with "${state.offer}". Give more of the id.`)];
  if (!offer) {
    return [back, el("p", {}, `This page has no offer with the id "${state.offer}". It lists no offer that retired over 30 days ago, but the command finds those.`),
      commandLine("command", "This offer", catalogCommand("show", quoted(state.offer)))];
  }
  const about = [
    `${priceWords(offer)} an hour`,
    `${offer.stock === "unknown" ? "stock " : ""}${stockOf(offer).toLowerCase()}, checked ${ago(offer.checked_at, now)}${isStale(offer, now) ? ", stale" : ""}`,
    tracked(offer) && `${percent(chance(offer, now))} chance now`,
  ];
  return [
    back,
    el("h2", {}, `${label(offer)}, ${seller(offer)}, ${place(offer)}`),
    offer.retired ? retiredNote(offer) : [soft(about.filter(Boolean).join(" · "), troubleTag(offer, now)), wayToRent(offer)],
    el("div", { class: "heading" }, el("h3", {}, "List price for an hour"), spanChoice(state)),
    offerPriceChart(offer, state),
    stockOfTheWeek(offer, now),
    el("div", { class: "details" }, Object.entries(detailsOf(offer)).map(detailList)),
    commandLine("history", "Its history", catalogCommand("history", offer.id)),
  ];
}

function priceWords(offer) {
  return words(offer.flags.includes("estimated-price") && "about", money(offer.price), offer.flags.includes("extras-may-apply") && "and extras");
}

function retiredNote(offer) {
  const alike = linkTo({ gpu: model(offer), count: Number.isInteger(offer.gpu_count) && offer.gpu_count });
  return el("p", { class: "warn" }, `${offer.provider} no longer lists this offer. `, el("a", { id: "alike", href: alike }, "See the offers like it"), ".");
}

function consoleLink(offer) {
  const address = PROVIDERS.get(offer.provider)?.console;
  return address && el("a", { id: "console", href: address, target: "_blank", rel: "noopener noreferrer" }, `Open the console of ${offer.provider} ↗`);
}

const REPLACE_IMAGE = "Replace IMAGE with your container image, such as pytorch/pytorch.";

function wayToRent(offer) {
  if (!canBeRented(offer)) return soft("This offer has a price, but a single machine of it cannot be rented here.");
  const advice = "This command prints the settings for a launcher that rents the machine. If no launcher can, rent the machine in the " +
    "provider's console, and the command prints a docker run line that starts your container there.";
  return [
    el("h3", {}, "Rent it"),
    soft(words(advice, REPLACE_IMAGE), " ", consoleLink(offer)),
    commandLine("render", "Launch settings", catalogCommand("render", offer.id, "--image IMAGE")),
  ];
}

// Return the library's list prices of one offer, each as its start, its end and the price.
function pricesOf(offer) {
  if (IS_SERVED) return ask(`page/prices/${offer.id}`);
  if (!DATA.prices) return { error: DATA.past_error };
  const prices = rowsOf(DATA.prices).filter((row) => row.id === offer.row).map((row) => [row.start, row.end, row.price]);
  return { reply: { prices, until: DATA.written_at, isCut: prices.length === DATA.prices.most } };
}

function offerPriceChart(offer, state) {
  const answer = pricesOf(offer);
  if (!answer.reply) return untilAnswered(answer);
  const { prices, until, isCut } = answer.reply;
  const since = until - SPAN_LENGTHS[state.span];
  const steps = prices.filter(([, to]) => to > since).map(([from, to, value]) => ({ from: Math.max(from, since), to, value }));
  if (!steps.length) return soft(`No price was observed in the last ${state.span}.`);
  const describe = (step) => `${money(step.value)} from ${minute(step.from)} to ${minute(step.to)}`;
  return [
    chart({ id: "prices", title: "The offer's list price", steps, end: until, describe }),
    isCut && prices[0][0] > since && soft(`These are its last ${prices.length} prices. The command below gives them all.`),
  ];
}

function stockOfTheWeek(offer, now) {
  const { hours, inStock, observed } = week([offer], now);
  const shares = Array.from(hours, (state) => [null, 0, 1][state]);
  return observed > 0 && [
    el("h3", {}, `In stock at ${inStock} of the ${observed} hours that were polled this week`),
    hourGrid("week", Math.floor(now / HOUR) - WEEK + 1, shares),
    stockLegend(),
  ];
}

// Return the details under their headings. A detail that does not apply is false or empty, and one that is unknown is null.
function detailsOf(offer) {
  const gigabytes = (size) => size && `${size} GB`;
  return {
    "The machine": {
      Instance: offer.instance_name, GPUs: words(label(offer), offer.gpu_vendor && `(${offer.gpu_vendor})`), Speed: offer.speed,
      vCPUs: offer.cpu, CPU: offer.cpu_arch, RAM: gigabytes(offer.memory), Disk: offer.disk_size,
      Kind: offer.machine_kind.replace("_", " ").replace("vm", "VM"), "Newest CUDA": offer.cuda_version,
      "Network volumes": offer.network_volumes === null ? null : offer.network_volumes ? "yes" : "no",
      "Shared memory": offer.shared_memory, Fabric: listed(offer.fabric, offer.fabric_gbps),
    },
    "The offer": {
      Id: offer.id, "Provider's key": offer.native_key, Place: listed(offer.region, offer.zone, offer.country ?? offer.continent) || null,
      "Per GPU": money(offer.price_per_gpu), "List price": offer.list_price !== offer.price && money(offer.list_price),
      "Billed as": offer.currency !== "USD" && `${offer.native_price} ${offer.currency}`,
      "Machines free": offer.stock_count, Reclaimed: offer.interruption, Flags: offer.flags.join(", ") || "none",
      "First seen": minute(offer.first_seen), "Last in stock": offer.last_in_stock ? minute(offer.last_in_stock) : "never seen",
      Version: offer.version, "Provider's data": offer.provider_data,
    },
    Fees: {
      "More disk": offer.disk_price, "Network volume": offer.network_volumes === false ? "not available" : offer.volume_price,
      "Data out": offer.egress_price, "Data in": offer.ingress_price, "Billing step": offer.billing_step, "Committed terms": offer.terms,
    },
  };
}

function detailList([heading, details]) {
  // Of a fee's several lines, the last names the source.
  const lines = (text) => text.split("\n").map((line, index, all) => el(index && index === all.length - 1 ? "small" : "div", {}, line));
  const rows = Object.entries(details).filter(([, value]) => value || value === null);
  return el("div", {}, el("h3", {}, heading), el("dl", {}, rows.map(([name, value]) => [el("dt", {}, name), el("dd", {}, lines(String(value ?? "unknown")))])));
}
