// Numbers and names as a report prints them, whatever the machine's locale.
import { canonicalJson, type Json } from "../support/json.js";

/** Decimal places that suit a column: three significant digits from 10 up, and four below. */
export function digitsFor(values: number[]): number {
  const smallest = Math.min(...values.map(Math.abs).filter((size) => size >= 1e-4));
  if (!Number.isFinite(smallest)) return 4;
  return smallest >= 10 ? Number(smallest < 1000) : Math.min(6, 3 - Math.floor(Math.log10(smallest)));
}

/** With no `digits` to fix it, a very small or large value takes an exponent. */
export function formatNumber(value: number, digits: number, exponents = false): string {
  const size = Math.abs(value);
  const text = exponents && size !== 0 && (size < 1e-4 || size >= 1e7) ? value.toExponential(2) : value.toFixed(digits);
  return Number(text) === 0 ? text.replace("-", "") : text.replace(/^-/, "−");
}

export function formatP(p: number): string {
  return p < 0.001 ? "< 0.001" : p.toFixed(3);
}

export function formatSetting(value: Json): string {
  if (typeof value === "string") return value;
  if (typeof value !== "number") return canonicalJson(value);
  if (Number.isInteger(value) && Math.abs(value) < 1e15) return String(value);
  const rounded = Number(value.toPrecision(4));
  return Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

export function formatDuration(seconds: number): string {
  if (seconds < 90) return `${seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;
}

/** One line, without the control characters that XML and TeX refuse. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\uFFFE\uFFFF]+/gu, " ");
}

export function distinct<T>(items: T[]): T[] {
  return [...new Set(items)];
}

/** Orders text by code unit, where `localeCompare` would depend on the machine. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
