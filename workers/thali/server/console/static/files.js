// A file input forgets its files at each pick. This adds them up, and lets each be removed.
"use strict";

{
  const ROOM_FOR_WORDS = 2 ** 18;
  const choosers = [...document.querySelectorAll("[data-previews]")];
  const kept = new Map(choosers.map((chooser) => [chooser, []]));

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function addUp(chooser) {
    const given = chooser.dataset;
    const own = kept.get(chooser);

    function fillChooser() {
      const transfer = new DataTransfer();
      for (const each of own) transfer.items.add(each.file);
      chooser.files = transfer.files;
    }

    function likeness({ file, url }) {
      if (chooser.name === "photos") return make("img", { src: url, alt: file.name });
      return make("audio", { src: url, controls: true, preload: "none", title: file.name });
    }

    function preview(each, index) {
      const remove = make("button", { type: "button", className: "button", textContent: `${index + 1} ✕` });
      remove.setAttribute("aria-label", given.remove.replace("{n}", index + 1));
      remove.addEventListener("click", () => {
        URL.revokeObjectURL(each.url);
        own.splice(index, 1);
        show();
        chooser.focus({ preventScroll: true });
      });
      const item = make("li");
      item.append(likeness(each), remove);
      return item;
    }

    function show(refusals = []) {
      fillChooser();
      document.getElementById(given.previews).replaceChildren(...own.map(preview));
      const lines = [...new Set(refusals)].map((textContent) => make("p", { textContent }));
      document.getElementById(given.refusals).replaceChildren(...lines);
    }

    function whyNot(file) {
      const all = [...kept.values()].flat();
      const bytes = all.reduce((sum, each) => sum + each.file.size, file.size + ROOM_FOR_WORDS);
      if (own.length >= Number(given.most)) return given.tooMany;
      if (file.size > Number(given.mostBytes)) return given.tooLarge;
      if (bytes > Number(given.mostInAll)) return given.tooMuch;
    }

    // A camera or a recorder may write its next file over this one.
    async function keepCopy(each) {
      const { name, type } = each.file;
      each.file = new File([await each.file.arrayBuffer()], name, { type });
      URL.revokeObjectURL(each.url);
      each.url = URL.createObjectURL(each.file);
    }

    function add(files) {
      const refusals = [];
      const copies = [];
      for (const file of files) {
        if (own.some((each) => each.file === file)) continue;
        const cause = whyNot(file);
        if (cause) refusals.push(`${given.notAdded.replace("{name}", () => file.name)} ${cause}`);
        else {
          own.push({ file, url: URL.createObjectURL(file) });
          copies.push(keepCopy(own[own.length - 1]));
        }
      }
      show(refusals);
      if (copies.length) Promise.allSettled(copies).then(() => show(refusals));
    }

    chooser.addEventListener("change", () => add(chooser.files));
    chooser.addEventListener("recorded", (event) => add([event.detail]));
    addEventListener("pageshow", () => own.length || add(chooser.files)); // those that Back restored
    chooser.form.addEventListener("reset", () => {
      own.length = 0;
      show();
    });
  }

  choosers.forEach(addUp);
}
