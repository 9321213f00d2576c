// What each op means, in plain loops and double precision. A matrix is a list of rows, and a vector is a list.

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const cellwise = (matrix, change) => matrix.map((row, r) => row.map((value, c) => change(value, r, c)));
export const transpose = (matrix) => matrix[0].map((_, column) => matrix.map((row) => row[column]));
export const relu = (matrix) => cellwise(matrix, (value) => Math.max(value, 0));
export const sigmoid = (x) => 1 / (1 + Math.exp(-x));
export const take = (table, indices) => Array.from(indices, (index) => table[index]);
const add = (left, right) => cellwise(left, (value, r, c) => value + right[r][c]);

export function logSumExp(values) {
  const largest = Math.max(...values);
  return largest + Math.log(sum(values.map((value) => Math.exp(value - largest))));
}

function runsOf(items, lengths) {
  return lengths.map((length, run) => items.slice(sum(lengths.slice(0, run))).slice(0, length));
}

export function product(left, right, bias = right[0].map(() => 0)) {
  return left.map((row) => {
    const result = [...bias];
    for (let term = 0; term < row.length; term++) {
      const [factor, other] = [row[term], right[term]];
      for (let column = 0; column < result.length; column++) result[column] += factor * other[column];
    }
    return result;
  });
}

/** Gives the next [h, c]. */
export function lstmStep(input, [h, c], kernel, bias) {
  const [gates] = product([[...input, ...h]], kernel, bias);
  const gate = (index, unit) => gates[index * h.length + unit];
  const next = c.map((cell, unit) => sigmoid(gate(1, unit)) * cell + sigmoid(gate(0, unit)) * Math.tanh(gate(2, unit)));
  return [next.map((cell, unit) => sigmoid(gate(3, unit)) * Math.tanh(cell)), next];
}

export function lstm(input, lengths, directions, start) {
  const zeros = new Array(directions[0].bias.length / 4).fill(0);
  return runsOf(input, lengths).flatMap((sequence, index) => {
    const [forwards, backwards] = directions.map(({ kernel, bias }, direction) => {
      let state = [start?.[index] ?? zeros, zeros];
      return (direction === 0 ? sequence : sequence.toReversed()).map((item) => {
        state = lstmStep(item, state, kernel, bias);
        return state[0];
      });
    });
    return forwards.map((h, step) => [...h, ...(backwards?.at(-1 - step) ?? [])]);
  });
}

export function maxPool(rows, lengths) {
  return runsOf(rows, lengths).map((run) => transpose(run).map((column) => Math.max(...column)));
}

export function layerNorm(rows, gain, bias, epsilon) {
  return rows.map((row) => {
    const centred = row.map((value) => value - sum(row) / row.length);
    const deviation = Math.sqrt(sum(centred.map((value) => value ** 2)) / row.length + epsilon);
    return centred.map((value, column) => (value / deviation) * gain[column] + bias[column]);
  });
}

/** Φ(x) = 1/2 + φ(x) · (x + x³/3 + x⁵/(3·5) + …) */
export function gelu(x) {
  let series = 0;
  for (let odd = 1, term = x; series + term !== series; odd += 2, term *= (x * x) / odd) series += term;
  return x * (0.5 + (series * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
}

export function attention(projected, lengths, heads) {
  const size = projected[0].length / 3 / heads;
  return runsOf(projected, lengths).flatMap((window) => {
    const byHead = Array.from({ length: heads }, (_, head) => {
      const [queries, keys, values] = [0, 1, 2].map((part) =>
        window.map((row) => row.slice((part * heads + head) * size, (part * heads + head + 1) * size)),
      );
      const scores = cellwise(product(queries, transpose(keys)), (score) => score / Math.sqrt(size));
      const totals = scores.map(logSumExp);
      return product(
        cellwise(scores, (score, row) => Math.exp(score - totals[row])),
        values,
      );
    });
    return window.map((_, item) => byHead.flatMap((rows) => rows[item]));
  });
}

/** `mixture` is a dense matrix. */
export function scoreRows({ mixture, table, extra, pairs }, [hidden, hiddenBias, output, outputBias]) {
  const terms = [product(mixture, table), ...(extra ? [extra] : [])];
  if (pairs) {
    const [left, right] = [take(pairs.vectors, pairs.left), take(pairs.vectors, pairs.right)];
    const both = cellwise(left, (value, r, c) => value * right[r][c]);
    terms.push(product(both, pairs.weights));
  }
  return product(relu(product(relu(terms.reduce(add)), hidden, hiddenBias)), output, outputBias);
}

export function binaryLoss(logits, { labels, negativeTarget, negativeWeight, negativeFloor }) {
  const crossEntropy = (logit, target) => logSumExp([0, logit]) - target * logit;
  const ofNegative = (logit) => negativeWeight * (crossEntropy(logit, negativeTarget) - negativeFloor);
  return sum(logits.map(([logit], row) => (labels[row] ? crossEntropy(logit, 1) : ofNegative(logit))));
}

export function rankingLoss(scores, lengths, labels) {
  const labelsByRun = runsOf([...labels], lengths);
  const losses = runsOf(scores.flat(), lengths).map((all, run) => {
    const right = all.filter((_, index) => labelsByRun[run][index]);
    return logSumExp([0, ...all]) - logSumExp(right.length > 0 ? right : [0]);
  });
  return sum(losses);
}

export function greedyTags({ decoder, start, lengths, wordTerms, fromDecoder, last, grammar }) {
  const { transitions, moves } = grammar;
  return runsOf(wordTerms, lengths).map((words, sentence) => {
    const tags = [];
    let carried = [start[sentence], start[sentence].map(() => 0)];
    for (let word = 0, state = 0; word < words.length; word += moves[tags.at(-1)]) {
      const oneHot = [...moves, 0].map((_, tag) => Number(tag === (tags.at(-1) ?? moves.length)));
      carried = lstmStep(oneHot, carried, decoder.kernel, decoder.bias);
      const first = relu(product([carried[0]], fromDecoder, words[word]));
      const [scores] = last ? product(first, last.weights, last.bias) : first;
      const next = transitions.slice((word === words.length - 1 ? transitions.length / 2 : 0) + state * moves.length);
      const allowed = scores.map((score, tag) => (next[tag] < 0 ? -Infinity : score));
      tags.push(allowed.indexOf(Math.max(...allowed)));
      state = next[tags.at(-1)];
    }
    return tags;
  });
}

/** Each of `weights`, `gradient`, `stepSizes`, `decays`, `mean` and `square` is one list over all weights. */
export function adamStep({ weights, gradient, stepSizes, decays, beta1, beta2, epsilon, clipNorm, ...before }) {
  const scale = clipNorm / Math.max(Math.sqrt(sum(gradient.map((slope) => slope ** 2))), clipNorm);
  const mean = before.mean.map((value, at) => beta1 * value + scale * gradient[at]);
  const square = before.square.map((value, at) => beta2 * value + (scale * gradient[at]) ** 2);
  const moved = weights.map(
    (value, at) => (1 - decays[at]) * value - (stepSizes[at] * mean[at]) / (Math.sqrt(square[at]) + epsilon),
  );
  return { weights: moved, mean, square };
}
