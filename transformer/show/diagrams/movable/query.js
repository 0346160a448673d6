// A query among keys: its direction picks a key, and its length says how firmly.

/** @type {(pen: Pen, values: Values, keys: Record<string, number[]>) => Drawn} */
function drawQuery(pen, { x, y }, keys) {
  const [centreX, centreY, unit] = [180, 214, 34];
  /** @type {(x: number, y: number) => [number, number]} */
  const place = (x, y) => [centreX + unit * x, centreY + unit * y];
  const weights = softmax(Object.values(keys).map((key) => (x * key[0] + y * key[1]) / Math.SQRT2));

  pen.box(...place(0, 0), [220, 220], "grey", 0.06, 4);
  Object.entries(keys).forEach(([word, key], i) => {
    const [[keyX, keyY], weight, level] = [place(key[0], key[1]), weights[i], 82 - 22 * i];
    pen.line(place(0, 0), [keyX, keyY], "key", 1 + 6 * weight);
    pen.box(keyX, keyY, [10, 10], "key", 1);
    pen.text(keyX, keyY + (key[1] > 0 ? 15 : -15), word);
    pen.text(92, level, word, "end");
    pen.box(100 + 90 * weight, level, [180 * weight, 14], "key", 1);
    pen.text(106 + 180 * weight, level, twoDecimals(weight), "start");
  });
  const tip = place(x, y);
  pen.line(place(0, 0), tip, "query", 2.5);
  pen.box(...tip, [20, 20], "query", 1, 10);
  pen.text(tip[0], tip[1] + (y > 2.5 ? -20 : 20), pen.say("query"), "middle", "bold");

  const most = Math.max(...weights);
  const facts = { word: Object.keys(keys)[weights.indexOf(most)], weight: twoDecimals(most) };
  return {
    readout: pen.say(x || y ? "readout" : "even", facts),
    drag: (x, y) => ({ x: (x - centreX) / unit, y: (y - centreY) / unit }),
  };
}
