import { expect, test } from "vitest";
import { SparseMatrix } from "../../src/tensor/sparse-matrix.js";
import { backend, floats, tf, valuesOf } from "../../src/tensor/tf.js";

test.skipIf(backend.name !== "cpu")("a kernel refuses a shape or an index that would take it out of bounds", () => {
  const [table, mixture] = [tf.zeros([3, 2]), new SparseMatrix(1, 3, 1)];
  mixture.add(0, 3, 1);
  expect(() => backend.product(table, table)).toThrow("cannot take right");
  expect(() => backend.takeRows(table, Int32Array.of(3))).toThrow("cannot take indices");
  expect(() => backend.scatterRows(table, Int32Array.of(0, 1, -1), 2)).toThrow("cannot take indices");
  expect(() => backend.mix(mixture, table, false)).toThrow("cannot take indices");
  expect(() => backend.attention(tf.zeros([3, 6]), [2, 2], 1)).toThrow("cannot take lengths");
});

test.skipIf(backend.name !== "cpu")("a large transposed left side gives what its plain form gives", () => {
  const [terms, rows, columns] = [1101, 517, 203];
  const [left, right, bias] = [[terms, rows], [terms, columns], [columns]].map((shape) =>
    floats(
      Float32Array.from({ length: tf.util.sizeFromShape(shape) }, (_, at) => Math.sin(at)),
      shape,
    ),
  );
  const [turned, plain] = [
    backend.product(left, right, { transposeLeft: true, bias }),
    backend.product(tf.transpose(left), right, { bias }),
  ].map(valuesOf);
  expect(turned.findIndex((value, at) => value !== plain[at])).toBe(-1);
});
