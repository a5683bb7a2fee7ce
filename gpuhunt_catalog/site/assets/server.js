// A served page asks its server for charts, quotes and newer offers. A static page asks nothing of the network.
const REFRESH_EVERY = 10000;
const TYPING_PAUSE = 350; // While the visitor types, a request waits this long for the next key.
const replies = new Map(); // This maps each address to its reply, or to an error, and to the data that was then current.
let wanted = new Set(); // These are the addresses that the view on the screen needs.
let isServerDown = false;

function addressOf(path, parameters) {
  const folder = location.origin + location.pathname.replace(/[^/]*$/, ""); // A proxy may add a prefix.
  return `${folder}${path}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;
}

// Return `{reply}` or `{error}`, or `{}` until the server has answered. The page is drawn again when the answer comes.
function ask(path, parameters = {}) {
  const address = addressOf(path, parameters);
  const known = replies.get(address) ?? {};
  wanted.add(address);
  if (known.tag !== DATA.tag) {
    replies.set(address, { ...known, tag: DATA.tag });
    setTimeout(() => request(address), typingIn ? TYPING_PAUSE : 0);
  }
  return known;
}

async function request(address) {
  if (!wanted.has(address)) return replies.delete(address);
  const { tag } = DATA;
  let answer = { error: "The server does not answer. The page will try again.", retry: true };
  try {
    const response = await fetch(address);
    const body = await response.json();
    answer = response.ok ? { reply: body } : { error: withFieldNames(body.error), retry: response.status >= 429 };
  } catch {}
  if (tag === DATA.tag) replies.set(address, { ...answer, tag });
  draw();
}

// The library's messages name a command's options, and the page has fields instead.
function withFieldNames(message) {
  const fields = new RegExp(`--(${[...FILTERS, ...JOB].join("|")})\\b`, "g");
  const withFields = (text) => text.replace("add --spot", "choose the market Spot").replace(fields, (_, key) => `"${fieldName(key)}"`);
  return message.split(/(`[^`]*`)/).map((text) => (text.startsWith("`") ? text : withFields(text))).join(""); // A command stays whole.
}

const untilAnswered = ({ error }) => el("p", { class: error ? "warn" : "soft", id: "waiting", role: "status" }, error ?? "Loading…");

async function refresh() {
  try {
    const response = await fetch(addressOf("page/data", { held: DATA.tag }), { signal: AbortSignal.timeout(60000) });
    isServerDown = !response.ok && response.status !== 429;
    if (response.status === 200) load(await response.json());
  } catch {
    isServerDown = true;
  }
  for (const [address, { tag, retry }] of replies) {
    if (retry || (tag !== DATA.tag && !wanted.has(address))) replies.delete(address);
  }
  draw();
  setTimeout(refresh, REFRESH_EVERY);
}
