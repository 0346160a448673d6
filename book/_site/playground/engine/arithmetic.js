// The little of PyTorch that the model needs.

/** @type {(a: Vector, b: Vector) => number} */
function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/**
 * The vector's dot product with each row. Most of the time is spent here, and four sums side
 * by side are faster than one after another.
 * @type {(x: Vector, rows: Matrix) => Vector}
 */
function dots(x, rows) {
  const result = new Float32Array(rows.length);
  let row = 0;
  for (; row + 4 <= rows.length; row += 4) {
    const [a, b, c, d] = [rows[row], rows[row + 1], rows[row + 2], rows[row + 3]];
    let [sumA, sumB, sumC, sumD] = [0, 0, 0, 0];
    for (let i = 0; i < x.length; i++) {
      const number = x[i];
      sumA += number * a[i];
      sumB += number * b[i];
      sumC += number * c[i];
      sumD += number * d[i];
    }
    result[row] = sumA;
    result[row + 1] = sumB;
    result[row + 2] = sumC;
    result[row + 3] = sumD;
  }
  for (; row < rows.length; row++) result[row] = dot(x, rows[row]);
  return result;
}

/**
 * As `x.map(change)`, which is slow for a typed array.
 * @type {(x: Vector, change: (number: number, i: number) => number) => Vector}
 */
function each(x, change) {
  const result = new Float32Array(x.length);
  for (let i = 0; i < x.length; i++) result[i] = change(x[i], i);
  return result;
}

/** @type {(a: Vector, b: Vector) => Vector} */
function add(a, b) {
  return each(a, (number, i) => number + b[i]);
}

/** @type {(x: Vector, factor: number) => Vector} */
function times(x, factor) {
  return each(x, (number) => number * factor);
}

/** @type {(weights: Vector, rows: Matrix) => Vector} */
function weightedSum(weights, rows) {
  const sum = new Float32Array(rows[0].length);
  rows.forEach((row, j) => {
    for (let i = 0; i < sum.length; i++) sum[i] += weights[j] * row[i];
  });
  return sum;
}

/** @type {(scores: Vector) => Vector} */
function logSoftmax(scores) {
  const result = new Float32Array(scores.length);
  let [top, total] = [-Infinity, 0];
  for (let i = 0; i < scores.length; i++) top = Math.max(top, scores[i]);
  for (let i = 0; i < scores.length; i++) total += Math.exp(scores[i] - top);
  const logTotal = Math.log(total);
  for (let i = 0; i < scores.length; i++) result[i] = scores[i] - top - logTotal;
  return result;
}

/** @type {(scores: Vector) => Vector} */
function softmax(scores) {
  return logSoftmax(scores).map(Math.exp);
}

/**
 * The places of the `count` largest numbers, largest first. Minus infinity is never among them.
 * @type {(numbers: Vector, count: number) => number[]}
 */
function largest(numbers, count) {
  /** @type {number[]} */
  let best = [];
  let toBeat = -Infinity;
  for (let i = 0; i < numbers.length; i++) {
    if (numbers[i] > toBeat) {
      best = [...best, i].sort((a, b) => numbers[b] - numbers[a]).slice(0, count);
      if (best.length === count) toBeat = numbers[best[count - 1]];
    }
  }
  return best;
}
