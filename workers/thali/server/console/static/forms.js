// Every form works without this. It sends a form from the page, so that a failure leaves the
// words and files where they are. Nothing is stored, so nothing outlives the page.
"use strict";

{
  let state = "idle"; // then "sending", and "saved" while the next page loads

  const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

  function setState(now) {
    state = now;
    document.body.classList.toggle("sending", now !== "idle");
  }

  function post(form, button) {
    const fields = new FormData(form);
    if (button?.name) fields.append(button.name, button.value);
    const bytes = [...fields.values()].reduce((sum, value) => sum + (value.size ?? 0), 0);
    return fetch(form.getAttribute("action"), {
      method: "POST",
      body: form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields),
      headers: { "Thali-Script": "1" },
      signal: AbortSignal.timeout?.(Math.ceil(45000 + bytes / 5)), // allows for 5 kB a second
    });
  }

  function show(notice, form) {
    const earlier = document.getElementById("unsaved");
    if (earlier?.contains(form)) earlier.replaceWith(notice);
    else {
      earlier?.remove();
      form.after(notice);
    }
    document.getElementById("receipt")?.remove(); // it is about the complaint before
    if (notice.dataset.csrf) {
      for (const field of document.getElementsByName("csrf")) field.value = notice.dataset.csrf;
    }
    notice.focus({ preventScroll: true });
    notice.scrollIntoView({ block: "nearest" });
  }

  function leave(form, address) {
    setState("saved");
    setTimeout(() => setState("idle"), 15000); // in case she stops the next page from loading
    form.reset(); // so that Back does not offer what is already saved
    const next = new URL(address, location);
    const isThisPage = next.pathname + next.search === location.pathname + location.search;
    location.assign(next);
    if (isThisPage && next.hash) location.reload();
  }

  async function send(form, button) {
    const reply = await post(form, button);
    if (reply.headers.has("Location")) return leave(form, reply.headers.get("Location"));
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const notice = page.getElementById("unsaved");
    setState("idle");
    if (notice) return show(notice, form);
    // Without #main, the reply is a proxy's.
    if (reply.ok || !page.getElementById("main")) {
      return show(fromTemplate(reply.status === 413 ? "too-large" : "unreachable"), form);
    }
    // The route refuses with a whole page of its own, which only the browser can show.
    const pressed = Object.assign(document.createElement("input"), { type: "hidden" });
    form.append(Object.assign(pressed, { name: button?.name ?? "", value: button?.value ?? "" }));
    setState("saved");
    form.submit();
    pressed.remove();
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !form.matches("main [method=post]:not([data-plain-forms] *)")) return;
    // This button saves nothing, and gives the note back on a fresh page.
    if (event.submitter?.matches("[data-plain]")) return setState("saved");
    event.preventDefault();
    if (state !== "idle") return;
    setState("sending");
    send(form, event.submitter).catch(() => {
      setState("idle");
      show(fromTemplate("unreachable"), form);
    });
  });

  addEventListener("pageshow", () => setState("idle"));
  addEventListener("beforeunload", (event) => {
    const fields = document.querySelectorAll("[data-ask-before-leaving] :is(textarea, [type=file])");
    const boxes = [...document.querySelectorAll("#placing input")];
    const hasPlace = boxes.some((box) => box.value !== box.defaultValue);
    const hasDraft = state === "idle" && (hasPlace || [...fields].some((field) => field.value));
    if (hasDraft || state === "sending") event.preventDefault();
  });

  document.querySelector("[data-send-at-once]")?.submit();
}
