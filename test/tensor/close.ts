import { expect } from "vitest";

/** The largest error is under `tolerance` times the largest expected value. */
export function expectClose(actual, expected, tolerance: number) {
  expect(actual.length).toBe(expected.length);
  const scale = expected.reduce((largest, value) => Math.max(largest, Math.abs(value)), 1e-6);
  const error = expected.reduce((largest, value, index) => Math.max(largest, Math.abs(value - actual[index])), 0);
  expect(error / scale).toBeLessThan(tolerance);
}
