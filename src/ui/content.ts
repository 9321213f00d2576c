import type { Readable } from "node:stream";

/** What a route answers with. */
export interface Content {
  type: string;
  /** A trial's file is a stream, since it may be a model of many gigabytes. */
  body: string | Uint8Array | (() => Readable);
}

export function json(value: unknown): Content {
  return { type: "application/json", body: JSON.stringify(value) };
}
