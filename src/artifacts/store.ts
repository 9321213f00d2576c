// The place that `--files` names. It holds bytes alone: which key is a trial's checkpoint is kept, and fenced, in Redis.

import { createHash, type Hash, randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { createWriteStream, read } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { InputError, messageOf } from "../support/errors.js";
import { explainDiskError } from "../support/files/disk.js";
import { resolveUserPath } from "../support/files/paths.js";
import { warning } from "../support/messages.js";
import { SharedFolder } from "./folder.js";
import type { Content, Key, Medium } from "./medium.js";

const CHUNK_BYTES = 2 ** 20;
const LONGEST_REST_MS = 10_000;
const BUCKET = /^s3:\/\/(?<name>[\w.-]+)(?<prefix>\/.*)?$/;

const readAt = promisify(read);

/** A key comes through Redis, so no part of it may be `..` or hold anything that a path or a URL would interpret. */
function parseKey(key: string): Key {
  return key.split("/").map((name) => encodeURIComponent(name).replace(/^\./, "%2E") || "%");
}

/** A file that has shrunk meanwhile is padded, which its owner notices by its hash or its time of change. */
async function* contentOf(descriptor: number, bytes: number): Content {
  for (let offset = 0; offset < bytes; ) {
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, bytes - offset));
    const length = (await readAt(descriptor, chunk, 0, chunk.length, offset)).bytesRead || chunk.length;
    offset += length;
    yield chunk.subarray(0, length);
  }
}

async function* hashing(content: Content, hash: Hash): Content {
  for await (const chunk of content) {
    hash.update(chunk);
    yield chunk;
  }
}

/** Its calls wait out an outage until they are aborted. A trouble that will not pass is an InputError. */
export class FileStore {
  private readonly closing = new AbortController();
  private complained = false;

  /** `location` is absolute and holds no secret, so workers are sent it. */
  constructor(
    readonly location: string,
    private readonly medium: Medium,
    private readonly notify: (message: string) => void,
  ) {}

  /** Fails at once, even for an outage, unless files can be written and removed there. */
  async check(): Promise<void> {
    const probe = [`probe-${randomUUID()}`];
    try {
      await this.medium.prepare();
      await this.medium.write(probe, Readable.from([Buffer.from("probe")]), 5, this.closing.signal);
      await this.medium.remove(probe, this.closing.signal);
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Stores the first `bytes` of an open file, all or nothing, and gives their SHA-256. */
  put(key: string, descriptor: number, bytes: number, signal?: AbortSignal): Promise<string> {
    return this.patiently(signal, async (halt) => {
      const hash = createHash("sha256");
      await this.medium.write(parseKey(key), hashing(contentOf(descriptor, bytes), hash), bytes, halt);
      return hash.digest("hex");
    });
  }

  /** Gives false, and leaves no file at `path`, if the key is absent or its content is damaged. */
  get(key: string, sha256: string, path: string, signal?: AbortSignal): Promise<boolean> {
    const blameOwnDisk = (error: NodeJS.ErrnoException): never => {
      throw error.syscall === "read" ? error : explainDiskError(error, dirname(path));
    };
    return this.patiently(signal, async (halt) => {
      await mkdir(dirname(path), { recursive: true }).catch(blameOwnDisk);
      const content = await this.medium.read(parseKey(key), halt);
      if (!content) return false;
      const hash = createHash("sha256");
      let intact = false;
      try {
        await pipeline(hashing(content, hash), createWriteStream(path), { signal: halt }).catch(blameOwnDisk);
        intact = hash.digest("hex") === sha256;
      } finally {
        if (!intact) await rm(path, { force: true });
      }
      if (intact) return true;
      // Otherwise `has` would keep a damaged input from being sent again.
      await this.medium.remove(parseKey(key), halt);
      this.notify(warning(`${this.location}/${key} does not match its hash, so it is discarded`));
      return false;
    });
  }

  async has(key: string, bytes: number): Promise<boolean> {
    return (await this.patiently(undefined, (halt) => this.medium.size(parseKey(key), halt))) === bytes;
  }

  /** The names directly under `folder`. */
  async list(folder: string): Promise<string[]> {
    const names = await this.patiently(undefined, (halt) => this.medium.list(parseKey(folder), halt));
    return names.map(decodeURIComponent).sort();
  }

  /** Removes a file, or a folder with all that is in it, unfinished uploads included. */
  remove(key: string): Promise<void> {
    return this.patiently(undefined, (halt) => this.medium.remove(parseKey(key), halt));
  }

  close(): void {
    this.closing.abort();
    this.medium.close();
  }

  private async patiently<T>(signal: AbortSignal | undefined, work: (halt: AbortSignal) => Promise<T>): Promise<T> {
    const halt = AbortSignal.any([this.closing.signal, ...(signal ? [signal] : [])]);
    setMaxListeners(0, halt);
    for (let tries = 0; ; tries++) {
      halt.throwIfAborted();
      try {
        const result = await work(halt);
        if (this.complained) this.notify(`${this.location} is back`);
        this.complained = false;
        return result;
      } catch (error) {
        halt.throwIfAborted();
        if (!this.medium.mayPass(error)) throw this.explain(error);
        if (tries > 0 && !this.complained) {
          this.notify(warning(`${this.location} is away (${causeOf(error)}); waiting for it`));
          this.complained = true;
        }
        await sleep(Math.min(100 * 2 ** tries, LONGEST_REST_MS), undefined, { signal: halt }).catch(() => {});
      }
    }
  }

  private explain(error: unknown): InputError {
    if (error instanceof InputError) return error;
    return new InputError(`cannot keep files in ${this.location}: ${causeOf(error)}. ${this.medium.advice(error)}`);
  }
}

function causeOf(error: unknown): string {
  return (messageOf(error) || String((error as NodeJS.ErrnoException).code)).replace(/\.$/, "");
}

/** Opens a folder or `s3://BUCKET/PREFIX`, without touching it. */
export async function openFileStore(location: string, notify: (message: string) => void): Promise<FileStore> {
  const bucket = BUCKET.exec(location)?.groups;
  if (bucket) {
    const { Bucket } = await import("./bucket.js");
    const prefix = (bucket.prefix ?? "").split("/").filter(Boolean);
    return new FileStore(`s3://${[bucket.name, ...prefix].join("/")}`, new Bucket(bucket.name, prefix), notify);
  }
  // The text is not quoted, since a URL may hold a key.
  if (location === "" || /^\w+:\//.test(location))
    throw new InputError("--files takes a folder or s3://BUCKET/PREFIX.");
  const folder = resolveUserPath(location, process.cwd());
  return new FileStore(folder, new SharedFolder(folder), notify);
}
