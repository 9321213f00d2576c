// Reads printed Python dictionaries, such as `{'loss': 0.69, 'epoch': 1.0}` from Transformers. They stay in the log.
import { bracedText, parseObject } from "./lines.js";
import { type Listener, parseNumber, type Reader, readingOf } from "./reader.js";

const LONGEST_DICTIONARY = 2 ** 20;
const STRING = /'(?<single>(?:[^'\\]|\\.)*)'?|"(?<double>(?:[^"\\]|\\.)*)"?/;
/** Such as `np.float64(0.5)` and `tensor(0.5, device='cuda:0')`. */
const WRAPPED_NUMBER = /\b[a-z][\w.]{0,40}\((?<wrapped>[\w.+-]{1,40})(?:,[^()]{0,200})?\)/;
const TOKEN = new RegExp(
  `(?:${STRING.source})(?<key>\\s*:)?|${WRAPPED_NUMBER.source}|(?<bare>[\\w.+-]+)(?<bareKey>\\s*:)?|[()]`,
  "g",
);

function asJson(dictionary: string): string {
  return dictionary.replace(TOKEN, (token, ...rest) => {
    const { single, double, wrapped, bare, key, bareKey } = rest.at(-1) as Record<string, string | undefined>;
    const text = single ?? double ?? wrapped ?? bare;
    if (text === undefined) return token === "(" ? "[" : "]";
    if (key ?? bareKey) return `${JSON.stringify(text)}:`;
    // Transformers 5 prints its numbers as strings.
    const number = parseNumber(text);
    return Number.isFinite(number) ? String(number) : JSON.stringify(text);
  });
}

export class DictionaryReader implements Reader {
  constructor(private readonly listener: Listener) {}

  read(lines: string[]): string[] {
    for (const line of lines) {
      const text = line.length < LONGEST_DICTIONARY ? bracedText(line) : undefined;
      const object = text?.startsWith("{'") && parseObject(asJson(text));
      const reading = object && readingOf("dictionaries", object, "fitting", this.listener);
      if (reading) this.listener.reading(reading);
    }
    return lines;
  }
}
