// CSV (RFC 4180) that is safe to open in a spreadsheet.
import { stringify } from "csv-stringify/sync";
import type { Json } from "./json.js";

export function csvText(rows: (Json | undefined)[][]): string {
  return stringify(rows, {
    quoted_match: /[;\t\r]|^\s|\s$/,
    // The library's `escape_formulas` would let a formula through after a space.
    cast: { boolean: String, string: (text) => (/^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text) },
  });
}
