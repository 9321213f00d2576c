// A document, or a run of its sentences, as the models index it.
import type { Cluster, Document } from "../../corpus/document.js";

export interface Sentence {
  start: number;
  length: number;
}

export class Example {
  readonly id: string;
  readonly genre?: string;
  readonly words: string[] = [];
  readonly sentences: Sentence[] = [];
  /** The index in `sentences` of each word. */
  readonly sentenceOf: Int32Array;
  /** One a sentence, empty where it is not known. */
  readonly speakers: string[] = [];
  readonly clusters: Cluster[];
  /** The number of the document's words that come before this example. */
  readonly offset: number;
  private readonly entities = new Map<number, number>();

  constructor(document: Document, firstSentence = 0, count = document.sentences.length) {
    const sentences = document.sentences.slice(firstSentence, firstSentence + count);
    this.id = document.id;
    this.genre = document.genre;
    // `flat` takes ten times as long.
    for (const sentence of sentences) this.words.push(...sentence);
    this.offset = document.sentences.slice(0, firstSentence).reduce((sum, { length }) => sum + length, 0);
    this.sentenceOf = new Int32Array(this.words.length);
    let start = 0;
    for (const [index, { length }] of sentences.entries()) {
      if (length === 0) continue;
      this.sentenceOf.fill(this.sentences.length, start, start + length);
      this.sentences.push({ start, length });
      this.speakers.push(document.speakers?.[firstSentence + index] ?? "");
      start += length;
    }
    this.clusters = document.clusters.map((cluster) =>
      cluster
        .map(([first, last]): Cluster[number] => [first - this.offset, last - this.offset])
        .filter(([first, last]) => first >= 0 && last < this.words.length),
    );
    for (const [entity, cluster] of this.clusters.entries()) {
      for (const [first, last] of cluster) this.entities.set(this.key(first, last), entity);
    }
  }

  /** One number for each span of this example. */
  key(start: number, end: number): number {
    return start * this.words.length + end;
  }

  /** The index in `clusters` of an annotated mention. */
  entityOf(start: number, end: number): number | undefined {
    return this.entities.get(this.key(start, end));
  }
}
