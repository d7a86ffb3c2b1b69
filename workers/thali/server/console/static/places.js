// Every page works without this. It takes an officer back to where she was: the list that she
// came from, as it was filtered and scrolled.
"use strict";

{
  const here = document.querySelector("main").dataset.address;
  const isList = (address) => /^\/(incidents(\/[^?]+)?)?(\?|$)/.test(address);
  const stored = JSON.parse(sessionStorage.places ?? "{}");
  const places = { from: {}, scrolls: {}, ...stored };
  const save = () => (sessionStorage.places = JSON.stringify(places));
  const latest = (byAddress) => Object.fromEntries(Object.entries(byAddress).slice(-30));

  // A page that was reached from another complaint leads back to the list before that.
  const cameDown = places.last && places.last !== here && places.from[places.last] !== here;
  if (cameDown) places.from[here] = isList(places.last) ? places.last : places.from[places.last];
  for (const way of document.querySelectorAll("[data-back]")) {
    if (places.from[here]) way.setAttribute(way.href ? "href" : "value", places.from[here]);
    way.addEventListener("click", () => (places.goesBack = true));
  }

  for (const list of document.querySelectorAll("[data-open-if-wide]")) {
    list.open = matchMedia("(min-width: 900px)").matches;
  }
  // A page that answered a form becomes an ordinary one, which Back and reloading can open.
  if (document.getElementById("handle")) history.replaceState(null, "", location.href);
  const done = document.getElementById("done");
  if (done || places.goesBack) scrollTo(0, places.scrolls[here] ?? 0);
  places.goesBack = false;
  if (done) setTimeout(() => done.remove(), 8000);

  addEventListener("pagehide", () => {
    delete places.scrolls[here];
    places.scrolls = latest({ ...places.scrolls, [here]: scrollY });
    places.from = latest(places.from);
    places.last = here;
    if (!places.isSigningOut) save();
  });
  document.querySelector("[action='/sign-out']")?.addEventListener("submit", () => {
    places.isSigningOut = true; // an address can hold a search
  });
}
