// Greedy decoding, beam search and sampling, as in transformer/decoding/.
// An output is a list of ids without the start token. It closes with END unless it was cut off.

/** @typedef {(written: number[]) => Promise<Vector>} NextToken Gives log-probabilities. */

/** @type {(logits: Vector) => Vector} */
function writable(logits) {
  const logProbs = logSoftmax(logits);
  if (Number.isNaN(logProbs[END])) throw new RangeError("the logits are not numbers");
  logProbs[PAD] = logProbs[START] = -Infinity;
  return logProbs;
}

/** @type {(model: Transformer, memory: Projected[]) => NextToken} */
function nextTokenOf(model, memory) {
  /** @type {Map<string, KVCache>} */
  const caches = new Map(); // by the ids that each has read
  return async (written) => {
    const target = [START, ...written];
    const cache = { length: 0, kept: {}, ...caches.get(`${target.slice(0, -1)}`) };
    const states = model.decode(target.slice(cache.length), memory, cache);
    // Without the mask a new token changes all the earlier ones, so nothing can be kept.
    if (!model.without.has("mask")) caches.set(`${target}`, cache);
    return writable(model.logits(states[states.length - 1]));
  };
}

/**
 * The same model, with no choice until it has written `begin`.
 * @type {(nextToken: NextToken, begin: number[]) => NextToken}
 */
function beginningWith(nextToken, begin) {
  return async (written) => {
    const [logProbs, wanted] = [await nextToken(written), begin[written.length]];
    return wanted === undefined
      ? logProbs
      : logProbs.map((p, id) => (id === wanted ? p : -Infinity));
  };
}

/** @type {(next: NextToken, cap: number, choose: (logProbs: Vector) => number) => Promise<number[]>} */
async function write(nextToken, cap, choose) {
  /** @type {number[]} */
  const written = [];
  while (written.at(-1) !== END && written.length < cap) {
    written.push(choose(await nextToken(written)));
  }
  return written;
}

/** @type {(nextToken: NextToken, cap: number) => Promise<number[]>} */
function greedyDecode(nextToken, cap) {
  return write(nextToken, cap, (logProbs) => largest(logProbs, 1)[0]);
}

/** @type {(next: NextToken, cap: number, temperature: number, seed: number) => Promise<number[]>} */
function sample(nextToken, cap, temperature, seed) {
  const random = seededRandom(seed);
  return write(nextToken, cap, (logProbs) => {
    const probabilities = softmax(times(logProbs, 1 / temperature));
    let left = random();
    for (const [id, probability] of probabilities.entries()) {
      left -= probability;
      if (left < 0) return id;
    }
    return largest(logProbs, 1)[0]; // rounding left the sum just short of 1
  });
}

/**
 * Numbers from 0 to 1. `Math.random` takes no seed, and a shared address must draw the same.
 * This counts upward, and scrambles the count as MurmurHash3 does in its last step.
 * @param {number} seed
 */
function seededRandom(seed) {
  let count = seed * 2 ** 10; // further apart than any output is long
  return () => {
    let bits = Math.imul(++count, 0x9e3779b9);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** @type {(length: number, alpha: number) => number} */
function lengthPenalty(length, alpha) {
  return ((5 + length) / 6) ** alpha;
}

/** @type {(next: NextToken, cap: number, beamSize: number, alpha: number) => Promise<number[]>} */
async function beamSearch(nextToken, cap, beamSize, alpha) {
  let live = [{ ids: /** @type {number[]} */ ([]), total: 0 }];
  let best = { ids: live[0].ids, score: -Infinity };
  // A total can only fall, so the search is done once no length could lift it above the best.
  while (live.some(({ total }) => total / lengthPenalty(cap, alpha) > best.score)) {
    const candidates = [];
    for (const { ids, total } of live) {
      const logProbs = await nextToken(ids);
      for (const id of largest(logProbs, beamSize)) {
        candidates.push({ ids: [...ids, id], total: total + logProbs[id] });
      }
    }
    live = [];
    for (const { ids, total } of candidates.sort((a, b) => b.total - a.total).slice(0, beamSize)) {
      const score = total / lengthPenalty(ids.length, alpha);
      if (ids.at(-1) !== END && ids.length < cap) live.push({ ids, total });
      else if (score > best.score) best = { ids, score };
    }
  }
  return best.ids;
}

/** @type {(nextToken: NextToken, cap: number, search: Search) => Promise<number[]>} */
function generate(nextToken, cap, { method, beam, alpha, temperature, seed, begin }) {
  const guided = beginningWith(nextToken, begin);
  if (method === "beam") return beamSearch(guided, cap, beam, alpha);
  if (method === "sample") return sample(guided, cap, temperature, seed);
  return greedyDecode(guided, cap);
}
