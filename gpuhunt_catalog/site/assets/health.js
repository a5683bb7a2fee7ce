// The Health view shows the age of each provider's data and its last error. The banner points there.
function healthView(state, now) {
  const offersOf = grouped(OFFERS, (offer) => offer.provider);
  const troubles = (provider) => [...troublesOf(provider, now), ...(provider.cached ? ["cached"] : [])];
  const row = (provider) => {
    const trouble = troubles(provider).map((word) => word[0].toUpperCase() + word.slice(1));
    return el("tr", {},
      el("td", {}, el("strong", {}, provider.name), el("small", {}, counted(offersOf.get(provider.name)?.length ?? 0, "offer"))),
      el("td", { class: trouble.length ? "warn" : null }, trouble.join(", ") || "OK"),
      el("td", {}, provider.checked_at === null ? "never" : ago(provider.checked_at, now)),
      el("td", {}, provider.error ?? el("span", { class: "soft" }, "No error"), provider.error_at && el("small", {}, ago(provider.error_at, now))));
  };
  const troubledFirst = [...DATA.providers].sort((a, b) => !troubles(a).length - !troubles(b).length);
  return el("table", { class: "health" },
    el("thead", {}, el("tr", {}, ["Provider", "State", "Checked", "Last error"].map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, troubledFirst.map(row)));
}

// Return the banner's sentences, which name the providers that are failing, held or stale.
function troubleSentences(now) {
  const byTrouble = grouped(DATA.providers, (provider) => troublesOf(provider, now).at(-1));
  const sentence = (trouble) => {
    const names = (byTrouble.get(trouble) ?? []).map((provider) => provider.name);
    const some = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
    return names.length > 0 && `${some} ${names.length > 1 ? "are" : "is"} ${trouble}.`;
  };
  return words(
    isServerDown && "The server does not answer, so these offers are not being updated.",
    DATA.providers.some((provider) => provider.cached) && "The store cannot be read, so these offers come from an earlier copy.",
    ...["failing", "held", "stale"].map(sentence));
}
