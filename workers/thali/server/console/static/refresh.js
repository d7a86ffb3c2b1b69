// Every page works without this. It renews the regions marked data-live, and leaves the rest alone.
"use strict";

{
  const main = document.querySelector("main");
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const CONTROLS = "[id], a[href], summary";
  const MOST_WAITS = 3;

  // Null if the reader may not see it any more: signed out, erased or moved elsewhere.
  async function fetchPage(address) {
    const options = { headers: { "Thali-Script": "1" }, signal: AbortSignal.timeout?.(20000) };
    const reply = await fetch(address, options);
    if (reply.status >= 500) throw new Error(reply.statusText);
    if (reply.redirected || !reply.ok || reply.headers.has("Location")) return null;
    return new DOMParser().parseFromString(await reply.text(), "text/html");
  }

  // Each region as the server last sent it: one that has not changed is left alone.
  const sent = new Map(all("[data-live]").map((region) => [region, region.innerHTML]));

  const nameOf = (element) =>
    element.id || element.getAttribute("href") || `summary of ${element.parentElement?.id}`;

  // An element, or the one that took its place.
  function follow(element) {
    const within = element?.closest("[data-live]");
    if (!within || within === element) return () => element;
    const name = nameOf(element);
    return () => all(CONTROLS, within).find((control) => nameOf(control) === name);
  }

  // What must not move on the screen. At the top of a list nothing is held, so that news shows.
  function anchors() {
    const isInView = (element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return bottom > 0 && top < innerHeight;
    };
    const read = scrollY > 0 ? [...all("main :focus"), ...all("main a[href], main summary")] : [];
    return [...all("[data-anchor]"), ...read].filter(isInView);
  }

  function renew(pairs) {
    const held = anchors().map((each) => [follow(each), each.getBoundingClientRect().top]);
    const focused = follow(document.activeElement);
    for (const [region, fresh] of pairs) {
      sent.set(region, fresh.innerHTML);
      for (const list of all("details[id]", region)) {
        all("details", fresh).find((each) => each.id === list.id)?.toggleAttribute("open", list.open);
      }
      const players = all("audio", region);
      region.replaceChildren(...fresh.childNodes);
      // A player that is put back at once plays on. Safari gives no controls to one from another document.
      for (const player of all("audio", region)) {
        player.replaceWith(players.find((old) => old.src === player.src) ?? document.importNode(player));
      }
    }
    if (focused() !== document.activeElement) focused()?.focus({ preventScroll: true });
    // The buttons, or else the median of those in view: one may have gone to another band.
    const moves = held.filter(([find]) => find()).map(([find, top]) => find().getBoundingClientRect().top - top);
    const isPinned = held[0]?.[0]()?.matches("[data-anchor]");
    const [move] = isPinned ? moves : moves.sort((a, b) => a - b).slice(moves.length / 2);
    if (move) scrollBy(0, move);
  }

  function fillLateRegions() {
    all("[data-from]").forEach(async (region) => {
      // If this fails, the region's own link stays.
      const page = await fetchPage(region.dataset.from).catch(() => null);
      const fresh = page?.getElementById(region.id);
      if (fresh && fresh.innerHTML !== sent.get(region)) renew([[region, fresh]]);
    });
  }

  // The form keeps the version that she read. She is told of a newer one, and must ask to see it.
  function showIfChanged() {
    const seen = document.getElementById("handle")?.elements;
    const version = document.querySelector("[data-version]")?.dataset.version;
    if (!seen || !version) return;
    document.getElementById("changed").hidden = version === `${seen.seen.value} ${seen.steps.value}`;
  }

  // What is on show must go, but not a note that she is typing.
  function withdraw() {
    if (!all("main textarea").some((note) => note.value)) return location.assign(main.dataset.address);
    const regions = all("[data-live], [data-from]");
    for (const region of regions) {
      region.replaceChildren();
      sent.delete(region);
    }
    regions[0].append(document.getElementById("gone").content.cloneNode(true));
  }

  let timer;
  let seconds = Number(main.dataset.refresh);
  let waits = 0;
  let pressedAt = 0;
  addEventListener("pointerdown", () => (pressedAt = Date.now()));

  // A tap or a copy gets a moment to finish. It cannot hold the news back for long.
  function isBusy() {
    const isTapping = Date.now() - pressedAt < 700;
    const isSelecting = !getSelection().isCollapsed;
    waits = (isTapping || isSelecting) && waits < MOST_WAITS ? waits + 1 : 0;
    return waits > 0;
  }

  function show(page) {
    const pairs = all("[data-live]").map((region) => [region, page.getElementById(region.id)]);
    const changed = pairs.filter(([region, fresh]) => fresh && fresh.innerHTML !== sent.get(region));
    if (changed.length && isBusy()) return;
    if (changed.length) renew(changed);
    if (changed.some(([region]) => region.id === "history")) fillLateRegions();
    showIfChanged();
    // The server asks for a quick look while a score is due. That must not go on for ever.
    const asked = Number(page.querySelector("main").dataset.refresh);
    seconds = Math.max(asked, Math.min(10, seconds * 1.1));
  }

  async function refresh() {
    if (document.hidden) return;
    try {
      const page = await fetchPage(main.dataset.address);
      if (page) show(page);
      else withdraw();
      document.getElementById("offline").hidden = true;
    } catch {
      document.getElementById("offline").hidden = false;
    }
    clearTimeout(timer);
    timer = setTimeout(refresh, (waits ? Math.min(3, seconds) : seconds) * 1000);
  }

  if (seconds) {
    timer = setTimeout(refresh, seconds * 1000);
    document.addEventListener("visibilitychange", refresh);
  }
  fillLateRegions();
}
