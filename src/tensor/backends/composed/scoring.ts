import type { HeadWeights, Primitives, Rows, ScoredRows } from "../../backend.js";
import { sampleGradients } from "../../gradient-sample.js";
import { floats, type Tensor, tf, valuesOf } from "../../library.js";
import { withRows } from "../../sparse-matrix.js";

/** The gradient through a relu, from its output. These two ops take a third of the time of TensorFlow's `ReluGrad`. */
function throughRelu(gradient: Tensor, output: Tensor): Tensor {
  return tf.mul(gradient, tf.sign(output));
}

export function scoreRows(ops: Primitives, { mixture, table, extra, pairs }: Rows, head: HeadWeights): ScoredRows {
  const { product, takeRows, scatterRows, sumOfRows, mix } = ops;
  const [hidden, hiddenBias, output, outputBias] = head;
  const sides = pairs ? [takeRows(pairs.vectors, pairs.left), takeRows(pairs.vectors, pairs.right)] : [];
  const both = pairs ? [tf.mul(sides[0], sides[1])] : [];
  const terms = [
    mix(mixture, table, false),
    ...(extra ? [extra] : []),
    ...(pairs ? [product(both[0], pairs.weights)] : []),
  ];
  const first = tf.relu(terms.reduce((sum, term) => tf.add(sum, term)));
  const second = tf.relu(product(first, hidden, { bias: hiddenBias }));

  /** Through just these rows, or through all. */
  function backward(gradient: Tensor, rows?: Int32Array): Tensor[] {
    const chosen = (tensor: Tensor): Tensor => (rows ? takeRows(tensor, rows) : tensor);
    const [ownFirst, ownSecond] = [chosen(first), chosen(second)];
    // V is the same for every row, so it scales the small results and not this large one.
    const active = throughRelu(gradient, ownSecond);
    const v = tf.reshape(output, [-1]);
    const atFirst = throughRelu(product(active, tf.mul(hidden, v), { transposeRight: true }), ownFirst);
    const found = [mix(rows ? withRows(mixture, rows) : mixture, atFirst, true)];
    if (extra) found.push(rows ? scatterRows(atFirst, rows, mixture.rows) : atFirst);
    if (pairs) {
      const atBoth = product(atFirst, pairs.weights, { transposeRight: true });
      const atSide = (side: Int32Array, other: Tensor): Tensor =>
        scatterRows(tf.mul(atBoth, chosen(other)), rows?.map((row) => side[row]) ?? side, pairs.vectors.shape[0]);
      found.push(
        tf.add(atSide(pairs.left, sides[1]), atSide(pairs.right, sides[0])),
        product(chosen(both[0]), atFirst, { transposeLeft: true }),
      );
    }
    return [
      ...found,
      tf.mul(product(ownFirst, active, { transposeLeft: true }), v),
      tf.mul(sumOfRows(active), v),
      tf.reshape(product(tf.reshape(gradient, [1, -1]), ownSecond), output.shape),
      sumOfRows(gradient),
    ];
  }

  return {
    scores: product(second, output, { bias: outputBias }),
    backward(gradient, sampleBelow) {
      if (sampleBelow === 0) return backward(gradient);
      const { rows, values } = sampleGradients(valuesOf(gradient), sampleBelow);
      return backward(floats(values, [rows.length, 1]), rows);
    },
  };
}
