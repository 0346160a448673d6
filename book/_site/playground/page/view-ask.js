// The top of the page: the box, the examples, the messages and the German.

/**
 * The box is made once and never drawn again, so that nothing disturbs typing.
 * @type {(text: string, change: Change) => HTMLElement}
 */
function askForm(text, change) {
  const attributes = { id: "play-text", lang: "en", enterkeyhint: "go", autocomplete: "off" };
  const box = /** @type {HTMLInputElement} */ (make("input", { ...attributes, value: text }));
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    change({ ...FRESH, text: box.value });
  };
  return make(
    "form",
    { onsubmit },
    make("label", { for: "play-text" }, say("box", { limit: MAX_CHARACTERS })),
    row(box, make("button.main", {}, say("translate"))),
  );
}

/** @param {string} text */
function fillBox(text) {
  /** @type {HTMLInputElement} */ (document.getElementById("play-text")).value = text;
}

/** @type {(state: State, change: Change) => Child[]} */
function modelView(state, change) {
  const model = listingOf(state.model);
  const examples = model.examples.map((text, i) =>
    button(`example-${i}`, text, () => change({ ...FRESH, text })),
  );
  /** @type {[Listing, string][]} */
  const choices = PLAYGROUND.models.map((each) => [each, say("modelChoice", sizeOf(each))]);
  /** @param {Listing} other */
  const choose = (other) => change({ ...firstState(other), text: state.text });
  return [
    make("div.line.examples", {}, say("examples"), ...examples),
    choices.length > 1 && row(menu("model", say("model"), choices, model, choose)),
    note(model.about),
  ];
}

/** @param {Listing} model */
function sizeOf({ title, megabytes }) {
  return { title, megabytes: megabytes.toFixed(1) };
}

/** @type {(model: Listing, share: number) => Child[]} */
function loadingView(model, share) {
  const progress = make("progress", { value: share, "aria-label": say("progress") });
  return [note(say("loading", sizeOf(model))), progress];
}

/** @type {(text: string, ...more: Child[]) => HTMLElement} */
function message(text, ...more) {
  return make("p.message", {}, text, " ", ...more);
}

/** @type {(answer: Answer) => Child[]} */
function warningsView({ unknown, severalSentences }) {
  /** @param {string} character */
  const visible = (character) => {
    const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return /[\p{C}\p{M}\p{Z}]/u.test(character) ? `U+${code}` : character;
  };
  return [
    unknown.length > 0 && message(say("unknown", { characters: unknown.map(visible).join(" ") })),
    severalSentences && message(say("severalSentences")),
  ];
}

/** @type {(state: State, answer: Answer) => HTMLElement} */
function outputsView({ begin }, { intact, broken }) {
  /** @type {(kind: string, title: string, output: Output) => HTMLElement} */
  const card = (kind, title, { text, finished }) =>
    make(
      `div.result.${kind}`,
      {},
      make("strong", {}, title),
      text ? make("p.german", { lang: "de" }, text) : note(say("nothingWritten")),
      begin.length > 0 && note(say("begunByYou")),
      !finished && note(say("cutOff")),
    );
  return make(
    "div.beside",
    {},
    card("intact", say(broken ? "intact" : "german"), intact),
    broken !== null && card("broken", say("broken"), broken),
  );
}
