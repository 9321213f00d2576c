// The one place where a user's file becomes text: gzip, byte-order marks, UTF-16 and any line ending.
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { InputError, messageOf } from "../errors.js";

const MEBIBYTE = 2 ** 20;
export const MAX_FILE_BYTES: number = 256 * MEBIBYTE;
const MAX_LINE_BYTES = 32 * MEBIBYTE;
const PIECE_BYTES = 2 ** 15;

export class NotTextError extends InputError {}

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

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
  return new NotTextError("this is a binary file, not text. Unpack it, or save it as UTF-8 text.", { file });
}

export function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** By the byte-order mark or, without one, by the zero bytes that UTF-16 puts beside every space and digit. */
export function detectEncoding(bytes: Uint8Array): Encoding {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  const head = bytes.subarray(0, 4096);
  const zeros = [0, 0];
  for (let at = 0; at < head.length; at++) if (head[at] === 0) zeros[at % 2]++;
  if (Math.abs(zeros[0] - zeros[1]) * 16 <= head.length) return "utf-8";
  return zeros[1] > zeros[0] ? "utf-16le" : "utf-16be";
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

function toUtf8(content: Uint8Array, file: string, maxBytes: number): Buffer {
  const bytes = isGzip(content) ? unzip(content, file, maxBytes) : content;
  const encoding = detectEncoding(bytes);
  const utf8 =
    encoding === "utf-8"
      ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
      : Buffer.from(new TextDecoder(encoding).decode(bytes));
  if (utf8.includes(0)) throw notText(file);
  if (!isUtf8(utf8)) {
    const text = utf8.toString();
    const line = normalise(text.slice(0, text.indexOf("\ufffd"))).split("\n").length;
    throw new InputError("the text is neither UTF-8 nor UTF-16. Save the file as UTF-8.", { file, line });
  }
  return utf8;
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
  return normalise(toUtf8(readBytes(path, maxBytes), path, maxBytes).toString());
}

/** The lines of a file's bytes, decoded a piece at a time so that a large file is never one string. */
export function decodeLines(content: Uint8Array, file: string): Iterable<string> {
  const bytes = toUtf8(content, file, MAX_FILE_BYTES);
  const lineEnd = bytes.includes("\n") ? "\n" : "\r";
  return {
    *[Symbol.iterator](): Generator<string> {
      for (let start = 0, line = 1; start < bytes.length; ) {
        const end = bytes.indexOf(lineEnd, start + PIECE_BYTES) + 1 || bytes.length;
        if (end - start > MAX_LINE_BYTES) {
          line += bytes.toString("latin1", start, start + PIECE_BYTES).split(lineEnd).length - 1;
          throw new InputError(`the line is over the limit of ${MAX_LINE_BYTES / MEBIBYTE} MiB. Split it.`, {
            file,
            line,
          });
        }
        const lines = normalise(bytes.toString("utf8", start, end)).split("\n");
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
