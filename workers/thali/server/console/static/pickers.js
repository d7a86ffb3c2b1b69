// Every form works without this. It suggests places and schools as she types. A suggestion that
// fails to come is left out in silence: what she typed is accepted as it is.
"use strict";

{
  const PAUSE_MS = 150;
  const FILLED = ["state", "district", "block", "village", "school_id"];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  async function look(kind, form, names, more = {}) {
    const typed = Object.fromEntries(names.map((name) => [name, form.elements[name]?.value ?? ""]));
    const address = `/pickers/${kind}?${new URLSearchParams({ ...typed, ...more })}`;
    try {
      const reply = await fetch(address, { signal: AbortSignal.timeout?.(20000) });
      return reply.ok ? await reply.json() : null;
    } catch {
      return null;
    }
  }

  function suggestPlaces(box) {
    let latest;
    box.addEventListener("focus", async () => {
      const asked = (latest = look(box.name, box.form, ["state", "district"]));
      const found = await asked;
      if (!found || asked !== latest) return;
      const hasStates = box.name === "district" && !box.form.elements.state?.value;
      const option = (place) => new Option(hasStates ? `${place.district}, ${place.state ?? ""}` : "", place[box.name]);
      box.list.replaceChildren(...found.places.map(option));
    });
  }

  function suggestSchools(box) {
    const list = make("ul", { id: `${box.name}-options`, className: "options", hidden: true });
    const status = make("p", { className: "hint" });
    list.setAttribute("role", "listbox");
    status.setAttribute("role", "status");
    box.closest(".picker").append(list, status);
    box.setAttribute("role", "combobox");
    box.setAttribute("aria-autocomplete", "list");
    box.setAttribute("aria-controls", list.id);
    let schools, active, timer, latest;
    let filled = [];

    function mark(n) {
      active = n;
      [...list.children].forEach((option, each) => option.setAttribute("aria-selected", each === n));
      box.setAttribute("aria-activedescendant", list.children[n]?.id ?? "");
      list.children[n]?.scrollIntoView({ block: "nearest" });
    }

    function show(found) {
      clearTimeout(timer);
      latest = null;
      schools = found;
      list.replaceChildren(...found.map(optionFor));
      list.hidden = !found.length;
      box.setAttribute("aria-expanded", !list.hidden);
      mark(-1);
    }

    function optionFor(school, n) {
      const option = make("li", { id: `${list.id}-${n}`, textContent: school.school_name ?? school.school_id });
      const where = [school.village, school.block, school.district, school.school_id];
      option.append(make("small", { textContent: where.filter(Boolean).join(" · ") }));
      option.setAttribute("role", "option");
      option.addEventListener("click", () => choose(school));
      return option;
    }

    function choose(school) {
      box.value = school[box.dataset.school] ?? school.school_id;
      const others = box.dataset.school === "school_name" ? FILLED.map((name) => box.form.elements[name]) : [];
      const changed = others.filter((other) => other && !other.readOnly && school[other.name]);
      filled = changed.map((other) => ({ other, hers: other.value, given: (other.value = school[other.name]) }));
      show([]);
    }

    // A changed name must not keep the code and place of the school that was chosen before.
    function unchoose() {
      for (const { other, hers, given } of filled) if (other.value === given) other.value = hers;
      filled = [];
    }

    async function search() {
      const asked = (latest = look("school", box.form, ["state", "district", "block", "village"], { q: box.value }));
      const found = await asked;
      if (asked !== latest) return;
      show(found?.schools ?? []);
      status.textContent = found && !schools.length ? box.dataset.noneFound : "";
    }

    box.addEventListener("input", () => {
      unchoose();
      clearTimeout(timer);
      mark(-1);
      if (box.value.trim()) timer = setTimeout(search, PAUSE_MS);
      else show([]);
    });
    box.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (list.hidden || event.isComposing) return;
      if (step) mark(active < 0 && step < 0 ? schools.length - 1 : (active + step + schools.length) % schools.length);
      else if (event.key === "Enter" && active >= 0) choose(schools[active]);
      else if (event.key === "Enter" || event.key === "Escape") show([]);
      else return;
      event.preventDefault();
    });
    box.addEventListener("blur", () => show([]));
    list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
    show([]);
  }

  document.querySelectorAll("input[list]").forEach(suggestPlaces);
  document.querySelectorAll("[data-school]").forEach(suggestSchools);

  document.getElementById("placing")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.defaultPrevented || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    document.querySelector("[data-on-enter]").click();
  });
}
