// What a token means. W&B reads its files as YAML 1.1, where `no` is false and `1_000` a number, and adds `1e-3`.
import { resolveUserPath } from "../support/files/paths.js";
import type { ScalarNode } from "./tree.js";

const INTEGER = /^[-+]?\d+(_\d+)*$/;
const DECIMAL = /^[-+]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d+)?$/;
const COMMA_DECIMAL = /^[-+]?\d+,\d+([eE][-+]?\d+)?$/;
const MAYBE_THOUSANDS = /^[-+]?[1-9]\d{0,2},\d{3}$/;

/** Word processors and papers write a minus as U+2212. */
function tidy(text: string): string {
  return text.trim().replaceAll("\u2212", "-");
}

export function isIntegerToken(text: string): boolean {
  return INTEGER.test(tidy(text));
}

export function hasDecimalComma(text: string): boolean {
  return COMMA_DECIMAL.test(tidy(text));
}

/** The number that `text` spells, if a double can hold it. */
export function parseNumber(text: string): number | undefined {
  if (!DECIMAL.test(tidy(text))) return undefined;
  const value = Number(tidy(text).replaceAll("_", "")) + 0;
  return (isIntegerToken(text) ? Number.isSafeInteger(value) : Number.isFinite(value)) ? value : undefined;
}

/** Where only one number can be meant, a comma is a decimal point, unless it could be marking thousands. */
export function parseLoneNumber(text: string): number | undefined {
  return parseNumber(hasDecimalComma(text) && !MAYBE_THOUSANDS.test(tidy(text)) ? text.replace(",", ".") : text);
}

export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|True|TRUE|yes|Yes|YES|on|On|ON)$/.test(text)) return true;
  return /^(false|False|FALSE|no|No|NO|off|Off|OFF)$/.test(text) ? false : undefined;
}

/** A token without quotes or tag. What JSON would not carry exactly stays text, and so reaches a command as written. */
export function resolvePlain(text: string): ScalarNode["value"] {
  if (/^(|~|null|Null|NULL)$/.test(text)) return null;
  if (/^[-+]?\.(inf|nan)$/i.test(text)) return text.toLowerCase().replace(".", "");
  // 010 is eight in YAML 1.1 and ten in 1.2, and to most users a label.
  if (/^[-+]?0\d+$/.test(text)) return text;
  return parseBoolean(text) ?? parseNumber(text) ?? text;
}

/** A command runs without a shell, so nothing else would expand its `~`. */
export function expandHome(text: string): string {
  return text.startsWith("~/") ? resolveUserPath(text, ".") : text;
}
