// The output token by token: how it is chosen, what else was likely, and where attention looked.

/** @type {(state: State, change: Change) => Child[]} */
function methodView(state, change) {
  /** @type {(field: "beam" | "alpha" | "temperature", options: number[]) => HTMLElement} */
  const setting = (field, options) => {
    /** @type {[number, string][]} */
    const named = options.map((option) => [option, `${option}`]);
    return menu(field, say(field), named, state[field], (value) => change({ [field]: value }));
  };
  const methods = METHODS.map((method) =>
    button(
      `method-${method}`,
      sayOf("method", method),
      () => change({ method }),
      method === state.method,
    ),
  );
  const again = () => change({ seed: (state.seed + 1) % MAX_SEED });
  return [
    row(...methods),
    state.method === "beam" &&
      row(setting("beam", BEAMS), setting("alpha", alphasOf(listingOf(state.model)))),
    state.method === "sample" &&
      row(setting("temperature", TEMPERATURES), button("again", say("drawAgain"), again)),
    note(sayOf("about", state.method), " ", linkTo(/** @type {Section} */ (state.method))),
  ];
}

/** @type {(state: State, answer: Answer, change: Change) => Child[]} */
function stepsView(state, answer, change) {
  const { step, broken, intact } = answer;
  const { tokens } = broken ?? intact;
  /** @param {number} to */
  const go = (to) => {
    const step = Math.max(0, Math.min(to, tokens.length - 1));
    change(state.attention.startsWith("decoder") ? { step, query: step, key: -1 } : { step });
  };
  const chips = tokens.map((token, i) => {
    const chip = button(`step-${i}`, tokenText(token), () => go(i), i === step);
    chip.classList.toggle("fixed", i < state.begin.length);
    return chip;
  });
  const release = () => {
    document.getElementById(`play-step-${step}`)?.focus(); // this button is about to go
    change({ begin: [] });
  };
  return [
    broken !== null && message(say("showsBroken")),
    make("div.line.chips", { role: "group", "aria-label": say("outputTokens") }, ...chips),
    row(
      button("back", say("back"), () => go(state.step - 1)),
      button("forward", say("forward"), () => go(state.step + 1)),
      say("stepOf", { step: step + 1, steps: tokens.length }),
    ),
    state.begin.length > 0 && message(say("fixed"), button("release", say("release"), release)),
    make("div.beside", {}, candidatesView(answer, tokens, change), ...lookedView(state, answer)),
  ];
}

/** @type {(answer: Answer, written: Token[], change: Change) => HTMLElement} */
function candidatesView({ step, next }, written, change) {
  const before = written.slice(0, step).map(({ id }) => id);
  const choices = next.map((token) => {
    const choose = () => change({ begin: [...before, token.id] });
    const label = bar(tokenText(token), token.probability, "decoder");
    return button(`next-${token.id}`, label, choose, token.id === written[step].id);
  });
  const title = make("h3", {}, linkTo("logits", say("likeliest")));
  return make("div.candidates", {}, title, note(say("chooseAnother")), ...choices);
}

/**
 * A panel for each kind of attention: the mean of the heads in the top layer.
 * @type {(state: State, answer: Answer) => HTMLElement[]}
 */
function lookedView(state, { attention, step, source, read }) {
  const { layers } = listingOf(state.model);
  const [encoder, decoder] = [`encoder.${layers.encoder - 1}`, `decoder.${layers.decoder - 1}`];
  /** @type {(name: string, query: number) => number[]} */
  const mean = (name, query) => {
    const rows = attention[name].map(({ weights }) => weights[query]);
    return range(rows[0].length).map((k) => rows.reduce((sum, r) => sum + r[k], 0) / rows.length);
  };
  /** @type {(name: string, query: number, keys: Token[], about: string) => HTMLElement} */
  const panel = (name, query, keys, about) => {
    const weights = mean(name, query);
    return make(
      "div.looked",
      { "data-attention": name },
      make("h3", {}, attentionLink(name)),
      note(about),
      ...keys.map((key, k) =>
        bar(tokenText(key), weights[k], keys === source ? "encoder" : "decoder"),
      ),
    );
  };
  const most = placeOfLargest(mean(`${decoder}.cross`, step));
  return [
    panel(`${decoder}.cross`, step, source, say("lookedCross")),
    panel(`${decoder}.self`, step, read.slice(0, step + 1), say("lookedBack")),
    panel(`${encoder}.self`, most, source, say("lookedEncoder", { token: source[most].label })),
  ];
}
