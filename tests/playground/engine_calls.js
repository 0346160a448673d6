// What test_engine.py asks of the engine. It runs in a page, after the engine's own source.

/** @type {Record<string, Translator>} */
const models = {};

/** @type {(name: string, parts: string[]) => Promise<void>} */
async function loadModel(name, parts) {
  let json = "";
  for (const part of parts) {
    const script = await (await fetch(part)).text();
    json += JSON.parse(script.slice("deliverPart(".length, script.lastIndexOf(")")));
  }
  models[name] = new Translator(JSON.parse(json));
}

/**
 * Decode each text greedily, and hold every step's logits against those in a file, for as long as
 * both have written the same tokens.
 * @type {(name: string, damage: Damage, cases: [string, number[]][], file: string) => Promise<object[]>}
 */
async function compareGreedy(name, damage, cases, file) {
  const { config, weights, vocabulary } = models[name];
  const theirs = new Float32Array(await (await fetch(file)).arrayBuffer());
  const results = [];
  let at = 0;
  for (const [text, expected] of cases) {
    const model = new Transformer(config, weights, damage);
    const logitsOf = model.logits.bind(model);
    /** @type {Vector[]} */
    const steps = [];
    model.logits = (state) => steps[steps.push(logitsOf(state)) - 1];
    const source = [...vocabulary.encode(text), END];
    const ids = await greedyDecode(nextTokenOf(model, model.encode(source)), expected.length);
    const size = steps[0].length;
    let gap = 0;
    for (const [t, ours] of steps.entries()) {
      for (let i = 0; i < size; i++)
        gap = Math.max(gap, Math.abs(ours[i] - theirs[at + t * size + i]));
      if (ids[t] !== expected[t]) break;
    }
    at += expected.length * size;
    results.push({ source, ids, gap, text: vocabulary.decode(ids) });
  }
  return results;
}

/** @param {Partial<Question> & { model: string, text: string }} asked */
function askModel(asked) {
  const search = { method: "greedy", beam: 4, alpha: 0.6, temperature: 1, seed: 0, begin: [] };
  const question = { ...search, step: 0, without: [], silenced: [], ...asked };
  return models[asked.model].answer(question, async () => {});
}
