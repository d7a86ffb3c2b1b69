// Every form works without this.
"use strict";

each("[data-send-at-once]", (form) => form.submit());
each("input[type=file]", (chooser) =>
  chooser.addEventListener("change", () => {
    const preview = (file) => Object.assign(new Image(), { src: URL.createObjectURL(file), alt: file.name });
    document.getElementById("previews").replaceChildren(...[...chooser.files].map(preview));
  }),
);
