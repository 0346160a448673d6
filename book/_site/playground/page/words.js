// How things are put into words. The words themselves are in words.json.

/** @type {(key: keyof Words, values?: Record<string, string | number | undefined>) => string} */
function say(key, values = {}) {
  return PLAYGROUND.words[key].replace(/\{(\w+)\}/g, (_, name) => `${values[name]}`);
}

/**
 * For a family of words, such as "method.greedy" and "method.beam".
 * @type {(family: string, member: string) => string}
 */
function sayOf(family, member) {
  return say(/** @type {keyof Words} */ (`${family}.${member}`));
}

/** @param {number} number */
function figure(number) {
  if (number === -Infinity) return "−∞";
  const text = Math.abs(number) < 1e5 ? number.toFixed(2) : number.toExponential(1);
  return text.replace(/^-(?=0\.00$)/, "").replace("-", "−");
}

/** @param {number} share */
function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** @param {string} name A layer, an attention or a head, such as "decoder.0.cross.3". */
function partName(name) {
  const [stack, number, kind, head] = name.split(".");
  const layer = say("layer", { stack: sayOf("stack", stack), number });
  if (!kind) return layer;
  const attention = sayOf("attention", `${stack}.${kind}`);
  return say(head ? "headOf" : "attentionOf", { layer, attention, head });
}
