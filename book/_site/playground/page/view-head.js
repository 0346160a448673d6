// One head: the weight that each query gives to each key.

/** @typedef {ReturnType<typeof chosenHead>} Chosen */

/** @type {Record<string, [down: number, right: number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/**
 * The head on show, with its tokens, and the query and the key brought within them.
 * @param {State} state
 * @param {Answer} answer
 */
function chosenHead(state, { attention, source, read }) {
  const head = attention[state.attention][state.head];
  const queries = state.attention.startsWith("encoder") ? source : read;
  const keys = state.attention.endsWith("cross") ? source : queries;
  const query = Math.min(state.query, queries.length - 1);
  const key =
    state.key < 0 ? placeOfLargest(head.weights[query]) : Math.min(state.key, keys.length - 1);
  return { name: `${state.attention}.${state.head}`, head, queries, keys, query, key };
}

/** @type {(state: State, chosen: Chosen, change: Change) => Child[]} */
function headView(state, chosen, change) {
  const { name, queries, keys, query, key } = chosen;
  /** @type {(tokens: Token[]) => [number, string][]} */
  const numbered = (tokens) => tokens.map(({ label }, i) => [i, `${i}: ${label}`]);
  return [
    make("h3", {}, partName(name)),
    note(say("chooseWeight"), " ", name.startsWith("decoder") && say("decoderRows")),
    make("div.scroller", { id: "play-weights-scroller" }, weightsTable(chosen, change)),
    row(
      menu("query", say("query"), numbered(queries), query, (query) => change({ query, key })),
      menu("key", say("key"), numbered(keys), key, (key) => change({ query, key })),
      silenceButton(state, "head", name, change),
    ),
    taughtIn("heads"),
  ];
}

/** @type {(chosen: Chosen, change: Change) => HTMLElement} */
function weightsTable({ head, queries, keys, query, key }, change) {
  /** @type {(q: number, k: number) => HTMLElement} */
  const cell = (q, k) => {
    const weight = head.weights[q][k];
    const attributes = {
      style: `--share: ${weight}`,
      "aria-current": q === query && k === key,
      onclick: () => change({ query: q, key: k }),
    };
    const text = head.scores[q][k] === -Infinity ? "×" : `${Math.round(100 * weight)}`;
    return make(weight < 0.005 ? "td.faint" : "td", attributes, text);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (!(event.key in ARROWS) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation(); // or the theme might turn the page
    const [down, right] = ARROWS[event.key];
    if (!queries[query + down] || !keys[key + right]) return;
    change({ query: query + down, key: key + right });
    document.querySelector("#play-weights [aria-current]")?.scrollIntoView({ block: "nearest" });
  };
  const top = keys.map((token) => make("th.key", { scope: "col" }, tokenText(token)));
  const rows = queries.map((token, q) =>
    make(
      "tr",
      {},
      make("th.query", { scope: "row" }, tokenText(token)),
      ...keys.map((_, k) => cell(q, k)),
    ),
  );
  const attributes = { id: "play-weights", tabindex: 0, "aria-label": say("weights"), onkeydown };
  return make("table.weights", attributes, make("tr", {}, make("td"), ...top), ...rows);
}
