// The engine's end of the messages. It has a thread of its own, so that typing never waits for it.

const BUSY_FOR = 50; // milliseconds, between looks for a newer question

/** @type {Map<string, Translator>} */
const translators = new Map();
let newest = 0;

/** @param {FromEngine} message */
function tell(message) {
  postMessage(message);
}

/** @type {(name: string, json: string) => void} */
function load(name, json) {
  try {
    translators.set(name, new Translator(JSON.parse(json)));
    tell({ loaded: name, ok: true });
  } catch {
    tell({ loaded: name, ok: false });
  }
}

/** @type {(number: number, question: Question) => Promise<void>} */
async function answer(number, question) {
  newest = number;
  let looked = performance.now();
  async function pause() {
    if (performance.now() - looked < BUSY_FOR) return;
    await new Promise((resume) => setTimeout(resume));
    looked = performance.now();
    if (number !== newest) throw new Error("nobody waits for this answer any more");
  }
  try {
    const translator = /** @type {Translator} */ (translators.get(question.model));
    tell({ answered: number, reply: await translator.answer(question, pause) });
  } catch (error) {
    if (number !== newest) return;
    console.error(error);
    tell({ answered: number, reply: { refused: "failed" } });
  }
}

/** @param {MessageEvent<ToEngine>} event */
self.onmessage = ({ data }) =>
  "load" in data ? load(data.load, data.json) : answer(data.ask, data.question);
