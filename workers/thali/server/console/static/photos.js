// A file input forgets its files at each pick. This adds them up, and lets each be removed.
"use strict";

{
  const chooser = document.querySelector("input[type=file]");
  const given = chooser.dataset;
  const ROOM_FOR_WORDS = 2 ** 18;
  let photos = [];

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function fillChooser() {
    const transfer = new DataTransfer();
    for (const photo of photos) transfer.items.add(photo.file);
    chooser.files = transfer.files;
  }

  function preview(photo, index) {
    const remove = make("button", { type: "button", className: "button", textContent: `${index + 1} ✕` });
    remove.setAttribute("aria-label", given.remove.replace("{n}", index + 1));
    remove.addEventListener("click", () => {
      URL.revokeObjectURL(photo.url);
      photos.splice(index, 1);
      show();
      chooser.focus({ preventScroll: true });
    });
    const item = make("li");
    item.append(make("img", { src: photo.url, alt: photo.file.name }), remove);
    return item;
  }

  function show(refusals = []) {
    fillChooser();
    document.getElementById("previews").replaceChildren(...photos.map(preview));
    const lines = [...new Set(refusals)].map((textContent) => make("p", { textContent }));
    document.getElementById("not-added").replaceChildren(...lines);
  }

  function whyNot(file) {
    const bytes = photos.reduce((sum, photo) => sum + photo.file.size, file.size + ROOM_FOR_WORDS);
    if (photos.length >= Number(given.most)) return given.tooMany;
    if (file.size > Number(given.mostBytes)) return given.tooLarge;
    if (bytes > Number(given.mostInAll)) return given.tooMuch;
  }

  // A camera may write its next photo over the same file.
  async function keepCopy(photo) {
    const { name, type } = photo.file;
    photo.file = new File([await photo.file.arrayBuffer()], name, { type });
    URL.revokeObjectURL(photo.url);
    photo.url = URL.createObjectURL(photo.file);
  }

  function addPicked() {
    const refusals = [];
    const copies = [];
    for (const file of chooser.files) {
      if (photos.some((photo) => photo.file === file)) continue;
      const cause = whyNot(file);
      if (cause) refusals.push(`${given.notAdded.replace("{name}", () => file.name)} ${cause}`);
      else {
        const photo = { file, url: URL.createObjectURL(file) };
        photos.push(photo);
        copies.push(keepCopy(photo));
      }
    }
    show(refusals);
    if (copies.length) Promise.allSettled(copies).then(() => show(refusals));
  }

  chooser.addEventListener("change", addPicked);
  addEventListener("pageshow", () => photos.length || addPicked()); // those that Back restored
  chooser.form.addEventListener("reset", () => {
    photos = [];
    show();
  });
}
