// A document while it is read. Every format fills one, so limits, brackets and faults are dealt with here alone.

import { InputError, type Location } from "../../../support/errors.js";
import { sortClusters } from "../clusters.js";
import type { Cluster, Document, Span } from "../document.js";
import { MAX_DOCUMENT_WORDS, MAX_NESTING, MAX_SENTENCE_WORDS } from "../document.js";
import { doubt, type Leniency } from "../doubt.js";
import type { DropKind, Dropped } from "../dropped.js";
import { splitSentences } from "../sentences.js";
import { type EmptyNode, emptyPosition, listNodes, type Marked, type Mention, wordsOf } from "./nodes.js";

/** Whether the second number of a span in JSON is its last word, or the word after it. */
export type SpanEnd = "inclusive" | "exclusive";

export interface ReadOptions extends Leniency {
  /** Set for scoring. Where a file holds both gold and predicted chains, a response is read for the predicted. */
  side?: "key" | "response";
  /** Overrides what a JSON layout means by a span's end. */
  spanEnd?: SpanEnd;
  /** Also gives `chains` and `parents`. */
  withHeads?: boolean;
  /** The chains will not be used, so faults and doubts in them do not matter. */
  wordsOnly?: boolean;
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
  /** True where the file holds running text, so that the words are of our own making. */
  untokenised: boolean;
  /** The entities with every node and head of their mentions. */
  chains: Mention[][];
  /** Each word's parent in the dependency tree, or -1. */
  parents: number[];
}

/** A mention whose closing bracket is still to come. */
export interface Opened {
  start: number;
  line: number;
  head?: Marked["head"];
}

export function overLimit(what: string, limit: number, fix: string, location: Location): InputError {
  return new InputError(`${what} is over the limit of ${limit.toLocaleString("en-US")}. ${fix}`, location);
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
  untokenised = false;
  /** True where the layout has no sentences, though it may have speakers' turns. */
  lacksSentences = false;
  readonly words: string[] = [];
  /** The position of the latest word or empty node. */
  node = -1;
  private readonly parents: number[] = [];
  private readonly emptyNodes = new Map<number, EmptyNode[]>();
  private readonly wordLines: number[] = [];
  private starts: number[] = [];
  private speakers: string[] = [];
  private readonly entities = new Map<string, { spans: Cluster; size: number; marked: Marked[] }>();
  private readonly unclosed = new Map<string, Opened[]>();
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

  /** Whether no mention was met, not even one that was then left out. */
  get isBare(): boolean {
    return this.entities.size === 0 && this.unclosed.size === 0 && !this.dropped.non_referring;
  }

  doubt(reason: string): void {
    if (!this.context.wordsOnly) doubt(this.context, reason, this.at(this.line));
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

  addWord(word: string, line: number, parent = -1): void {
    if (this.words.length === MAX_DOCUMENT_WORDS) throw tooManyWords(this.at(this.line));
    this.node = this.words.push(this.keep(word)) - 1;
    this.wordLines.push(line);
    if (this.context.withHeads) this.parents.push(parent);
  }

  /** A row such as "5.1" of Universal Dependencies: a word that is understood but not written. */
  addEmptyNode(id: string, dependencies = "_"): void {
    this.node = emptyPosition(id, this.words.length);
    if (!this.context.withHeads) return;
    const node = {
      position: this.node,
      sentence: this.starts.length - (id.startsWith("0.") ? 0 : 1),
      dependencies: dependencies === "_" ? [] : dependencies.split("|"),
    };
    const word = this.words.length - 1;
    if (!this.emptyNodes.get(word)?.push(node)) this.emptyNodes.set(word, [node]);
  }

  count(kind: DropKind, amount = 1): void {
    this.dropped[kind] = (this.dropped[kind] ?? 0) + amount;
  }

  /** A mention that cannot be read. */
  fault(reason: string, line: number): void {
    if (!this.context.lenient) {
      const fix = 'Fix it, or drop such mentions with --lenient (in a sweep file, "lenient: true").';
      throw new InputError(`${reason}. ${fix}`, this.at(line));
    }
    this.count("malformed_mentions");
  }

  /** A document's own mentions are runs of words: gaps are filled, and empty nodes left out. */
  addMention(entity: string, mention: Marked): void {
    const mentions = this.entities.get(entity) ?? { spans: [], size: 0, marked: [] };
    this.entities.set(entity, mentions);
    mentions.size++;
    if (this.context.withHeads) mentions.marked.push(mention);
    let span: Span | undefined;
    for (const [start, end] of mention.parts.map(wordsOf)) {
      if (start > end) continue;
      if (span && start > span[1] + 1) this.count("gaps_in_mentions");
      span = span ? [Math.min(span[0], start), Math.max(span[1], end)] : [start, end];
    }
    if (span) mentions.spans.push(span);
    else this.count("mentions_on_empty_nodes");
  }

  /** Adds the mention that runs from `opened` to the latest node. */
  endMention(entity: string, { start, head, line }: Opened): void {
    this.addMention(entity, { parts: [[start, this.node]], head, line });
  }

  /** Starts a mention at the latest node. */
  open(label: string, line: number, head?: Marked["head"]): void {
    if (++this.depth > MAX_NESTING && !this.context.lenient) throw this.tooDeep(line);
    const stack = this.unclosed.get(label) ?? [];
    this.unclosed.set(label, stack);
    stack.push({ start: this.node, line, head });
  }

  isOpen(label: string): boolean {
    return Boolean(this.unclosed.get(label)?.length);
  }

  /** Takes the innermost open mention of this label, less the `passed` that were opened after it and go on. */
  close(label: string, line: number, passed = 0): Opened | undefined {
    const opened = this.unclosed.get(label)?.splice(-1 - passed, 1)[0];
    if (opened) this.depth--;
    else this.fault(`"${label})" closes a mention that was never opened`, line);
    return opened;
  }

  /** Finds sentence breaks for a document that came as one sentence, or as one for each turn. */
  splitSentences(): void {
    this.checkNesting();
    const turns = new Map(this.starts.map((start, at) => [start, this.speakers[at]]));
    let end = 0;
    const found = splitSentences(this.words, this.clusters().flat()).map(({ length }) => {
      end += length;
      return end - length;
    });
    this.starts = [...new Set([...turns.keys(), ...found])].sort((a, b) => a - b);
    let speaker = "";
    this.speakers = this.starts.map((start) => {
      speaker = turns.get(start) ?? speaker;
      return speaker;
    });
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
    const chains = this.context.withHeads ? this.listChains() : [];
    const { wordLines, dropped, untokenised, parents } = this;
    const [location, named] = [this.at(this.line), this.id !== ""];
    return { document, location, named, wordLines, entitySizes, dropped, untokenised, chains, parents };
  }

  private listChains(): Mention[][] {
    return [...this.entities.values()].map(({ marked }) =>
      marked.flatMap((mention) => {
        const listed = listNodes(mention, this.emptyNodes);
        if (!listed) this.fault("the mention's head is not one of its words", mention.line);
        return listed ?? [];
      }),
    );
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
