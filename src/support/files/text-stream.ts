// Lines of a file of any size, by the streaming form of the WHATWG decode algorithm. Bytes that are not UTF-8 pass as
// U+FFFD: published word vectors hold a few words that were cut in the middle of a character.
import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../errors.js";
import { isGzip, normalise, notText, unreadable } from "./text.js";

const MAX_LINE_CHARACTERS = 2 ** 20;

async function openBytes(file: string): Promise<AsyncIterable<Buffer>> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(2), 0, 2, 0).finally(() => handle.close());
  const stream = createReadStream(file);
  // An error at either stage reaches whoever reads the last.
  return isGzip(buffer) ? pipeline(stream, createGunzip({ chunkSize: 2 ** 16 }), () => {}) : stream;
}

/** Gives many lines at a time, since waiting for each costs more than reading it. */
export async function* streamLines(file: string): AsyncGenerator<string[]> {
  let decoder: TextDecoder | undefined;
  let rest = "";
  let line = 1;
  try {
    for await (const bytes of await openBytes(file)) {
      decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8");
      const text = rest + decoder.decode(bytes, { stream: true });
      if (text.includes("\0")) throw notText(file);
      // A last "\r" may be half of a line ending.
      const held = text.endsWith("\r") ? "\r" : "";
      const lines = normalise(held ? text.slice(0, -1) : text).split("\n");
      rest = lines.pop() + held;
      line += lines.length;
      if (rest.length > MAX_LINE_CHARACTERS) {
        throw new InputError(`the line is over the limit of ${MAX_LINE_CHARACTERS} characters.`, { file, line });
      }
      yield lines;
    }
  } catch (error) {
    throw error instanceof InputError ? error : unreadable(file, error);
  }
  yield normalise(rest).split("\n");
}
