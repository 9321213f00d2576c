// To a Python program, 1.0 and 1 are different values, while JSON has one number for both. Searches and results hold
// plain numbers, and a command's parameters get their written types back here. Infinity stands there as the text "inf".
import { canonicalJson, isNotFinite, isWholeFloat, type Json } from "../support/json.js";
import type { Params } from "../task/task.js";
import { isIntegerToken } from "./scalars.js";
import type { ScalarNode } from "./tree.js";

export function withFloats({ text }: ScalarNode, value: Json): Json {
  return Number.isInteger(value) && !isIntegerToken(text) ? { $float: value as number } : value;
}

function mapFloats(value: Json, change: (float: number) => Json): Json {
  if (isWholeFloat(value)) return change(value.$float);
  if (isNotFinite(value)) return value.$float;
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => mapFloats(item, change));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapFloats(item, change)]));
}

const asNumbers = (value: Json): Json => mapFloats(value, (float) => float);
const asTexts = (value: Json): Json => mapFloats(value, (float) => float.toFixed(1));

/** `WrittenFloats` as JSON. */
export interface StoredFloats {
  lists: [name: string, values: [plain: string, written: Json][]][];
  ranges: string[];
}

export class WrittenFloats {
  /** By dotted name: each listed value that holds a whole float, under its plain form. */
  private readonly lists: Map<string, Map<string, Json>>;
  private readonly ranges: Set<string>;

  constructor({ lists, ranges }: StoredFloats = { lists: [], ranges: [] }) {
    this.lists = new Map(lists.map(([name, values]) => [name, new Map(values)]));
    this.ranges = new Set(ranges);
  }

  get stored(): StoredFloats {
    return { lists: [...this.lists].map(([name, values]) => [name, [...values]]), ranges: [...this.ranges] };
  }

  get isEmpty(): boolean {
    return this.lists.size + this.ranges.size === 0;
  }

  /** The plain forms of a parameter's values. Where it lists both 1 and 1.0, the float's is the text "1.0". */
  list(name: string, written: Json[]): Json[] {
    const forms = new Map<string, Set<string>>();
    for (const value of written) {
      const key = canonicalJson(asNumbers(value));
      forms.set(key, (forms.get(key) ?? new Set<string>()).add(canonicalJson(value)));
    }
    return written.map((value) => {
      const plain = forms.get(canonicalJson(asNumbers(value)))?.size === 1 ? asNumbers(value) : asTexts(value);
      if (canonicalJson(plain) === canonicalJson(value)) return plain;
      this.lists.set(name, (this.lists.get(name) ?? new Map<string, Json>()).set(canonicalJson(plain), value));
      return plain;
    });
  }

  /** Every value of this parameter is a float. */
  range(name: string): void {
    this.ranges.add(name);
  }

  /** The plain form of a value that is written elsewhere in the file, as under `start` or `when`. */
  plain(name: string, written: Json): Json {
    return this.lists.get(name)?.has(canonicalJson(asTexts(written))) ? asTexts(written) : asNumbers(written);
  }

  restore(params: Params, prefix = ""): Params {
    const restored = Object.entries(params).map(([key, value]): [string, Json] => {
      const name = prefix + key;
      if (this.ranges.has(name) && Number.isInteger(value)) return [key, { $float: value as number }];
      const listed = this.lists.get(name)?.get(canonicalJson(value));
      const isGroup = value !== null && typeof value === "object" && !Array.isArray(value);
      return [key, listed ?? (isGroup ? this.restore(value, `${name}.`) : value)];
    });
    return Object.fromEntries(restored);
  }
}
