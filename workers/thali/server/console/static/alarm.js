// Every page works without this. It tells of new criticals and incidents: in the title, in a notice
// and by a sound. A browser has few connections to a host, so one tab asks and tells the others.
"use strict";

{
  const byId = (id) => document.getElementById(id);
  const [box, notice, contact, control] = ["alarm", "alarm-news", "alarm-contact", "sound"].map(byId);
  const words = box.dataset;
  const title = document.title;
  const tabs = window.BroadcastChannel && new BroadcastChannel("alarm");
  const tell = (message) => tabs?.postMessage(message);
  const SILENCE_MS = 35000; // the server answers within 25 seconds
  const REST_MS = 5000;
  const FLOOD_REST_MS = 60000;

  // ---- The sound

  let audio;
  let isAllowed = false;
  let bids = [];
  const isOn = () => localStorage.sound !== "off";

  function showSwitch() {
    const state = !isOn() ? "off" : isAllowed ? "on" : "blocked";
    control.className = `tool ${state}`;
    control.lastElementChild.textContent = control.dataset[state];
    control.hidden = false;
  }

  // While the browser forbids sound, `resume` does not return.
  async function allowSound() {
    if (isAllowed || !isOn()) return;
    audio ??= new AudioContext();
    await audio.resume();
    if (isAllowed) return;
    isAllowed = true;
    audio.suspend(); // a phone would keep its speaker awake
    showSwitch();
  }

  function chime() {
    audio.resume();
    const [tone, volume, start] = [audio.createOscillator(), audio.createGain(), audio.currentTime + 0.05];
    volume.gain.value = 0;
    [880, 1175, 880, 1175].forEach((pitch, n) => {
      tone.frequency.setValueAtTime(pitch, start + n * 0.2);
      volume.gain.setTargetAtTime(0.4, start + n * 0.2, 0.005);
      volume.gain.setTargetAtTime(0, start + n * 0.2 + 0.12, 0.02);
    });
    tone.connect(volume).connect(audio.destination);
    tone.onended = () => audio.suspend();
    tone.start(start);
    tone.stop(start + 0.9);
  }

  function ring() {
    sessionStorage.rangAt = Date.now();
    tell({ rangAt: Date.now() });
    chime();
  }

  // News that comes during the rest rings after it, unless she has looked by then.
  function ringAfter(rest) {
    const last = sessionStorage.rangAt;
    const wait = rest - Math.abs(Date.now() - (last ?? 0));
    if (wait > 0) setTimeout(() => unseen().length && ringOnce(last), wait);
    else ringOnce(last);
  }

  // The tab that asks rings if it may. If not, those that may draw lots.
  function ringOnce(last) {
    const isDue = () => isOn() && isAllowed && sessionStorage.rangAt === last;
    if (!isDue()) return;
    if (asking) return ring();
    const bid = { lot: Math.random(), at: Date.now() };
    tell({ bid });
    const isBeaten = () => bids.some((other) => other.lot < bid.lot && other.at > bid.at - 2000);
    setTimeout(() => isDue() && !isBeaten() && ring(), 200);
  }

  control.addEventListener("click", async () => {
    if (!isOn()) delete localStorage.sound;
    else if (control.matches(".on")) localStorage.sound = "off";
    showSwitch();
    await allowSound();
    if (isOn()) chime(); // so that she knows it, and can set the volume
  });
  for (const gesture of ["click", "keydown"]) {
    addEventListener(gesture, (event) => control.contains(event.target) || allowSound());
  }
  addEventListener("storage", () => {
    showSwitch();
    allowSound();
  });

  // ---- The notice and the title

  // Marks: of what was last listed, and of what she has yet to look at. They outlast a page and a sign-in.
  let memory = { floor: 0, unseen: [], ...JSON.parse(sessionStorage.alarm ?? "{}") };
  let report; // the last that this page has heard
  let trouble = "";

  const unseen = () => report?.news.filter((each) => memory.unseen.includes(each.mark)) ?? [];

  function write(element, text) {
    if (element.textContent !== text) element.textContent = text; // a screen reader would repeat it
  }

  function show() {
    const news = unseen();
    const first = news.findLast((each) => each.kind === "incident") ?? news.at(-1);
    const more = news.length > 1 ? words.more.replace("{n}", `${news.length - 1}${report.floor ? "+" : ""}`) : "";
    const link = notice.querySelector("a");
    write(link, first ? [words[first.kind], first.where, more].filter(Boolean).join(" · ") : "");
    link.href = news.length === 1 ? first.path : "/";
    notice.hidden = !first;
    write(contact.firstElementChild, trouble && words[trouble]);
    contact.lastElementChild.hidden = trouble !== "ended";
    contact.hidden = !trouble;
    const count = trouble ? "?" : report?.count;
    const headline = trouble ? words[`${trouble}Title`] : first && words[first.kind];
    document.title = `${count ? `(${count}) ` : ""}${headline ? `${headline} · ` : ""}${title}`;
  }

  function remember(changes) {
    memory = { ...memory, ...changes };
    sessionStorage.alarm = JSON.stringify(memory);
    show();
  }

  const putAway = (marks) => remember({ unseen: memory.unseen.filter((mark) => !marks.includes(mark)) });

  function hear(heard) {
    const marks = (news) => news.map((each) => each.mark);
    // What a tab hears first is no news, unless it has been out of contact.
    const known = memory.listed ?? (trouble ? [] : marks(heard.news));
    const fresh = heard.news.filter((each) => each.at > memory.floor && !known.includes(each.mark));
    const kept = heard.news.filter((each) => memory.unseen.includes(each.mark));
    // What came before this page did gets a notice, but no sound.
    if ((report || trouble) && fresh.length) ringAfter(kept.length ? FLOOD_REST_MS : REST_MS);
    const elsewhere = [...kept, ...fresh].filter((each) => each.path !== location.pathname);
    const waiting = marks(report ? [...kept, ...fresh] : elsewhere);
    [report, trouble] = [heard, ""];
    remember({ floor: heard.floor, listed: marks(heard.news), unseen: waiting });
  }

  notice.addEventListener("click", (event) => {
    if (!event.target.closest("a, button")) return;
    const seen = memory.unseen;
    tell({ seen });
    setTimeout(() => putAway(seen)); // the link must stay until the browser has followed it
  });

  // ---- Asking. The tab that last claimed the task has it: the one that she last turned to.

  let claimedAt = 0;
  let asking; // its AbortController, while this tab has the task
  let timer;

  function take(message) {
    if (message.report) return hear(message.report);
    trouble = message.trouble;
    show();
  }

  async function ask(seen, claim) {
    const request = new AbortController();
    const abort = () => request.abort();
    const limit = setTimeout(abort, seen ? SILENCE_MS : 15000);
    claim.signal.onabort = abort;
    try {
      const options = { headers: { "Thali-Script": "1" }, redirect: "manual", signal: request.signal };
      const reply = await fetch(`/alarm?seen=${seen}`, options);
      if (reply.type === "opaqueredirect" || reply.status === 403) return { trouble: "ended" };
      if (!reply.ok) return { trouble: "lost" };
      return { report: await reply.json() };
    } catch {
      return { trouble: "lost" };
    } finally {
      clearTimeout(limit);
    }
  }

  async function claim() {
    yieldTask();
    clearTimeout(timer);
    const own = (asking = new AbortController());
    claimedAt = Math.max(claimedAt + 1, Date.now()) + Math.random();
    tell({ claimedAt });
    let [seen, failures] = ["", 0];
    while (!own.signal.aborted) {
      const message = await ask(seen, own);
      if (own.signal.aborted) return;
      failures = message.report ? 0 : failures + 1;
      seen = message.report?.version ?? "";
      if (failures === 1 && message.trouble === "lost") continue; // a proxy may have cut one short
      take(message);
      tell(message);
      const pause = message.trouble === "ended" ? 20000 : Math.min(failures, 4) * (500 + Math.random() * 500);
      if (pause) await new Promise((done) => setTimeout(done, pause));
    }
  }

  // If the tab that asks falls silent, it has crashed or been frozen.
  function yieldTask() {
    asking?.abort();
    asking = null;
    clearTimeout(timer);
    timer = setTimeout(claim, SILENCE_MS + 5000);
  }

  function leave() {
    const wasAsking = asking;
    yieldTask();
    if (wasAsking) tell({ hasLeft: true });
  }

  tabs?.addEventListener("message", ({ data }) => {
    if (data.hasLeft) claim();
    if (data.claimedAt > claimedAt) {
      claimedAt = data.claimedAt;
      yieldTask();
    }
    if (data.rangAt) sessionStorage.rangAt = data.rangAt;
    if (data.bid) bids = [...bids.slice(-50), data.bid];
    if (data.seen && report) putAway(data.seen);
    if ((data.report || data.trouble) && !asking) {
      yieldTask();
      take(data);
    }
  });
  addEventListener("pagehide", leave);
  document.addEventListener("freeze", leave);
  document.addEventListener("resume", claim);
  document.addEventListener("visibilitychange", () => document.hidden || claim());
  for (const change of ["online", "offline"]) addEventListener(change, () => asking && claim());

  claim();
  allowSound();
  setTimeout(showSwitch, isOn() ? 300 : 0); // the browser takes a moment to allow it
}
