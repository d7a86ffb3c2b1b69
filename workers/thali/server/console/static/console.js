// Every page works without this. It keeps pages fresh, and saves a few taps.
"use strict";

const main = document.querySelector("main");
const each = (selector, act) => document.querySelectorAll(selector).forEach(act);

async function fetchPage(address) {
  const reply = await fetch(address, { signal: AbortSignal.timeout(20000) });
  if (reply.status >= 500) throw new Error(reply.statusText);
  // Signed out, erased or moved elsewhere: what is on show must go.
  if (reply.redirected || !reply.ok) location.assign(main.dataset.address);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// Each region as the server last sent it: one that has not changed is left alone.
const sent = new Map();
each("[data-live]", (region) => sent.set(region, region.innerHTML));

function replace(region, fresh) {
  const selection = getSelection();
  const inUse = region.querySelector("details[open]") || (!selection.isCollapsed && selection.containsNode(region, true));
  if (!fresh || fresh.innerHTML === sent.get(region) || inUse) return false;
  const nameOf = (control) => control.getAttribute("href") ?? control.value;
  const focused = region.contains(document.activeElement) && nameOf(document.activeElement);
  sent.set(region, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  const controls = [...region.querySelectorAll("a, button")];
  controls.find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
  return true;
}

function fillLateRegions() {
  each("[data-from]", async (region) => {
    // If this fails, the region's own link stays.
    const page = await fetchPage(region.dataset.from).catch(() => null);
    replace(region, page?.getElementById(region.id));
  });
}

let timer;
let seconds = Number(main.dataset.refresh);

async function refresh() {
  if (document.hidden) return;
  try {
    const page = await fetchPage(main.dataset.address);
    const changed = [...document.querySelectorAll("[data-live]")].filter((region) =>
      replace(region, page.getElementById(region.id)),
    );
    if (changed.some((region) => region.id === "history")) fillLateRegions();
    // The server asks for a quick look while a score is due. That must not go on for ever.
    const asked = Number(page.querySelector("main").dataset.refresh);
    seconds = Math.max(asked, Math.min(10, seconds * 1.1));
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, seconds * 1000);
}

if (seconds) {
  timer = setTimeout(refresh, seconds * 1000);
  document.addEventListener("visibilitychange", refresh);
}
fillLateRegions();

// After closing a complaint, an officer is back in the queue as it was filtered.
if (document.getElementById("bands")) sessionStorage.queue = main.dataset.address;
each("[data-to-queue]", (way) => {
  way.setAttribute(way.href ? "href" : "value", sessionStorage.queue ?? "/");
});

each("[data-open-if-wide]", (details) => (details.open = matchMedia("(min-width: 900px)").matches));
