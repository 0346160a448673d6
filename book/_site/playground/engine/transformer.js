// The paper's model, as in transformer/model/, for one sentence. Parts can be taken out of it.

/** @typedef {{ keys: Matrix, values: Matrix }} Projected */
/** @typedef {{ length: number, kept: Record<string, Projected> }} KVCache */

/** @type {(position: number, dModel: number) => Vector} */
function sinusoids(position, dModel) {
  return new Float32Array(dModel).map((_, i) => {
    const angle = position / 10000 ** ((i - (i % 2)) / dModel);
    return i % 2 ? Math.cos(angle) : Math.sin(angle);
  });
}

/** @type {(x: Vector, gain: Vector, bias: Vector, eps: number) => Vector} */
function layerNorm(x, gain, bias, eps) {
  const mean = x.reduce((sum, number) => sum + number) / x.length;
  const centred = each(x, (number) => number - mean);
  const deviation = Math.sqrt(dot(centred, centred) / x.length + eps);
  return each(centred, (number, i) => (gain[i] * number) / deviation + bias[i]);
}

/**
 * Equation 1. Under the causal mask, the last query is at the last key's position.
 * @type {(queries: Matrix, keys: Matrix, values: Matrix, scale: number, causal: boolean) => Head}
 */
function attend(queries, keys, values, scale, causal) {
  const past = keys.length - queries.length;
  const scores = queries.map((query, t) => {
    const row = times(dots(query, keys), scale);
    return causal ? row.fill(-Infinity, past + t + 1) : row;
  });
  const weights = scores.map(softmax); // (T, S)
  const output = weights.map((row) => weightedSum(row, values)); // (T, d_v)
  return { queries, keys, values, scale, scores, weights, output };
}

/** @type {(x: Matrix, head: number, heads: number) => Matrix} */
function sliceOfHead(x, head, heads) {
  const width = x[0].length / heads;
  return x.map((row) => row.subarray(head * width, (head + 1) * width));
}

/** @type {(heads: Head[]) => Matrix} */
function joinHeads(heads) {
  const width = heads[0].output[0].length;
  return heads[0].output.map((_, t) => {
    const row = new Float32Array(heads.length * width);
    for (const [h, head] of heads.entries()) row.set(head.output[t], h * width);
    return row;
  });
}

class Transformer {
  /**
   * @param {SavedModel} config
   * @param {Record<string, Matrix>} weights
   * @param {Damage} damage
   */
  constructor(config, weights, damage = { without: [], silenced: [] }) {
    this.config = config;
    this.weights = weights;
    this.embeddings = weights["embeddings.source"];
    this.without = new Set(damage.without);
    this.silenced = new Set(damage.silenced);
    /** @type {Record<string, Head[]>} What each attention computed in its latest pass. */
    this.recorded = {};
  }

  /**
   * Read the source. Gives the keys and values that each decoder layer makes of the memory.
   * @type {(source: number[]) => Projected[]}
   */
  encode(source) {
    let x = this.embed(source, 0); // (S, d_model)
    for (let n = 0; n < this.config.layers.encoder; n++) {
      const layer = `encoder.${n}`;
      const own = this.project(`${layer}.self`, x);
      x = this.addAndNorm(layer, "self", x, this.multiHead(`${layer}.self`, x, own, false));
      x = this.addAndNorm(layer, "feed_forward", x, this.feedForward(layer, x));
    }
    const length = this.config.layers.decoder;
    return Array.from({ length }, (_, n) => this.project(`decoder.${n}.cross`, x));
  }

  /**
   * The decoder's output for each id. With a cache, pass only the new ids.
   * @type {(target: number[], memory: Projected[], cache?: KVCache) => Matrix}
   */
  decode(target, memory, cache = { length: 0, kept: {} }) {
    const causal = !this.without.has("mask");
    let x = this.embed(target, cache.length); // (T, d_model)
    for (let n = 0; n < this.config.layers.decoder; n++) {
      const layer = `decoder.${n}`;
      const own = this.project(`${layer}.self`, x, cache.kept[layer]);
      x = this.addAndNorm(layer, "self", x, this.multiHead(`${layer}.self`, x, own, causal));
      x = this.addAndNorm(layer, "cross", x, this.multiHead(`${layer}.cross`, x, memory[n], false));
      x = this.addAndNorm(layer, "feed_forward", x, this.feedForward(layer, x));
      cache.kept = { ...cache.kept, [layer]: own }; // a new object, since beams share the old one
    }
    cache.length += target.length;
    return x;
  }

  /** @param {Vector} state */
  logits(state) {
    return dots(state, this.embeddings);
  }

  /** @type {(ids: number[], past: number) => Matrix} */
  embed(ids, past) {
    const dModel = this.embeddings[0].length;
    const x = ids.map((id) => times(this.embeddings[id], Math.sqrt(dModel)));
    if (this.without.has("positions")) return x;
    return x.map((row, t) => add(row, sinusoids(past + t, dModel)));
  }

  /** @type {(name: string, x: Matrix, earlier?: Projected) => Projected} */
  project(name, x, earlier = { keys: [], values: [] }) {
    return {
      keys: [...earlier.keys, ...this.linear(`${name}_attention.w_k`, x)],
      values: [...earlier.values, ...this.linear(`${name}_attention.w_v`, x)],
    };
  }

  /** @type {(name: string, x: Matrix, context: Projected, causal: boolean) => Matrix} */
  multiHead(name, x, { keys, values }, causal) {
    const queries = this.linear(`${name}_attention.w_q`, x);
    const heads = Array.from({ length: this.config.heads }, (_, h) => {
      const [q, k, v] = [queries, keys, values].map((m) => sliceOfHead(m, h, this.config.heads));
      const scale = this.without.has("scale") ? 1 : 1 / Math.sqrt(q[0].length);
      const head = attend(q, k, v, scale, causal);
      if (this.silenced.has(`${name}.${h}`)) for (const row of head.output) row.fill(0);
      return head;
    });
    this.recorded[name] = heads;
    return this.linear(`${name}_attention.w_o`, joinHeads(heads));
  }

  /** @type {(layer: string, x: Matrix) => Matrix} */
  feedForward(layer, x) {
    const wide = this.linear(`${layer}.feed_forward.w_1`, x); // (T, d_ff)
    const active = wide.map((row) => each(row, (number) => Math.max(number, 0)));
    return this.linear(`${layer}.feed_forward.w_2`, active);
  }

  /** @type {(layer: string, sublayer: string, x: Matrix, change: Matrix) => Matrix} */
  addAndNorm(layer, sublayer, x, change) {
    const [gain] = this.weights[`${layer}.around_${sublayer}.norm.gain`];
    const [bias] = this.weights[`${layer}.around_${sublayer}.norm.bias`];
    return change.map((row, t) => {
      const given = this.silenced.has(layer) ? times(row, 0) : row;
      const sum = this.without.has("residuals") ? given : add(x[t], given);
      return this.without.has("norm") ? sum : layerNorm(sum, gain, bias, this.config.normEps);
    });
  }

  /** @type {(name: string, x: Matrix) => Matrix} */
  linear(name, x) {
    const product = x.map((row) => dots(row, this.weights[`${name}.weight`]));
    const bias = this.weights[`${name}.bias`];
    return bias ? product.map((row) => add(row, bias[0])) : product;
  }
}
