// Each view shows the command that gives the same answer. This file writes those commands.
const STORE_OPTIONS = document.body.dataset.store;
let copied = {}; // This holds the id of the text that was just copied, and the word that its button shows.

const quoted = (text) => (/^[\w:.,/+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const catalogCommand = (...parts) => words("catalog", ...parts, STORE_OPTIONS ?? "--store STORE");

// Return the filters under the library's names, which both the commands and the server take.
function filterParameters(state) {
  return {
    gpu: [state.gpu, state.memory && `${state.memory}GB..`, state.count].filter(Boolean).join(":"),
    region: placesIn(state.region).length > 0 && state.region,
    provider: state.provider,
    spot: state.market === "spot",
    on_demand: state.market === "on-demand" && state.view === "find", // It is the default of the other views' commands.
    in_stock: Boolean(state["in-stock"]),
    network_volume: Boolean(state["network-volume"]),
  };
}

function asOptions(parameters) {
  const option = ([name, value]) => words(`--${name.replace("_", "-")}`, value !== true && quoted(value));
  return Object.entries(parameters).filter(([, value]) => value).map(option).join(" ");
}

function copyButton(id, purpose) {
  const click = async () => {
    const text = byId(id).textContent;
    getSelection().selectAllChildren(byId(id));
    // A browser gives no clipboard to a page on plain HTTP, but still copies a selection.
    const done = await (navigator.clipboard?.writeText(text).then(() => true, () => false) ?? document.execCommand("copy"));
    const mine = (copied = { id, word: done ? "Copied" : "Selected" });
    draw();
    setTimeout(() => {
      if (copied === mine) copied = {};
      draw();
    }, 2000);
  };
  return el("button", { id: `copy-${id}`, type: "button", title: `Copy: ${purpose}`, "aria-live": "polite", click }, copied.id === id ? copied.word : "Copy");
}

function commandLine(id, purpose, text) {
  // Each word has its own span, so that no line breaks within an option.
  const code = el("code", { id }, text.split(/( )/).map((word) => (word === " " ? word : el("span", {}, word))));
  return el("p", { class: "command" }, el("span", { class: "purpose" }, purpose), code, copyButton(id, purpose));
}
