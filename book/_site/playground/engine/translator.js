// A question in, and out comes all that the page shows.

const MAX_TOKENS = 60; // the attention tables grow with the square of this
const CANDIDATES = 8;
const RUNS_KEPT = 8;

/** @typedef {{ model: Transformer, memory: Projected[], ids: number[] }} Run */

class Translator {
  /** @param {SavedModel} saved */
  constructor(saved) {
    this.weights = unpackWeights(saved.weights);
    this.config = { ...saved, weights: {} };
    this.vocabulary = new Subwords(saved.vocabulary);
    /** @type {Map<string, Run>} So that stepping through an output does not write it again. */
    this.runs = new Map();
  }

  /**
   * `pause` is awaited before each token, and may throw to end the work.
   * @type {(question: Question, pause: () => Promise<void>) => Promise<Answer | Refusal>}
   */
  async answer({ text, step, without, silenced, ...search }, pause) {
    const ids = this.vocabulary.encode(text);
    if (!ids.length || !text.trim()) return { refused: "empty" };
    if (ids.length > MAX_TOKENS) {
      return { refused: "tooManyTokens", count: ids.length, limit: MAX_TOKENS };
    }
    const source = [...ids, END];
    const intact = await this.run(source, { without: [], silenced: [] }, search, pause);
    const damaged = without.length > 0 || silenced.length > 0;
    const broken = damaged ? await this.run(source, { without, silenced }, search, pause) : null;
    const { abbreviations } = this.config;
    return {
      source: this.tokens(source),
      unknown: ids.includes(UNKNOWN) ? this.vocabulary.unknown(text) : [],
      severalSentences: abbreviations !== null && severalSentences(text, abbreviations),
      intact: this.output(intact),
      broken: broken && this.output(broken),
      ...this.explain(broken ?? intact, step),
    };
  }

  /** @type {(source: number[], damage: Damage, search: Search, pause: () => Promise<void>) => Promise<Run>} */
  async run(source, damage, search, pause) {
    const key = JSON.stringify([source, damage, search]);
    const known = this.runs.get(key);
    if (known) return known;
    const model = new Transformer(this.config, this.weights, damage);
    const memory = model.encode(source);
    const nextToken = nextTokenOf(model, memory);
    const cap = this.config.maxLength ?? source.length + 50;
    const ids = await generate((written) => pause().then(() => nextToken(written)), cap, search);
    if (this.runs.size >= RUNS_KEPT) this.runs.clear();
    this.runs.set(key, { model, memory, ids });
    return { model, memory, ids };
  }

  /** @type {(run: Run, wanted: number) => Pick<Answer, "step" | "next" | "read" | "attention">} */
  explain({ model, memory, ids }, wanted) {
    const step = Math.min(wanted, ids.length - 1);
    // Only under the mask can the later tokens be shown too, without changing this step.
    const read = [START, ...ids.slice(0, model.without.has("mask") ? step : -1)];
    const logProbs = writable(model.logits(model.decode(read, memory)[step]));
    const shown = this.tokens([...new Set([...largest(logProbs, CANDIDATES), ids[step]])]);
    const next = shown.map((token) => ({ ...token, probability: Math.exp(logProbs[token.id]) }));
    return { step, next, read: this.tokens(read), attention: model.recorded };
  }

  /** @type {(run: Run) => Output} */
  output({ ids }) {
    const text = this.vocabulary.decode(ids);
    return { text, tokens: this.tokens(ids), finished: ids.at(-1) === END };
  }

  /** @param {number[]} ids */
  tokens(ids) {
    return ids.map((id) => this.vocabulary.token(id));
  }
}
