// Everything on the page is made here, from text nodes: a provider's string can never become markup.
const SVG_TAGS = new Set(["svg", "line", "path", "text"]);

function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const words = (...parts) => parts.filter(Boolean).join(" ");
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const day = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" }).format;
const minute = (ms) => `${day(ms)}, ${new Date(ms).toISOString().slice(11, 16)} UTC`;

// As Python rounds, so that a figure reads as it does in the command: an exact half goes to the even digit.
function rounded(value, places) {
  const digits = value.toFixed(60);
  const cut = digits.indexOf(".") + 1 + places;
  const kept = digits.slice(0, cut).replace(/\.$/, "");
  return /^50*$/.test(digits.slice(cut)) && kept.at(-1) % 2 === 0 ? Number(kept) : Number(value.toFixed(places));
}

const withCents = new Intl.NumberFormat("en", { minimumFractionDigits: 2 }).format;

// The rule of `money` in model/words.py.
function money(price) {
  const shown = price >= 1 || !price ? price : rounded(price, 2 - Math.floor(Math.log10(price)));
  return "$" + (shown >= 1 || rounded(shown, 2) === shown ? withCents(rounded(shown, 2)) : shown);
}

const percent = (chance) => (chance < 0.01 ? "<1%" : chance > 0.99 ? ">99%" : `${rounded(chance * 100, 0)}%`);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

function ago(ms, now) {
  if (ahead(ms, now)) return "in the future";
  const minutes = Math.max(now - ms, 0) / 60000;
  if (minutes < 120) return `${Math.floor(minutes)} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} d ago`;
}

function legend(...entries) {
  return el("p", { class: "legend" }, entries.map(([attributes, text]) => el("span", {}, el("i", attributes), text)));
}
