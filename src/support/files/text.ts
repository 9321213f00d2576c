// The one place where a user's file becomes text: gzip, the WHATWG decode algorithm, and any line ending.
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError, messageOf } from "../errors.js";

const MEBIBYTE = 2 ** 20;
export const MAX_FILE_BYTES: number = 256 * MEBIBYTE;
const MAX_LINE_CHARACTERS = 32 * MEBIBYTE;
const PIECE_CHARACTERS = 2 ** 15;

export class NotTextError extends InputError {}

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  ENOTDIR: "there is no such file. Check the path.",
  EISDIR: "this is a folder, where a file is needed.",
  EACCES: "you have no permission to read this file.",
};

export function unreadable(file: string, error: unknown): InputError {
  const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ""];
  return new InputError(cause ?? `cannot be read: ${messageOf(error)}.`, { file });
}

export function notText(file: string): NotTextError {
  return new NotTextError("this is a binary file, or text in another encoding. Unpack it, or save it as UTF-8.", {
    file,
  });
}

export function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

function tooLarge(file: string, maxBytes: number): InputError {
  return new InputError(`the file is over the limit of ${maxBytes / MEBIBYTE} MiB. Split it into smaller ones.`, {
    file,
  });
}

function unzip(bytes: Uint8Array, file: string, maxBytes: number): Uint8Array {
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw tooLarge(file, maxBytes);
    throw new InputError(`the gzip file is damaged (${messageOf(error)}). Copy or download it again.`, { file });
  }
}

function decode(content: Uint8Array, file: string, maxBytes: number): string {
  const bytes = isGzip(content) ? unzip(content, file, maxBytes) : content;
  const text = legacyHookDecode(bytes);
  if (text.includes("\0")) throw notText(file);
  // The algorithm puts U+FFFD for bytes that it cannot decode. A sound file may hold that character too.
  const replaced = text.indexOf("\ufffd");
  if (replaced >= 0 && !isUtf8(bytes)) {
    const line = normalise(text.slice(0, replaced)).split("\n").length;
    throw new InputError("the text cannot be decoded. Save the file as UTF-8.", { file, line });
  }
  return text;
}

/** Gives every line the ending "\n" and no byte-order mark: files joined with `cat` keep one at the start of each. */
export function normalise(text: string): string {
  const unix = text.includes("\r") ? text.replace(/\r\r?\n|\r/g, "\n") : text;
  return unix.includes("\ufeff") ? unix.replace(/^\ufeff+/gm, "") : unix;
}

function readBytes(path: string, maxBytes: number): Buffer {
  try {
    if (statSync(path).size > maxBytes) throw tooLarge(path, maxBytes);
    return readFileSync(path);
  } catch (error) {
    throw error instanceof InputError ? error : unreadable(path, error);
  }
}

export function readText(path: string, maxBytes: number = MAX_FILE_BYTES): string {
  return normalise(decode(readBytes(path, maxBytes), path, maxBytes));
}

/** The lines of a file's bytes, split a piece at a time so that those of a large file are never all in memory. */
export function decodeLines(content: Uint8Array, file: string): Iterable<string> {
  const text = decode(content, file, MAX_FILE_BYTES);
  const lineEnd = text.includes("\n") ? "\n" : "\r";
  return {
    *[Symbol.iterator](): Generator<string> {
      for (let start = 0, line = 1; start < text.length; ) {
        const end = text.indexOf(lineEnd, start + PIECE_CHARACTERS) + 1 || text.length;
        if (end - start > MAX_LINE_CHARACTERS) {
          line += text.slice(start, start + PIECE_CHARACTERS).split(lineEnd).length - 1;
          const reason = `the line is over the limit of ${MAX_LINE_CHARACTERS.toLocaleString("en-US")} characters.`;
          throw new InputError(`${reason} Split it.`, { file, line });
        }
        const lines = normalise(text.slice(start, end)).split("\n");
        if (lines.at(-1) === "") lines.pop();
        yield* lines;
        line += lines.length;
        start = end;
      }
    },
  };
}

export function readLines(path: string): Iterable<string> {
  return decodeLines(readBytes(path, MAX_FILE_BYTES), path);
}
