// The page's end of the messages: fetching a model, and putting questions to it.
// Under file:// a browser refuses `fetch`, and a worker from a file. So a model arrives as scripts,
// and the worker is made from a string.

/** @type {WeakMap<Element, string>} */
const deliveries = new WeakMap();

/**
 * Each part of a model is a script that calls this.
 * @param {string} text
 */
function deliverPart(text) {
  if (document.currentScript) deliveries.set(document.currentScript, text);
}

/** @type {(file: string) => Promise<string>} */
function fetchPart(file) {
  return new Promise((resolve, reject) => {
    const script = make("script", { src: PLAYGROUND.folder + file });
    script.onload = script.onerror = () => {
      const text = deliveries.get(script); // a file that was cut short loads, but delivers nothing
      script.remove();
      if (text === undefined) reject(new Error(`${file} did not load`));
      else resolve(text);
    };
    document.head.append(script);
  });
}

class Engine {
  constructor() {
    /** @type {Map<string, Promise<void>>} */
    this.loads = new Map(); // those under way
    /** @type {Set<string>} */
    this.ready = new Set();
    /** @type {Map<string, number>} The share of each model that has arrived. */
    this.progress = new Map();
    this.asked = 0;
    /** @type {Map<string | number, (message: FromEngine | null) => void>} */
    this.waiting = new Map(); // by a model's name, or a question's number
    /** @type {Worker | null} */
    this.worker = null;
  }

  /**
   * Fetch a model. If it is not `ready` afterwards, the load failed and can be tried again.
   * @type {(model: Listing, onProgress: () => void) => Promise<void>}
   */
  load(model, onProgress) {
    const loading =
      this.loads.get(model.name) ??
      this.fetch(model, onProgress)
        .catch(console.warn)
        .finally(() => this.loads.delete(model.name));
    this.loads.set(model.name, loading);
    return loading;
  }

  /** @type {(model: Listing, onProgress: () => void) => Promise<void>} */
  async fetch({ name, parts }, onProgress) {
    let arrived = 0;
    this.progress.set(name, 0);
    const texts = parts.map(async (file) => {
      const text = await fetchPart(file);
      this.progress.set(name, ++arrived / parts.length);
      onProgress();
      return text;
    });
    const reply = await this.send(name, { load: name, json: (await Promise.all(texts)).join("") });
    if (!reply || !("loaded" in reply && reply.ok)) throw new Error(`${name} is damaged`);
    this.ready.add(name);
  }

  /**
   * A newer question ends the work on this one, which then gives null.
   * @type {(question: Question) => Promise<Answer | Refusal | null>}
   */
  async ask(question) {
    this.settle(this.asked++, null);
    const message = await this.send(this.asked, { ask: this.asked, question });
    return message && "reply" in message ? message.reply : null;
  }

  /** @type {(key: string | number, message: ToEngine) => Promise<FromEngine | null>} */
  send(key, message) {
    this.worker ??= this.start();
    this.worker.postMessage(message);
    return new Promise((resolve) => this.waiting.set(key, resolve));
  }

  /** @type {(key: string | number, message: FromEngine | null) => void} */
  settle(key, message) {
    this.waiting.get(key)?.(message);
    this.waiting.delete(key);
  }

  start() {
    const source = new Blob([PLAYGROUND.engine], { type: "text/javascript" });
    const worker = new Worker(URL.createObjectURL(source));
    /** @param {MessageEvent<FromEngine>} event */
    worker.onmessage = ({ data }) =>
      this.settle("loaded" in data ? data.loaded : data.answered, data);
    worker.onerror = () => {
      // The browser would not start it.
      this.worker = null;
      for (const key of [...this.waiting.keys()]) this.settle(key, null);
    };
    return worker;
  }
}
