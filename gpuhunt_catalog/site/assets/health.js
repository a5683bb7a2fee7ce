// Health: how old each provider's news is, and its last error.
function healthView(now) {
  const row = (provider) => {
    const trouble = troublesOf(provider, now).map((word) => word[0].toUpperCase() + word.slice(1));
    return el("tr", {},
      el("td", {}, el("strong", {}, provider.name), el("small", {}, counted(OFFERS.filter((offer) => offer.provider === provider.name).length, "offer"))),
      el("td", { class: trouble.length ? "warn" : null }, trouble.join(", ") || "OK"),
      el("td", {}, provider.checked_at === null ? "never" : ago(provider.checked_at, now)),
      el("td", {}, provider.error ?? el("span", { class: "soft" }, "None"), provider.error_at && el("small", {}, ago(provider.error_at, now))));
  };
  return [
    el("table", { class: "health" },
      el("thead", {}, el("tr", {}, ["Provider", "State", "Checked", "Last error"].map((text) => el("th", { scope: "col" }, text)))),
      el("tbody", {}, DATA.providers.map(row))),
  ];
}
