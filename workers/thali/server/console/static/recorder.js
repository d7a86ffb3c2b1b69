// Records a voice note in the page, and hands it to files.js. Browsers allow this only over HTTPS.
"use strict";

if (window.MediaRecorder && navigator.mediaDevices) {
  const button = document.getElementById("record");
  const { form, dataset: given } = button;
  let recorder = null;
  let sendWhenStopped = false;

  function showTime(seconds) {
    const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    button.textContent = `${given.stop} ${time}`;
  }

  function record(microphone) {
    const pieces = [];
    const started = Date.now();
    recorder = new MediaRecorder(microphone, { audioBitsPerSecond: 32000 });
    recorder.addEventListener("dataavailable", (event) => pieces.push(event.data));
    recorder.start();
    const clock = setInterval(() => {
      const seconds = Math.floor((Date.now() - started) / 1000);
      showTime(seconds);
      if (seconds >= Number(given.mostSeconds) - 1) recorder.stop();
    }, 250);
    // A phone call or an error also ends it, and what was said until then is kept.
    recorder.addEventListener("stop", () => {
      clearInterval(clock);
      for (const track of microphone.getTracks()) track.stop();
      recorder = null;
      button.textContent = given.start;
      button.classList.remove("recording");
      const type = pieces[0]?.type ?? "";
      const file = new File(pieces, `${given.name}.${type.match(/\/(\w+)/)?.[1] ?? "webm"}`, { type });
      const before = form.elements.audio.files.length;
      form.elements.audio.dispatchEvent(new CustomEvent("recorded", { detail: file }));
      if (sendWhenStopped && form.elements.audio.files.length > before) document.getElementById("file").click();
      sendWhenStopped = false;
    });
    showTime(0);
    button.classList.add("recording");
  }

  function refuse(textContent) {
    const line = Object.assign(document.createElement("p"), { textContent });
    document.getElementById(form.elements.audio.dataset.refusals).replaceChildren(line);
  }

  button.addEventListener("click", async () => {
    if (recorder) return recorder.stop();
    const { files, dataset: limits } = form.elements.audio;
    if (files.length >= Number(limits.most)) return refuse(limits.tooMany);
    button.disabled = true;
    try {
      record(await navigator.mediaDevices.getUserMedia({ audio: true }));
    } catch {
      recorder = null;
      refuse(given.refused);
    }
    button.disabled = false;
    button.focus({ preventScroll: true });
  });

  // Filing in the middle of a recording files that too.
  form.addEventListener("submit", (event) => {
    if (!recorder) return;
    event.preventDefault();
    sendWhenStopped = true;
    recorder.stop();
  });
  addEventListener("beforeunload", (event) => recorder && event.preventDefault());
  button.hidden = false;
}
