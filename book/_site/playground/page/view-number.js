// One weight, worked out: from a query and a key to the head's output.

/** @type {(state: State, chosen: Chosen) => Child[]} */
function numberView(state, { name, head, queries, keys, query, key }) {
  const [q, k, value] = [head.queries[query], head.keys[key], head.values[key]];
  const [scores, weights, output] = [head.scores[query], head.weights[query], head.output[query]];
  const products = q.map((number, i) => number * k[i]);
  const sum = products.reduce((a, b) => a + b);
  const share = value.map((number) => weights[key] * number);
  const powers = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const facts = {
    query: queries[query].label,
    key: keys[key].label,
    width: q.length,
    sum: figure(sum),
    root: figure(1 / head.scale),
    scaled: figure(sum * head.scale),
    power: figure(powers[key]),
    total: figure(powers.reduce((a, b) => a + b)),
    weight: percent(weights[key]),
  };
  /** @type {(title: keyof Words, section: Section, text: keyof Words, ...more: Child[]) => HTMLElement} */
  const stage = (title, section, text, ...more) =>
    make("li", {}, make("p", {}, linkTo(section, say(title)), " ", say(text, facts)), ...more);
  const everyKey = keys.map((token, i) => [
    tokenText(token),
    figure(scores[i]),
    figure(powers[i]),
    percent(weights[i]),
  ]);
  const valuesTop = Math.max(extent(value), extent(output));
  return [
    make("h3", {}, say("oneNumber", facts)),
    note(say("strips")),
    make(
      "ol.stages",
      {},
      stage("stage.query", "attention", "theQuery", strip(q, "query")),
      stage("stage.key", "attention", "theKey", strip(k, "key")),
      stage("stage.product", "byHand", "theProduct", strip(products, "grey")),
      stage("stage.scale", "scale", state.without.includes("scale") ? "noScale" : "theScale"),
      stage("stage.mask", "mask", maskWords(state, scores[key])),
      stage(
        "stage.softmax",
        "byHand",
        "theSoftmax",
        numberTable([say("key"), say("score"), say("power"), say("weight")], everyKey, key),
      ),
      stage(
        "stage.value",
        "byHand",
        "theValue",
        strip(value, "value", valuesTop),
        strip(share, "value", valuesTop),
      ),
      stage(
        "stage.output",
        "heads",
        state.silenced.includes(name) ? "silencedOutput" : "theOutput",
        strip(output, "value", valuesTop),
      ),
    ),
    entriesTable({ query: q, key: k, product: products, value, weighted: share, output }),
  ];
}

/** @type {(state: State, score: number) => keyof Words} */
function maskWords({ attention, without }, score) {
  if (!/^decoder.*self$/.test(attention)) return "maskNotHere";
  if (without.includes("mask")) return "noMask";
  return score === -Infinity ? "maskHides" : "maskAllows";
}

/** @param {Vector} vector */
function extent(vector) {
  return Math.max(...vector.map(Math.abs));
}

/**
 * A vector as a row of bars, up for a positive entry and down for a negative one.
 * @type {(vector: Vector, role: string, top?: number) => HTMLElement}
 */
function strip(vector, role, top = extent(vector)) {
  const bars = [...vector].map((number) =>
    make("span", { style: `--share: ${number / (top || 1)}`, title: figure(number) }),
  );
  return make(`div.strip.${role}`, { "aria-hidden": true }, ...bars);
}

/** @param {Record<string, Vector>} vectors */
function entriesTable(vectors) {
  const columns = Object.values(vectors);
  const rows = range(Math.max(...columns.map(({ length }) => length))).map((i) =>
    columns.map((column) => (i < column.length ? figure(column[i]) : "")),
  );
  const heads = Object.keys(vectors).map((name) => sayOf("column", name));
  return make(
    "details",
    { id: "play-entries" },
    make("summary", { id: "play-entries-summary" }, say("everyEntry")),
    make("div.scroller", { id: "play-entries-scroller" }, numberTable(heads, rows)),
  );
}
