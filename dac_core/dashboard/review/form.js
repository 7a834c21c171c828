// The coding form: see form.py. The browser only helps with typing. The server reads and checks what is sent.

const MOST_MATCHES = 40;

// What is typed but not saved, by token, so that it outlives a look at another tab or page.
const drafts = (globalThis.reviewDrafts ??= new Map());

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children); // Strings go in as text, never as HTML.
  return made;
}

// For the mouse alone, so that one Tab leads from a field to the next.
function chip(title, onclick, ...children) {
  return element("button", { class: "chip", tabindex: -1, title, onclick }, ...children);
}

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

// The fields that a code fills: C509 gives a site and a subsite, and 8500/3 a histology and a behavior.
function stated(task, typed) {
  const place = typed.match(/^c(\d\d)(?:\.?(\d))?$/i);
  if (place && (task === "site" || task === "subsite")) {
    return { site: `C${place[1]}`, ...(place[2] && { subsite: `C${place[1]}.${place[2]}` }) };
  }
  const morphology = typed.match(/^(\d{4})\/?(\d)$/);
  if (morphology && task === "histology") return { histology: morphology[1], behavior: morphology[2] };
  return { [task]: typed };
}

class CodeField {
  constructor(form, { task, title, required, unsure, choices, suggestions }) {
    Object.assign(this, { form, task, suggestions, names: new Map(choices), matches: [], active: -1, edited: false });
    this.input = element("input", {
      id: `code-${task}`,
      role: "combobox",
      autocomplete: "off",
      spellcheck: false,
      placeholder: "Type a code or a name",
      "aria-controls": `list-${task}`,
      onfocus: () => this.input.select(),
      oninput: () => this.typed(),
      onkeydown: (event) => this.pressed(event),
      onblur: () => this.settle(),
    });
    this.name = element("label", { class: "name", onclick: () => this.input.focus() });
    // The focus stays in the field while the list is clicked.
    const onmousedown = (event) => event.preventDefault();
    this.list = element("ul", { id: `list-${task}`, role: "listbox", tabindex: -1, onmousedown });
    this.chips = element("div", { class: "chips" });
    const remark = element("small", { class: unsure ? "unsure" : "" }, unsure ? "model unsure" : required ? "" : "optional");
    this.element = element(
      "div",
      { class: "field" },
      element("div", { class: "title" }, element("label", { for: this.input.id }, title), remark),
      element("div", { class: "box" }, this.input, this.name, this.list),
      this.chips,
    );
    this.offer([]);
  }

  get value() {
    return this.input.value.trim();
  }

  nameOf(code) {
    if (this.names.has(code) || this.task !== "histology") return this.names.get(code);
    const behavior = this.form.field("behavior")?.value || "3";
    const listed = [behavior, "3", "2", "1", "0"].find((digit) => this.names.has(`${code}/${digit}`));
    return listed && this.names.get(`${code}/${listed}`) + (listed === behavior ? "" : ` (its name with /${listed})`);
  }

  typed() {
    const [words, start] = [wordsOf(this.value), wordsOf(this.value).join("")];
    const all = words.length ? [...this.names] : [];
    const byCode = all.filter(([code]) => wordsOf(code).join("").startsWith(start));
    // What holds a digit is meant as a code, and is never taken for part of a name.
    const named = /\d/.test(start) ? [] : all.map(([code, name]) => [code, wordsOf(name)]);
    const byName = named.filter(([, own]) => words.every((word) => own.some((part) => part.startsWith(word))));
    byName.sort(([, one], [, other]) => one.length - other.length); // The plainest name first.
    const exact = byName.filter(([, own]) => own.join("") === start);
    const isCode = byCode.some(([code]) => code.toLowerCase() === this.value.toLowerCase());
    const codes = [...new Set([...exact, ...byCode, ...byName].map(([code]) => code))];
    this.edited = true;
    this.offer(codes, !isCode && (exact.length === 1 || (byName.length === 1 && codes.length === 1)) ? 0 : -1);
    this.form.changed();
  }

  pressed(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      const usual = this.suggestions.length ? this.suggestions.map(([code]) => code) : [...this.names.keys()];
      const codes = this.matches.length ? this.matches : usual;
      this.offer(codes, Math.max(0, Math.min(this.active + step, codes.length - 1, MOST_MATCHES - 1)));
    } else if (event.key === "Enter") this.settle();
    else if (event.key === "Escape") this.offer([]);
  }

  offer(codes, active = -1) {
    Object.assign(this, { matches: codes, active });
    const options = codes.slice(0, MOST_MATCHES).map((code, place) => {
      const attributes = { role: "option", id: `option-${place}`, "aria-selected": place === active };
      return element("li", { ...attributes, onclick: () => this.choose(code) }, `${code} ${this.nameOf(code) ?? ""}`);
    });
    const more = codes.length - options.length;
    this.list.replaceChildren(...options, ...(more ? [element("small", {}, `${more} more: keep typing`)] : []));
    this.input.setAttribute("aria-expanded", codes.length > 0);
    this.input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
    options[active]?.scrollIntoView({ block: "nearest" });
  }

  // On leaving the field, the marked match or else the typed text becomes its code.
  settle() {
    if (this.edited || this.active >= 0) this.choose(this.matches[this.active] ?? this.value);
    else this.offer([]);
  }

  choose(code) {
    this.edited = false;
    this.offer([]);
    const codes = { [this.task]: code, ...stated(this.task, code) };
    const subsite = this.form.field("subsite")?.value;
    // A new site clears a subsite that lies outside it.
    if (this.task === "site" && this.names.has(codes.site) && !subsite?.startsWith(codes.site)) codes.subsite ??= "";
    this.form.fill(codes);
  }

  draw() {
    const name = this.nameOf(this.value);
    this.name.textContent = this.name.title = name ?? (this.value && !this.edited ? "Not in the list" : "");
    this.name.classList.toggle("unlisted", name === undefined);
    this.input.classList.toggle("named", Boolean(name));
    // Chips are kept, since one that was replaced between press and release would lose its click.
    this.suggestions.forEach(([code, share], place) => {
      const label = `${code} ${this.nameOf(code) ?? ""}`;
      const parts = () => [element("span"), element("small", {}, share)];
      const made = this.chips.children[place] ?? this.chips.appendChild(chip("", () => this.choose(code), ...parts()));
      made.title = label;
      made.firstChild.textContent = code === this.value ? code : label; // The field shows the chosen one's name.
      made.classList.toggle("chosen", code === this.value);
    });
  }
}

class CodingForm {
  constructor(data) {
    this.token = data.token;
    this.fields = data.fields.map((field) => new CodeField(this, field));
    this.note = element("input", { id: "note", maxlength: 2000, autocomplete: "off", oninput: () => this.changed() });
    this.problem = element("p", { role: "alert" });
    this.actions = data.actions;
    const presets = data.presets.map(([title, codes]) => chip(title, () => this.replace(codes), title));
    const buttons = this.actions.map(([title, action, keys]) =>
      element("button", { onclick: () => this.submit(action) }, title, element("kbd", {}, keys)),
    );
    // Streamlit can't see that a field in here has the focus, and would take a typed R for its own Rerun key.
    const onkeydown = (event) => event.altKey || event.ctrlKey || event.metaKey || event.stopPropagation();
    this.element = element(
      "div",
      { class: "form", onkeydown },
      element("div", { class: "presets" }, ...presets),
      ...this.fields.map((field) => field.element),
      element(
        "div",
        { class: "field" },
        element("div", { class: "title" }, element("label", { for: "note" }, "Note"), element("small", {}, "optional")),
        element("div", { class: "box" }, this.note),
      ),
      element("div", { class: "actions" }, this.problem, ...buttons),
    );
    const start = drafts.get(this.token) ?? { typed: data.codes, note: data.note };
    this.note.value = start.note;
    this.replace(start.typed);
  }

  field(task) {
    return this.fields.find((field) => field.task === task);
  }

  contents() {
    return { typed: Object.fromEntries(this.fields.map((field) => [field.task, field.value])), note: this.note.value };
  }

  replace(codes) {
    this.fill(Object.fromEntries(this.fields.map(({ task }) => [task, codes[task] ?? ""])));
  }

  fill(codes) {
    for (const field of this.fields) if (Object.hasOwn(codes, field.task)) field.input.value = codes[field.task];
    this.changed();
  }

  changed() {
    for (const field of this.fields) field.draw();
    drafts.set(this.token, this.contents());
  }

  shortcut(event) {
    // On a Mac, Alt changes the letter that a key gives.
    const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
    const control = event.ctrlKey || event.metaKey;
    const keys = control ? !event.altKey && `Ctrl+${event.key}` : event.altKey && `Alt+${letter}`;
    const [, action] = this.actions.find(([, , own]) => own === keys) ?? [];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) this.submit(action);
  }

  submit(action) {
    for (const field of this.fields) field.settle();
    this.problem.textContent = "";
    this.awaited = String(Math.random());
    this.lock(true);
    this.send("submission", { id: this.awaited, token: this.token, action, ...this.contents() });
  }

  // Until the server has answered, the form keeps showing what was sent.
  lock(locked) {
    this.element.setAttribute("aria-busy", locked);
    for (const input of this.element.querySelectorAll("input")) input.readOnly = locked;
  }

  update({ problem, answered }, send) {
    this.send = send;
    if (this.awaited && answered !== this.awaited) return;
    this.problem.textContent = problem;
    this.lock(false);
  }
}

// Streamlit calls this when the form appears, and again whenever its data changes.
export default function ({ data, parentElement: root, setStateValue }) {
  if (root.form?.token !== data.token) {
    const fresh = !drafts.has(data.token);
    root.form?.element.remove();
    root.form = new CodingForm(data);
    root.append(root.form.element);
    if (fresh) root.form.fields[0].input.focus({ preventScroll: true });
  }
  root.form.update(data, setStateValue);
  root.listener ??= (event) => root.form.shortcut(event);
  window.addEventListener("keydown", root.listener);
  return () => window.removeEventListener("keydown", root.listener);
}
