// The map of the model, and one layer of it. As in the book's diagrams, the input is at the bottom.

const THUMBNAIL = 128; // pixels of a head's small picture

/** @param {string} name Such as "decoder.0.cross". */
function attentionLink(name) {
  const [stack, , kind] = name.split(".");
  const section = kind === "cross" ? "cross" : stack === "decoder" ? "mask" : "attention";
  return linkTo(section, sayOf("attention", `${stack}.${kind}`));
}

/** @type {(...parts: Child[]) => HTMLElement} */
function upward(...parts) {
  return make("div.upward", {}, ...parts.reverse());
}

/**
 * A part of the model, crossed out if it has been taken away.
 * @type {(state: State, section: Section, text: string) => HTMLElement}
 */
function removable(state, section, text) {
  const link = linkTo(section, text);
  return state.without.includes(section) ? make("del", {}, link) : link;
}

/** @type {(state: State, answer: Answer, change: Change) => HTMLElement} */
function mapView(state, answer, change) {
  /** @param {"encoder" | "decoder"} stack */
  const column = (stack) => {
    const layers = layersOf(listingOf(state.model), stack).map((layer) => {
      const attention = `${layer}.${stack === "encoder" ? "self" : "cross"}`;
      const query = stack === "encoder" ? 0 : answer.step;
      const open = () =>
        change(state.attention.startsWith(stack) ? { attention } : { attention, query, key: -1 });
      const label = make(state.silenced.includes(layer) ? "del" : "span", {}, partName(layer));
      return button(layer, label, open, layer === layerOf(state.attention));
    });
    const parts = upward(
      make("div", {}, sayOf("input", stack)),
      make("div.part", {}, linkTo("embeddings", say("embeddings"))),
      make("div.part", {}, removable(state, "positions", say("positions"))),
      ...layers,
      make("div", {}, linkTo(stack === "encoder" ? "cross" : "logits", sayOf("output", stack))),
    );
    return make(`div.${stack}`, {}, parts);
  };
  return make(
    "div",
    {},
    make("h3", {}, say("map")),
    note(say("chooseLayer")),
    make("div.stacks", {}, column("encoder"), column("decoder")),
    taughtIn("model"),
  );
}

/** @type {(state: State, answer: Answer, change: Change) => HTMLElement} */
function layerView(state, answer, change) {
  const layer = layerOf(state.attention);
  const addAndNorm = () =>
    make(
      "div.part",
      {},
      removable(state, "residuals", say("add")),
      " & ",
      removable(state, "norm", say("norm")),
    );
  const sublayers = attentionsOf(layer).flatMap((attention) => {
    const heads = answer.attention[attention].map(({ weights }, head) => {
      const tag = state.silenced.includes(`${attention}.${head}`) ? "del" : "span";
      const label = make("span", {}, thumbnail(weights), make(tag, {}, say("head", { head })));
      const chosen = attention === state.attention && head === state.head;
      return button(
        `${attention}.${head}`,
        label,
        () => change({ attention, head, key: -1 }),
        chosen,
      );
    });
    const group = { role: "group", "aria-label": partName(attention) };
    const part = make("div.part", {}, attentionLink(attention), make("div.heads", group, ...heads));
    return [part, addAndNorm()];
  });
  const feedForward = make("div.part", {}, linkTo("feedForward", say("feedForward")));
  return make(
    `div.${layer.split(".")[0]}`,
    {},
    make("h3", {}, partName(layer)),
    note(say("chooseHead")),
    upward(...sublayers, feedForward, addAndNorm()),
    row(silenceButton(state, "layer", layer, change)),
  );
}

/** @type {(state: State, kind: "layer" | "head", name: string, change: Change) => HTMLElement} */
function silenceButton({ silenced }, kind, name, change) {
  const toggle = () => change({ silenced: toggled(silenced, name) });
  return button(`silence-${kind}`, sayOf("silence", kind), toggle, silenced.includes(name));
}

/** @param {Matrix} weights */
function thumbnail(weights) {
  const size = { width: THUMBNAIL, height: THUMBNAIL };
  const canvas = /** @type {HTMLCanvasElement} */ (make("canvas", size));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(THUMBNAIL / weights[0].length, THUMBNAIL / weights.length);
  pen.fillStyle = PLAYGROUND.colours.blue;
  for (const [query, shares] of weights.entries()) {
    for (const [key, weight] of shares.entries()) {
      pen.globalAlpha = weight;
      if (weight > 0.01) pen.fillRect(key, query, 1, 1);
    }
  }
  return canvas;
}
