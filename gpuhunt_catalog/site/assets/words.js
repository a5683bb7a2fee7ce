// These functions write numbers, times and names as the commands do.
const HOUR = 3600000;
const DAY = 24 * HOUR;

const words = (...parts) => parts.filter(Boolean).join(" ");
const listed = (...parts) => parts.filter(Boolean).join(", ");
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const day = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" }).format;
const clock = (time) => new Date(time).toISOString().slice(11, 16);
const minute = (time) => `${day(time)}, ${clock(time)} UTC`;

// Round as Python does, where an exact half goes to the even digit.
function rounded(value, places) {
  const digits = value.toFixed(60);
  const cut = digits.indexOf(".") + 1 + places;
  const kept = digits.slice(0, cut).replace(/\.$/, "");
  return /^50*$/.test(digits.slice(cut)) && kept.at(-1) % 2 === 0 ? Number(kept) : Number(value.toFixed(places));
}

const withCents = new Intl.NumberFormat("en", { minimumFractionDigits: 2 }).format;

// These two follow `money` and `dollars` in model/words.py.
function money(price) {
  const shown = price >= 1 || !price ? price : rounded(price, 2 - Math.floor(Math.log10(price)));
  return "$" + (shown >= 1 || rounded(shown, 2) === shown ? withCents(rounded(shown, 2)) : shown);
}
const dollars = (sum) => "$" + (sum >= 1000 ? rounded(sum, 0).toLocaleString("en") : withCents(rounded(sum, 2)));

const share = (part) => `${rounded(part * 100, 0)}%`;
const percent = (chance) => (chance < 0.01 ? "<1%" : chance > 0.99 ? ">99%" : share(chance));

function ago(time, now) {
  if (isAhead(time, now)) return "in the future";
  const minutes = Math.max(now - time, 0) / 60000;
  if (minutes < 120) return `${Math.floor(minutes)} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} d ago`;
}

// Return how many letters must be added, removed or changed to turn one text into another.
function editDistance(first, second) {
  let row = Array.from({ length: second.length + 1 }, (_, index) => index);
  for (const letter of first) {
    const next = [row[0] + 1];
    for (let at = 0; at < second.length; at++) next.push(Math.min(next[at] + 1, row[at + 1] + 1, row[at] + (letter !== second[at])));
    row = next;
  }
  return row.at(-1);
}

function didYouMean(word, choices) {
  const distances = choices.map((choice) => editDistance(word.toLowerCase(), choice.toLowerCase()));
  const least = Math.min(...distances);
  return least <= Math.ceil(word.length / 4) ? ` Did you mean ${choices[distances.indexOf(least)]}?` : "";
}
