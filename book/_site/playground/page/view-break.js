// The switches that take the model apart.

/** @type {(state: State, change: Change) => Child[]} */
function breakView({ model, without, silenced }, change) {
  const switches = REMOVABLE.map((part) => {
    const box = make("input", {
      id: `play-without-${part}`,
      type: "checkbox",
      checked: without.includes(part),
      onchange: () => change({ without: toggled(without, part) }),
    });
    const label = make("label", {}, box, sayOf("without", part));
    return make("div.switch", {}, label, note(sayOf("about", part), " ", linkTo(part)));
  });
  const { layers, heads } = partsOf(listingOf(model));
  /** @type {[string, string][]} */
  const parts = [...layers, ...heads].map((name) => [name, partName(name)]);
  // A menu alone would silence every part that the arrow keys pass over, so a button confirms.
  const picker = menu("part", say("part"), parts, pickedPart, (name) => {
    pickedPart = name;
  });
  const silence = () => {
    const name = parts[/** @type {HTMLSelectElement} */ (picker.lastChild).selectedIndex][0];
    change({ silenced: [...new Set([...silenced, name])] });
  };
  const restore = silenced.map((name) =>
    button(`restore-${name}`, say("restore", { part: partName(name) }), () => {
      document.getElementById("play-mend")?.focus(); // this button is about to go
      change({ silenced: toggled(silenced, name) });
    }),
  );
  return [
    ...switches,
    row(picker, button("silence", say("silence"), silence)),
    note(say("about.silence"), " ", linkTo("silence")),
    row(
      ...restore,
      button("mend", say("mend"), () => change({ without: [], silenced: [] })),
    ),
  ];
}

/** What the menu of parts shows. It changes nothing yet, so it is no part of the state. */
let pickedPart = "";
