// What the reader may choose, and how it is kept in the page's address.

const MAX_CHARACTERS = 300;
const MAX_INDEX = 10_000;
const MAX_SEED = 1_000_000;
const METHODS = ["greedy", "beam", "sample"];
const BEAMS = [1, 2, 3, 4, 6, 8];
const TEMPERATURES = [0.5, 0.7, 1, 1.3, 1.6, 2];
/** @type {Section[]} */
const REMOVABLE = ["positions", "scale", "mask", "residuals", "norm"];

/** @param {string | null} name */
function listingOf(name) {
  return PLAYGROUND.models.find((model) => model.name === name) ?? PLAYGROUND.models[0];
}

/** @param {Listing} model */
function alphasOf(model) {
  return [...new Set([0, 0.6, 1, 1.4, 2, model.alpha])].sort((a, b) => a - b);
}

/** @type {(model: Listing, stack: "encoder" | "decoder") => string[]} */
function layersOf(model, stack) {
  return range(model.layers[stack]).map((n) => `${stack}.${n}`);
}

/** @param {string} layer */
function attentionsOf(layer) {
  return layer.startsWith("encoder") ? [`${layer}.self`] : [`${layer}.self`, `${layer}.cross`];
}

/** @param {string} attention */
function layerOf(attention) {
  return attention.split(".", 2).join(".");
}

/**
 * The names of a model's parts. Layers and heads can be silenced.
 * @param {Listing} model
 */
function partsOf(model) {
  const layers = [...layersOf(model, "encoder"), ...layersOf(model, "decoder")];
  const attentions = layers.flatMap(attentionsOf);
  const heads = attentions.flatMap((name) => range(model.heads).map((h) => `${name}.${h}`));
  return { layers, attentions, heads };
}

/** What belongs to one sentence, and starts again with the next. */
const FRESH = { begin: [], step: 0, query: 0, key: -1 };

/** @type {(model: Listing) => State} */
function firstState(model) {
  return {
    model: model.name,
    text: model.examples[0],
    method: "greedy",
    beam: 4,
    alpha: model.alpha,
    temperature: 1,
    seed: 0,
    without: [],
    silenced: [],
    attention: `decoder.${model.layers.decoder - 1}.cross`,
    head: 0,
    ...FRESH,
  };
}

/**
 * For each field, a reader that gives its value, or undefined if the text is no such value.
 * @type {(model: Listing) => { [Field in keyof State]: (text: string) => unknown }}
 */
function readersOf(model) {
  /** @param {unknown[]} options */
  const among = (options) => (/** @type {string} */ text) => options.find((o) => `${o}` === text);
  /** @type {(from: number, below: number) => (text: string) => number | undefined} */
  const whole = (from, below) => (text) =>
    /^-?\d+$/.test(text) && +text >= from && +text < below ? +text : undefined;
  /** @param {(text: string) => unknown} read */
  const listOf = (read) => (/** @type {string} */ text) => {
    const values = text ? text.split(" ").map(read) : [];
    return values.includes(undefined) ? undefined : values;
  };
  const { layers, attentions, heads } = partsOf(model);
  return {
    model: among([model.name]),
    text: (text) => text.replace(/[\r\n]/g, " "), // the box cannot hold a line break
    method: among(METHODS),
    beam: among(BEAMS),
    alpha: among(alphasOf(model)),
    temperature: among(TEMPERATURES),
    seed: whole(0, MAX_SEED),
    begin: listOf(whole(2, model.vocabSize)), // padding and the start token are never written
    step: whole(0, MAX_INDEX),
    without: listOf(among(REMOVABLE)),
    silenced: listOf(among([...layers, ...heads])),
    attention: among(attentions),
    head: whole(0, model.heads),
    query: whole(0, MAX_INDEX),
    key: whole(-1, MAX_INDEX),
  };
}

/**
 * The state in an address, and the fields that were damaged. Those keep their first values.
 * Fields that are not ours are passed over, since other sites add their own to a link.
 * @type {(search: string) => { state: State, damaged: string[] }}
 */
function readAddress(search) {
  const given = new URLSearchParams(search);
  const model = listingOf(given.get("model"));
  const [state, damaged] = [firstState(model), /** @type {string[]} */ ([])];
  for (const [field, read] of Object.entries(readersOf(model))) {
    const text = given.get(field);
    if (text === null) continue;
    const value = text.includes("\ufffd") ? undefined : read(text); // what a broken escape becomes
    if (value === undefined) damaged.push(field);
    else Object.assign(state, { [field]: value });
  }
  return { state, damaged };
}

/**
 * The model and the text are always named, so that a link outlives a change of the defaults.
 * @param {State} state
 */
function addressOf(state) {
  const first = new Map(Object.entries(firstState(listingOf(state.model))));
  // Enough of too long a text to be refused again, and not so much that a server refuses it.
  const text = [...state.text].slice(0, MAX_CHARACTERS + 1).join("");
  const fields = new URLSearchParams({ model: state.model, text });
  for (const [field, value] of Object.entries(state)) {
    if (!fields.has(field) && `${value}` !== `${first.get(field)}`) {
      fields.set(field, [value].flat().join(" "));
    }
  }
  return `?${fields}`;
}
