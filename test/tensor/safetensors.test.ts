import { join } from "node:path";
import { expect, test } from "vitest";
import { encodeSafetensors, SafetensorsFile, toHalves } from "../../src/tensor/safetensors.js";
import { scratch } from "../support/cli.js";

function open(content) {
  return new SafetensorsFile(join(scratch({ file: content }), "file"));
}

function holding(dtype: string, shape: number[], data) {
  const header = Buffer.from(JSON.stringify({ x: { dtype, shape, data_offsets: [0, data.byteLength] } }));
  return Buffer.concat([
    Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer),
    header,
    Buffer.from(data.buffer),
  ]);
}

test("arrays and their description come back as written", () => {
  const arrays = {
    "a/ü": { shape: [2, 1], values: Float32Array.of(1.5, -2) },
    empty: { shape: [0, 0], values: new Float32Array() },
  };
  const file = open(encodeSafetensors(arrays, { words: ["é"] }));
  expect(file.readAll("")).toEqual(arrays);
  expect(file.description()).toEqual({ words: ["é"] });
});

test("half precision keeps each value to its last bit, and a huge one finite", () => {
  const values = Float32Array.from({ length: 4000 }, (_, index) => (-1) ** index * 1.007 ** (index - 2500));
  const back = (floats) =>
    open(encodeSafetensors({ x: { shape: [floats.length], values: toHalves(floats) } }, {})).read("x").values;
  const isNearest = (value, index) => Math.abs(value - values[index]) <= Math.max(2 ** -25, Math.abs(value) * 2 ** -11);
  expect(back(values).every(isNearest)).toBe(true);
  expect([...back(Float32Array.of(0, 1e9, -Infinity, Number.NaN))]).toEqual([0, 65504, -65504, Number.NaN]);
});

test.each([
  ["F16", Uint16Array.of(0x3e00, 0xc000, 0x0001), [1.5, -2, 2 ** -24]],
  ["BF16", Uint16Array.of(0x3fc0, 0xc000, 0), [1.5, -2, 0]],
  ["F64", Float64Array.of(1.5, -2, 0), [1.5, -2, 0]],
])("%s is read", (dtype, data, expected) => {
  expect([...open(holding(dtype, [3], data)).read("x").values]).toEqual(expected);
});

test.each([
  ["text", Buffer.from("the 0.1 0.2\n"), /not a safetensors file/],
  ["nothing", Buffer.alloc(0), /cut short/],
  ["a cut file", holding("F32", [2], Float32Array.of(1, 2)).subarray(0, -1), /cut short/],
  ["integers", holding("I32", [1], Int32Array.of(1)), /is I32/],
  ["a wrong shape", holding("F32", [3], Float32Array.of(1, 2)), /do not fit its shape/],
])("%s is refused with its cause", (_, content, cause) => {
  expect(() => open(content).read("x")).toThrow(cause);
});
