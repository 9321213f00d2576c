// Numbers and names as a report prints them, whatever the machine's locale.
import { distinct, extentOf } from "../support/collections.js";
import { canonicalJson, type Json } from "../support/json.js";

const MOST_EXTRA_DIGITS = 9;
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\uFFFE\uFFFF]+/gu;

/** Decimal places that suit a column: three significant digits from 10 up, and four below. */
function digitsFor(values: number[]): number {
  const smallest = extentOf(values.map(Math.abs).filter((size) => size >= 1e-4))[0];
  if (!Number.isFinite(smallest)) return 4;
  return smallest >= 10 ? Number(smallest < 1000) : Math.min(6, 3 - Math.floor(Math.log10(smallest)));
}

/** With `mantissa` decimal places to give it, a very small or large value takes an exponent. */
export function formatNumber(value: number, digits: number, mantissa?: number): string {
  const size = Math.abs(value);
  const isFar = mantissa !== undefined && size !== 0 && (size < 1e-4 || size >= 1e7);
  const text = isFar ? value.toExponential(mantissa) : value.toFixed(digits);
  return Number(text) === 0 ? text.replace("-", "") : text.replace(/^-/, "−");
}

/** How many more digits `print` needs to tell the values apart, and to show that none of `small` is 0. */
function extraDigits(values: number[], print: (value: number, extra: number) => string, small: number[] = []): number {
  // Means that should be equal can differ in their last bits.
  const different = distinct(values.filter(Number.isFinite).map((value) => Number(value.toPrecision(12))));
  const isEnough = (extra: number): boolean =>
    new Set(different.map((value) => print(value, extra))).size === different.length &&
    small.every((value) => !(value > 0) || Number(print(value, extra)) !== 0);
  let extra = 0;
  while (extra < MOST_EXTRA_DIGITS && !isEnough(extra)) extra++;
  return extra;
}

/** Prints a column of scores alike, with enough digits to tell them apart and to show their `spreads`. */
export function scoreFormatter(values: number[], spreads: number[] = []): (value: number) => string {
  const digits = digitsFor(values);
  const print = (value: number, extra: number): string => formatNumber(value, digits + extra, 2 + extra);
  const extra = extraDigits(values, print, spreads);
  return (value) => print(value, extra);
}

export function formatP(p: number): string {
  return p < 0.001 ? "< 0.001" : p.toFixed(3);
}

/** Text that would not show as itself, such as a tab or nothing, is quoted and escaped. */
function formatText(text: string): string {
  if (text !== "" && text === oneLine(text).trim()) return text;
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(UNPRINTABLE, (run) => [...run].map(escaped).join(""));
}

function withDigits(value: number, extra: number): string {
  if (Number.isInteger(value) && Math.abs(value) < 1e15) return String(value);
  const rounded = Number(value.toPrecision(4 + extra));
  return Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

export function formatSetting(value: Json): string {
  if (typeof value === "string") return formatText(value);
  return typeof value === "number" ? withDigits(value, 0) : oneLine(canonicalJson(value));
}

/** Prints a parameter's values with enough digits to tell them apart. */
export function settingFormatter(values: (Json | undefined)[]): (value: Json) => string {
  const extra = extraDigits(
    values.filter((value) => typeof value === "number"),
    withDigits,
  );
  return (value) => (typeof value === "number" ? withDigits(value, extra) : formatSetting(value));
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
  return text.replace(UNPRINTABLE, " ");
}

/** Words as a line that a POSIX shell reads back as those words. */
export function shellLine(words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
