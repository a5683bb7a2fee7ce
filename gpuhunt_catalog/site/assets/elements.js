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
const money = (price) => "$" + (price >= 0.1 ? price.toFixed(2) : price.toPrecision(2));
const percent = (chance) => (chance < 0.01 ? "<1%" : chance > 0.99 ? ">99%" : `${Math.round(chance * 100)}%`);
const day = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" }).format;
const minute = (ms) => `${day(ms)}, ${new Date(ms).toISOString().slice(11, 16)} UTC`;

function ago(ms, now) {
  if (ahead(ms, now)) return "in the future";
  const minutes = Math.max(now - ms, 0) / 60000;
  if (minutes < 120) return `${Math.floor(minutes)} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} d ago`;
}

function legend(...entries) {
  return el("p", { class: "legend" }, entries.map(([attributes, text]) => el("span", {}, el("i", attributes), text)));
}
