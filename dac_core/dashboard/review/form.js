// The coding form: see form.py. The browser only helps with typing. The server reads and checks what is sent.

const MOST_MATCHES = 40;
const PATIENCE_MS = 3000;

// What is typed but not saved, by token, so that it outlives a look at another tab, and a restart of the server.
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
  const place = typed.match(/^c(\d\d)(?:\.?(\d))?$/i) ?? typed.match(/^(\d\d)\.?([1-9])$/);
  if (place && (task === "site" || task === "subsite")) {
    return { site: `C${place[1]}`, ...(place[2] && { subsite: `C${place[1]}.${place[2]}` }) };
  }
  const morphology = typed.match(/^(\d{4})\/?(\d)$/);
  if (morphology && task === "histology") return { histology: morphology[1], behavior: morphology[2] };
  return { [task]: typed };
}

class CodeField {
  constructor(form, { task, title, remark, inQuestion, choices, suggestions }) {
    Object.assign(this, { form, task, suggestions, names: new Map(choices), matches: [], active: -1, edited: false });
    // A digit takes a suggestion, unless the field's own codes start with it.
    this.numbered = suggestions.length > 0 && !choices.some(([code]) => /^[1-7]/.test(code));
    this.inQuestion = inQuestion;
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
    const small = element("small", { class: remark === "optional" ? "" : "unsure" }, remark);
    this.element = element(
      "div",
      { class: "field" },
      element("div", { class: "title" }, element("label", { for: this.input.id }, title), small),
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
    this.form.edits[this.task] = this.value;
    this.form.changed();
  }

  // Gives true if the key took a suggestion. Digits that follow show that it began a code after all, as in 18.7.
  takeByNumber({ key, altKey, ctrlKey, metaKey }) {
    const { input, taken } = this;
    this.taken = null;
    if (altKey || ctrlKey || metaKey || input.readOnly) return false;
    if (taken && /^[\d.]$/.test(key)) {
      this.form.fill(taken.before);
      input.value = taken.key;
      return false;
    }
    const untouched = input.selectionEnd - input.selectionStart === input.value.length;
    const [code] = (this.numbered && untouched && /^[1-7]$/.test(key) && this.suggestions[key - 1]) || [];
    if (!code) return false;
    // Only a place can be written with such a digit first.
    if (/site$/.test(this.task)) this.taken = { key, before: this.form.codes() };
    this.choose(code);
    input.select();
    return true;
  }

  pressed(event) {
    if (this.takeByNumber(event)) return event.preventDefault();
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
    this.taken = null;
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
      const parts = () => [element("kbd", {}, this.numbered ? place + 1 : ""), element("span"), element("small", {}, share)];
      const made = this.chips.children[place] ?? this.chips.appendChild(chip("", () => this.choose(code), ...parts()));
      made.title = label;
      made.children[1].textContent = code === this.value ? code : label; // The field shows the chosen one's name.
      made.classList.toggle("chosen", code === this.value);
    });
  }
}

class CodingForm {
  constructor({ screen, carries, codes, typed, note, fields, actions, presets }) {
    Object.assign(this, { screen, actions, presets });
    this.fields = fields.map((field) => new CodeField(this, field));
    this.note = element("input", { id: "note", maxlength: 2000, autocomplete: "off", oninput: () => this.changed() });
    this.problem = element("p", { role: "alert" });
    const key = (keys) => element("kbd", {}, keys);
    const chips = presets.map(([title, own], place) => chip(title, () => this.replace(own), title, key(`Alt+${place + 1}`)));
    const buttons = actions.map(([title, action, keys]) =>
      element("button", { onclick: () => this.submit(action) }, title, key(keys)),
    );
    this.confirm = element("button", { class: "confirm", onclick: () => this.submit(this.unconfirmed, true) });
    this.confirm.append("It is right: save it", key("Alt+Y"));
    // Streamlit can't see that a field in here has the focus, and would take a typed R for its own Rerun key.
    const onkeydown = (event) => event.altKey || event.ctrlKey || event.metaKey || event.stopPropagation();
    this.element = element(
      "div",
      { class: "form", onkeydown },
      element("div", { class: "presets" }, ...chips),
      ...this.fields.map((field) => field.element),
      element(
        "div",
        { class: "field" },
        element("div", { class: "title" }, element("label", { for: "note" }, "Note"), element("small", {}, "optional")),
        element("div", { class: "box" }, this.note),
      ),
      element("div", { class: "actions" }, this.problem, ...buttons, this.confirm),
    );
    const draft = drafts.get(screen.token) ?? drafts.get(carries) ?? { edits: typed, note };
    for (const field of this.fields) field.input.value = codes[field.task] ?? "";
    this.note.value = draft.note;
    this.edits = {};
    this.fill(draft.edits);
  }

  // The page goes back to its top, as far as the whole form stays in view.
  enter(host) {
    host.closest("[data-testid=stMain]")?.scrollTo(0, 0);
    this.element.scrollIntoView({ block: "nearest" });
    (this.fields.find((field) => field.inQuestion) ?? this.fields[0]).input.focus();
  }

  field(task) {
    return this.fields.find((field) => field.task === task);
  }

  codes() {
    return Object.fromEntries(this.fields.map((field) => [field.task, field.value]));
  }

  replace(codes) {
    this.fill(Object.fromEntries(this.fields.map(({ task }) => [task, codes[task] ?? ""])));
  }

  fill(codes) {
    for (const { task, input } of this.fields) if (Object.hasOwn(codes, task)) this.edits[task] = input.value = codes[task];
    this.changed();
  }

  changed() {
    for (const field of this.fields) field.draw();
    drafts.set(this.screen.token, { edits: this.edits, note: this.note.value });
  }

  // What a key press is for, if anything. One in another field of the page, or in a dialog, is not for the form.
  shortcut(event) {
    if (event.target.matches?.("input, textarea") || document.querySelector("[role=dialog]")) return null;
    // On a Mac, Alt changes the letter that a key gives.
    const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^Key|^Digit/, "");
    const control = event.ctrlKey || event.metaKey;
    const keys = control ? !event.altKey && `Ctrl+${event.key}` : event.altKey && `Alt+${letter}`;
    return new Map([
      ...this.actions.map(([, action, own]) => [own, () => this.submit(action)]),
      ...this.presets.map(([, codes], place) => [`Alt+${place + 1}`, () => this.sent || this.replace(codes)]),
      ["Alt+Y", () => this.confirm.hidden || this.confirm.click()],
      ["Alt+I", () => document.querySelector(".st-key-review-find input").focus()],
    ]).get(keys);
  }

  submit(action, confirmed = false) {
    if (this.sent) return;
    for (const field of this.fields) field.settle();
    const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
    this.sent = { id, screen: this.screen, action, confirmed, typed: this.codes(), note: this.note.value };
    this.show("");
    this.send();
  }

  // Streamlit drops what is sent while it has no connection. So send again until answered: the server saves it once.
  send(again = false) {
    if (!this.sent || !this.element.isConnected) return;
    const busy = document.querySelector("[data-test-connection-state=CONNECTED][data-test-script-state=running]");
    if (!(again && busy)) {
      if (again) this.show("Not saved yet: DAC Explorer doesn't answer. Keep this tab open, and it is saved when it does.");
      globalThis.sendToReview("submission", { ...this.sent, attempt: Date.now() });
    }
    this.timer = setTimeout(() => this.send(true), PATIENCE_MS);
  }

  // Until the server has answered, the form keeps showing what was sent.
  show(problem, canConfirm = false) {
    this.problem.textContent = problem;
    this.confirm.hidden = !canConfirm;
    this.element.setAttribute("aria-busy", Boolean(this.sent));
    for (const input of this.element.querySelectorAll("input")) input.readOnly = Boolean(this.sent);
  }

  update({ problem, unconfirmed, answered }) {
    if (this.sent && answered !== this.sent.id) return;
    clearTimeout(this.timer);
    this.sent = null;
    this.unconfirmed = unconfirmed;
    this.show(problem, Boolean(unconfirmed));
  }
}

// Streamlit calls this when the form appears, and again whenever its data changes.
export default function ({ data, parentElement: root }) {
  if (root.form?.screen.token !== data.screen.token) {
    root.form?.element.remove();
    root.form = new CodingForm(data);
    root.append(root.form.element);
    root.form.enter(root.host);
  }
  root.form.update(data);
  root.listener ??= (event) => {
    const act = root.form.shortcut(event);
    if (!act) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act();
  };
  // On the way down, since a tab or a button that has the focus would keep Enter to itself.
  window.addEventListener("keydown", root.listener, true);
  return () => window.removeEventListener("keydown", root.listener, true);
}
