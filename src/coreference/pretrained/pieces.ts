// From a document's words to the windows of word pieces that an encoder reads.
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { InputError, messageOf } from "../../support/errors.js";
import { MODEL_FILES, readJson } from "./architecture.js";

export interface Window {
  /** The opening special piece, each word's pieces, and the closing one. */
  ids: number[];
  /** The number of pieces of each word, which is at least 1. A negative number is so many pieces of a speaker's name. */
  wordLengths: number[];
}

const UNKNOWN_PIECES = ["[UNK]", "<unk>"];

function sum(lengths: number[]): number {
  return lengths.reduce((total, length) => total + Math.abs(length), 0);
}

/** Corpora write a name as one word: KatieBlake, or Katie_Blake. */
function wordsOfName(name: string): string[] {
  return name.split(/[\s_]+|(?<=\p{L})(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})/u).filter(Boolean);
}

/**
 * Cuts sentences, given as their words' lengths, into windows of at most `room` pieces. Windows are about equally long,
 * so that the last sentences are not left without context. Only a sentence that fits no window is cut between words.
 */
export function cutIntoWindows(sentences: number[][], room: number): number[][] {
  const units = sentences.flatMap((words) => (sum(words) > room ? words.map((word) => [word]) : [words]));
  const windows: number[][] = [];
  let [left, used, share] = [sum(sentences.flat()), 0, 0];
  for (const unit of units.filter(({ length }) => length > 0)) {
    const length = sum(unit);
    if (used >= share || used + length > room) {
      windows.push([]);
      [used, share] = [0, left / Math.ceil(left / room)];
    }
    windows[windows.length - 1].push(...unit);
    used += length;
    left -= length;
  }
  return windows;
}

export class WordPieces {
  private readonly tokenizer: Tokenizer;
  private readonly specials: number[];
  private readonly unknown: number;
  private readonly known = new Map<string, number[]>();

  constructor(folder: string) {
    const file = join(folder, MODEL_FILES.tokenizer);
    const description = readJson(file);
    const splitter = description.pre_tokenizer as { type?: string; add_prefix_space?: boolean } | null | undefined;
    // Words come one at a time, and RoBERTa's pieces tell the start of a word by the space before it.
    if (splitter?.type === "ByteLevel") splitter.add_prefix_space = true;
    try {
      this.tokenizer = new Tokenizer(description, {});
    } catch (error) {
      throw new InputError(`it is not a tokenizer that sweep can read: ${messageOf(error)}`, { file });
    }
    this.specials = this.tokenizer.encode("").ids;
    const [unknown] = UNKNOWN_PIECES.flatMap((piece) => this.tokenizer.token_to_id(piece) ?? []);
    if (this.specials.length !== 2 || unknown === undefined) {
      const needed = `put one special piece at each end of a text, and have ${UNKNOWN_PIECES.join(" or ")}`;
      throw new InputError(`an encoder's tokenizer must ${needed}.`, { file });
    }
    this.unknown = unknown;
  }

  /** A word that has no pieces, such as a zero-width space, is read as the unknown piece. */
  ofWord(word: string): number[] {
    const ids: number[] = this.known.get(word) ?? this.tokenizer.encode(word, { add_special_tokens: false }).ids;
    this.known.set(word, ids);
    return ids.length > 0 ? ids : [this.unknown];
  }

  /** A word that is longer than a window keeps its first pieces. Each of `speakers` is named where their turn starts. */
  windows(sentences: string[][], size: number, speakers: string[] = []): Window[] {
    const room = size - this.specials.length;
    const pieces: number[][] = [];
    const add = (words: string[]): number => {
      const ids = words.flatMap((word) => this.ofWord(word)).slice(0, room);
      pieces.push(ids);
      return ids.length;
    };
    const lengths = sentences.map((words, index) => {
      const startsTurn = words.length > 0 && speakers[index] && speakers[index] !== speakers[index - 1];
      const name = startsTurn ? [-add([...wordsOfName(speakers[index]), ":"])] : [];
      return [...name, ...words.map((word) => add([word]))];
    });
    let next = 0;
    return cutIntoWindows(lengths, room).map((wordLengths) => {
      const ids = pieces.slice(next, next + wordLengths.length).flat();
      next += wordLengths.length;
      return { ids: [this.specials[0], ...ids, this.specials[1]], wordLengths };
    });
  }
}
