// The small pieces that the views share.

/**
 * A button. With `pressed`, it is a switch, or one of several choices.
 * @type {(id: string, label: Child, onclick: () => void, pressed?: boolean) => HTMLElement}
 */
function button(id, label, onclick, pressed) {
  const state = pressed !== undefined && `${pressed}`;
  return make(
    "button",
    { id: `play-${id}`, type: "button", "aria-pressed": state, onclick },
    label,
  );
}

/**
 * @template T
 * @param {string} id
 * @param {string} label
 * @param {[value: T, text: string][]} options
 * @param {T} chosen
 * @param {(value: T) => void} choose
 */
function menu(id, label, options, chosen, choose) {
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => choose(options[target.selectedIndex][0]);
  const items = options.map(([value, text]) =>
    make("option", { selected: value === chosen }, text),
  );
  return make(
    "span.menu",
    {},
    make("label", { for: `play-${id}` }, label),
    make("select", { id: `play-${id}`, onchange }, ...items),
  );
}

/** @type {(...children: Child[]) => HTMLElement} */
function row(...children) {
  return make("div.line", {}, ...children);
}

/** @type {(...children: Child[]) => HTMLElement} */
function note(...children) {
  return make("p.aside", {}, ...children);
}

/** @type {(section: Section, text?: string) => HTMLElement} */
function linkTo(section, text = PLAYGROUND.sections[section][0]) {
  const [title, href] = PLAYGROUND.sections[section];
  return make("a", { href, title }, text);
}

/** @type {(...sections: Section[]) => HTMLElement} */
function taughtIn(...sections) {
  const links = sections.flatMap((section) => [" · ", linkTo(section)]);
  return note(say("taughtIn"), " ", ...links.slice(1));
}

/** @param {Token} token */
function tokenText({ label }) {
  return make("bdi.token", {}, label);
}

/**
 * A share of 1, as a length and as a number.
 * @type {(label: Child, share: number, role: string) => HTMLElement}
 */
function bar(label, share, role) {
  const length = make(`span.length.${role}`, { style: `--share: ${share}` });
  return make("span.bar", {}, make("span", {}, label), length, make("span", {}, percent(share)));
}

/** @type {(heads: Child[], rows: Child[][], chosen?: number) => HTMLElement} */
function numberTable(heads, rows, chosen) {
  const body = rows.map((cells, i) =>
    make("tr", { "aria-current": i === chosen }, ...cells.map((cell) => make("td", {}, cell))),
  );
  const top = make("tr", {}, ...heads.map((head) => make("th", { scope: "col" }, head)));
  return make("table.numbers", {}, top, ...body);
}

/** @type {(list: string[], item: string) => string[]} */
function toggled(list, item) {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/** @param {number} length */
function range(length) {
  return Array.from({ length }, (_, i) => i);
}

/** @param {ArrayLike<number>} numbers */
function placeOfLargest(numbers) {
  const list = Array.from(numbers);
  return list.indexOf(Math.max(...list));
}
