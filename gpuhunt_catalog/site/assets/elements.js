// Every element is made here, and its content is text nodes, so a provider's string can never become markup.
const SVG_TAGS = new Set(["svg", "circle", "line", "path", "text"]);
const byId = (id) => document.getElementById(id);

// An attribute whose value is a function handles the event of that name.
function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node.handlers[name] = value;
      node.addEventListener(name, (event) => node.handlers[name]?.(event));
    } else if (value !== null && value !== false && value !== undefined) {
      node.setAttribute(name, value);
    }
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// Make an element show these children. Nodes that stay the same are left alone, so a redraw keeps the visitor's
// selection, focus and scroll position.
function show(parent, ...children) {
  const wanted = [...el("div", {}, ...children).childNodes];
  const present = [...parent.childNodes];
  for (const node of present.slice(wanted.length)) node.remove();
  wanted.forEach((node, index) => (present[index] ? update(present[index], node) : parent.append(node)));
}

function update(node, wanted) {
  const eventsOf = (element) => Object.keys(element.handlers ?? {}).join();
  if (node.nodeName !== wanted.nodeName || node.id !== wanted.id || eventsOf(node) !== eventsOf(wanted)) {
    node.replaceWith(wanted);
  } else if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
  } else {
    for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    node.handlers = wanted.handlers;
    show(node, [...wanted.childNodes]);
  }
}

const soft = (...children) => el("p", { class: "soft" }, ...children);
const legend = (...entries) => el("p", { class: "legend" }, entries.map(([look, text]) => el("span", {}, el("i", look), text)));
const stockLegend = () => legend([{ class: "y" }, "In stock"], [{ class: "n" }, "Sold out"], [{ class: "unseen" }, "Not observed"]);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
