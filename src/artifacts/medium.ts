// What a file store needs of the place that holds its bytes. A key is a list of names, each safe in a path and a URL.

export type Key = string[];
export type Content = AsyncIterable<Uint8Array>;

export interface Medium {
  /** Makes the place, where that is the product's to do. */
  prepare(): Promise<void>;
  /** A reader finds all of the content under the key, or none. */
  write(key: Key, content: Content, bytes: number, signal: AbortSignal): Promise<void>;
  read(key: Key, signal: AbortSignal): Promise<Content | undefined>;
  size(key: Key, signal: AbortSignal): Promise<number | undefined>;
  list(folder: Key, signal: AbortSignal): Promise<string[]>;
  remove(key: Key, signal: AbortSignal): Promise<void>;
  /** Whether the same call may succeed later with nothing changed by the user. */
  mayPass(error: unknown): boolean;
  /** How to fix an error that will not pass. */
  advice(error: unknown): string;
  close(): void;
}
