// A document while it is read. Every format fills one, so limits, brackets and faults are dealt with here alone.
import { formatLocation, InputError, type Location } from "../../../support/errors.js";
import { sortClusters } from "../clusters.js";
import type { Cluster, Document, Span } from "../document.js";
import { MAX_DOCUMENT_WORDS, MAX_NESTING, MAX_SENTENCE_WORDS } from "../document.js";
import type { DropKind, Dropped } from "../dropped.js";
import { splitSentences } from "../sentences.js";

export interface ReadOptions {
  /** Drop and count malformed mentions, where they are otherwise errors. */
  lenient?: boolean;
  /** Take `predicted_clusters` from a jsonlines file that has them. */
  predicted?: boolean;
  notify?(message: string): void;
}

export interface ReadContext extends ReadOptions {
  file: string;
  /** One copy of each word, shared by all documents. */
  vocabulary: Map<string, string>;
}

/** A document with what its file says beyond it. */
export interface SourceDocument {
  document: Document;
  location: Location;
  /** False where the id was made from the file's name. */
  named: boolean;
  wordLines: number[];
  /** The mentions of each entity as annotated, those of empty nodes included. */
  entitySizes: number[];
  dropped: Dropped;
}

export function overLimit(what: string, limit: number, mend: string, location: Location): InputError {
  return new InputError(`${what} is over the limit of ${limit.toLocaleString("en-US")}. ${mend}`, location);
}

export function tooManyWords(location: Location): InputError {
  return overLimit("the document's count of words", MAX_DOCUMENT_WORDS, "Split it into parts.", location);
}

/** OntoNotes and GUM put the genre in the id. */
function genreOf(id: string): string | undefined {
  return (/^([a-z]{2})\//.exec(id) ?? /^(bc|bn|mz|nw|pt|tc|wb)(?:_|$)/.exec(id) ?? /^GUM_([a-z]+)_/.exec(id))?.[1];
}

export class Draft {
  id = "";
  heading?: string;
  genre?: string;
  readonly words: string[] = [];
  private readonly wordLines: number[] = [];
  private starts: number[] = [];
  private speakers: string[] = [];
  private readonly entities = new Map<string, { spans: Cluster; size: number }>();
  private readonly unclosed = new Map<string, { start: number; line: number }[]>();
  private depth = 0;
  private readonly dropped: Dropped = {};

  constructor(
    private readonly context: ReadContext,
    private readonly line: number,
  ) {}

  get sentenceCount(): number {
    return this.starts.length;
  }

  get entityLabels(): string[] {
    return [...this.entities.keys()];
  }

  warn(doubt: string): void {
    this.context.notify?.(`warning: ${formatLocation(this.at(this.line))}: ${doubt}.`);
  }

  at(line: number): Location {
    return { file: this.context.file, line };
  }

  /** A piece of a line keeps the text around it in memory; a copy does not. */
  keep(text: string): string {
    let kept = this.context.vocabulary.get(text);
    if (kept === undefined) {
      kept = structuredClone(text);
      this.context.vocabulary.set(kept, kept);
    }
    return kept;
  }

  startSentence(speaker = "", firstWord: number = this.words.length): void {
    this.starts.push(firstWord);
    this.speakers.push(/^[-_]$/.test(speaker) ? "" : this.keep(speaker));
  }

  addWord(word: string, line: number): void {
    if (this.words.length === MAX_DOCUMENT_WORDS) throw tooManyWords(this.at(this.line));
    this.words.push(this.keep(word));
    this.wordLines.push(line);
  }

  count(kind: DropKind, amount = 1): void {
    this.dropped[kind] = (this.dropped[kind] ?? 0) + amount;
  }

  /** A mention that cannot be read. */
  fault(reason: string, line: number): void {
    if (!this.context.lenient) {
      const mend = 'Mend it, or drop such mentions with --lenient (in a sweep file, "lenient: true").';
      throw new InputError(`${reason}. ${mend}`, this.at(line));
    }
    this.count("malformed_mentions");
  }

  /** A span that ends before it starts has no words: it stands on empty nodes. */
  addMention(entity: string, span: Span): void {
    const mentions = this.entities.get(entity) ?? { spans: [], size: 0 };
    this.entities.set(entity, mentions);
    mentions.size++;
    if (span[0] <= span[1]) mentions.spans.push(span);
    else this.count("mentions_on_empty_nodes");
  }

  open(label: string, start: number, line: number): void {
    if (++this.depth > MAX_NESTING && !this.context.lenient) throw this.tooDeep(line);
    const stack = this.unclosed.get(label) ?? [];
    this.unclosed.set(label, stack);
    stack.push({ start, line });
  }

  isOpen(label: string): boolean {
    return Boolean(this.unclosed.get(label)?.length);
  }

  /** Ends the innermost open mention of this label, and gives its first word. */
  close(label: string, line: number): number | undefined {
    const opened = this.unclosed.get(label)?.pop();
    if (opened) this.depth--;
    else this.fault(`"${label})" closes a mention that was never opened`, line);
    return opened?.start;
  }

  /** Finds sentence breaks for a document that came as one sentence. */
  splitSentences(): void {
    this.checkNesting();
    const [speaker] = this.speakers;
    let start = 0;
    this.starts = splitSentences(this.words, this.clusters().flat()).map(({ length }) => {
      start += length;
      return start - length;
    });
    this.speakers = this.starts.map(() => speaker);
  }

  finish(fallbackId: string): SourceDocument {
    for (const [label, stack] of this.unclosed) {
      for (const { line } of stack) this.fault(`the mention "(${label}" is never closed`, line);
    }
    this.checkNesting();
    const sentences = this.starts.map((start, index) => this.words.slice(start, this.starts[index + 1]));
    const long = sentences.findIndex((words) => words.length > MAX_SENTENCE_WORDS);
    if (long >= 0) {
      const location = this.at(this.wordLines[this.starts[long]]);
      throw overLimit("the sentence's count of words", MAX_SENTENCE_WORDS, "Add sentence breaks.", location);
    }
    const id = this.keep(this.id || fallbackId);
    const genre = this.genre ?? genreOf(id);
    const document: Document = { id, sentences, clusters: sortClusters(this.clusters()) };
    if (this.heading !== undefined) document.heading = this.keep(this.heading);
    if (genre) document.genre = this.keep(genre);
    if (this.speakers.some(Boolean)) document.speakers = this.speakers;
    const entitySizes = [...this.entities.values()].map(({ size }) => size);
    const { wordLines, dropped } = this;
    return { document, location: this.at(this.line), named: this.id !== "", wordLines, entitySizes, dropped };
  }

  private clusters(): Cluster[] {
    return [...this.entities.values()].map(({ spans }) => spans);
  }

  private tooDeep(line: number): InputError {
    return overLimit("the nesting of mentions", MAX_NESTING, "Look for brackets that never close.", this.at(line));
  }

  private checkNesting(): void {
    const change = new Int32Array(this.words.length + 1);
    for (const { spans } of this.entities.values()) {
      for (const [start, end] of spans) {
        change[start]++;
        change[end + 1]--;
      }
    }
    for (let word = 0, depth = 0; word < this.words.length; word++) {
      depth += change[word];
      if (depth > MAX_NESTING) throw this.tooDeep(this.wordLines[word]);
    }
  }
}
