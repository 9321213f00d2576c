// Downloads a model from the Hugging Face hub into the cache that Python's huggingface_hub uses too.
// The library's own download to that cache neither resumes nor records which commit a name stands for.
import {
  createWriteStream,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import {
  getHFHubCachePath,
  getRepoFolderName,
  HubApiError,
  type ListFileEntry,
  listFiles,
  modelInfo,
} from "@huggingface/hub";

import { InputError, messageOf } from "../../support/errors.js";
import { writeFileAtomically } from "../../support/files/paths.js";
import { sha256OfFile } from "../../support/hash.js";
import { withLock } from "../../support/machine/cache.js";
import { MODEL_FILES, readArchitecture } from "./architecture.js";
import type { Audience } from "./encoding.js";

export interface Snapshot {
  folder: string;
  commit: string;
}

const COMMIT = /^[\da-f]{40}$/;
const ATTEMPTS = 3;
const OFFLINE_FIX =
  "Download it on a machine that reaches the hub, copy its folder here, and set `encoder` to that folder.";

function accessToken(): string | undefined {
  const { HF_TOKEN, HF_TOKEN_PATH, HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME ?? join(XDG_CACHE_HOME ?? join(homedir(), ".cache"), "huggingface");
  const file = HF_TOKEN_PATH ?? join(home, "token");
  return (HF_TOKEN || (existsSync(file) ? readFileSync(file, "utf8") : "")).trim() || undefined;
}

class Repository {
  readonly hubUrl = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/$/, "");
  private readonly root: string;
  private readonly patienceMs = 1000 * (Number(process.env.HF_HUB_DOWNLOAD_TIMEOUT) || 30);
  private readonly token = accessToken();

  constructor(
    private readonly name: string,
    private readonly revision: string,
  ) {
    this.root = join(getHFHubCachePath(), getRepoFolderName({ type: "model", name }));
  }

  cached(): Snapshot | undefined {
    const commit = existsSync(this.reference) ? readFileSync(this.reference, "utf8").trim() : this.revision;
    const folder = this.snapshot(commit);
    return Object.values(MODEL_FILES).every((file) => existsSync(join(folder, file))) ? { folder, commit } : undefined;
  }

  async download(audience: Audience): Promise<Snapshot> {
    const { name, revision, hubUrl } = this;
    const access = {
      hubUrl,
      fetch: (url: string | URL | Request) => this.get(url, AbortSignal.timeout(this.patienceMs)),
    };
    const { sha: commit } = await modelInfo({ ...access, name, revision, additionalFields: ["sha"] });
    if (!COMMIT.test(commit ?? "")) throw new Error("its answer names no commit");
    const listed = new Map<string, ListFileEntry>();
    for await (const file of listFiles({ ...access, repo: name, revision: commit })) listed.set(file.path, file);

    const folder = this.snapshot(commit);
    for (const path of Object.values(MODEL_FILES)) {
      const file = listed.get(path);
      if (!file) {
        const fix =
          "Load it with transformers, call save_pretrained on the model and its tokenizer, and set `encoder` to that folder.";
        throw new InputError(`the model "${name}" on the hub has no ${path}. ${fix}`);
      }
      await this.provide(file, commit, audience);
      // A model that cannot run is refused before its weights are fetched.
      if (path === MODEL_FILES.config) readArchitecture(folder);
    }
    if (commit !== revision) writeFileAtomically(this.reference, commit);
    return { folder, commit };
  }

  private get reference(): string {
    return join(this.root, "refs", this.revision);
  }

  private snapshot(commit: string): string {
    return join(this.root, "snapshots", commit);
  }

  private get(
    url: string | URL | Request,
    signal: AbortSignal,
    headers: Record<string, string> = {},
  ): Promise<Response> {
    return fetch(url, {
      signal,
      headers: { ...headers, ...(this.token && { Authorization: `Bearer ${this.token}` }) },
    });
  }

  private async provide(file: ListFileEntry, commit: string, audience: Audience): Promise<void> {
    const digest = file.lfs?.oid ?? file.oid ?? "";
    if (!/^[\da-f]+$/.test(digest)) throw new Error(`its listing has no hash for ${file.path}`);
    const [blob, link] = [join(this.root, "blobs", digest), join(this.snapshot(commit), file.path)];
    const work = async (): Promise<void> => {
      if (existsSync(link)) return;
      if (!existsSync(blob)) await this.fetchWhole(file, commit, blob, audience);
      mkdirSync(dirname(link), { recursive: true });
      rmSync(link, { force: true });
      symlinkSync(relative(dirname(link), blob), link);
    };
    await withLock(blob, work, audience.notify);
  }

  /** Tries again for as long as attempts get further. */
  private async fetchWhole(file: ListFileEntry, commit: string, blob: string, audience: Audience): Promise<void> {
    const partial = `${blob}.incomplete`;
    const had = (): number => statSync(partial, { throwIfNoEntry: false })?.size ?? 0;
    for (let failures = 0, farthest = had(); had() < file.size; farthest = Math.max(farthest, had())) {
      const failure = await this.fetchRest(file, commit, partial, had(), audience).catch((error: unknown) => error);
      failures = had() > farthest ? 0 : failures + 1;
      if (failures === ATTEMPTS) throw failure ?? new Error(`${file.path} is cut short`);
    }
    if (had() !== file.size || (file.lfs && (await sha256OfFile(partial)) !== file.lfs.oid)) {
      rmSync(partial);
      throw new Error(`${file.path} arrived with the wrong checksum, and was removed`);
    }
    renameSync(partial, blob);
  }

  private async fetchRest(
    file: ListFileEntry,
    commit: string,
    partial: string,
    had: number,
    { progress }: Audience,
  ): Promise<void> {
    const controller = new AbortController();
    const stalled = setTimeout(
      () => controller.abort(new Error(`nothing came for ${this.patienceMs / 1000} s`)),
      this.patienceMs,
    );
    try {
      const url = `${this.hubUrl}/${this.name}/resolve/${commit}/${file.path}`;
      const response = await this.get(url, controller.signal, had > 0 ? { Range: `bytes=${had}-` } : {});
      if (!response.ok || !response.body)
        throw new HubApiError(url, response.status, undefined, `HTTP ${response.status}`);
      let done = response.status === 206 ? had : 0;
      const label = `Downloading ${this.name}`;
      async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
        for await (const chunk of chunks) {
          stalled.refresh();
          done += chunk.length;
          if (file.path === MODEL_FILES.weights) progress?.(label, done, file.size);
          yield chunk;
        }
      }
      await pipeline(counted(response.body), createWriteStream(partial, { flags: done > 0 ? "a" : "w" }));
    } finally {
      clearTimeout(stalled);
    }
  }
}

/** A model that is in the cache is used without asking the hub, so its trials keep their ids when the hub's changes. */
export async function provideFromHub(name: string, revision: string, audience: Audience): Promise<Snapshot> {
  const repository = new Repository(name, revision);
  const cached = repository.cached();
  if (cached) return cached;
  if (/^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? "")) {
    throw new InputError(
      `the encoder "${name}" is not in ${getHFHubCachePath()}, and HF_HUB_OFFLINE is set. ${OFFLINE_FIX}`,
    );
  }
  try {
    return await repository.download(audience);
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
      const model = revision === "main" ? name : `${name}@${revision}`;
      const fix = "Check its name. For a private or gated model, set HF_TOKEN.";
      throw new InputError(
        `"${model}" is no folder here, and ${repository.hubUrl} does not give such a model (HTTP ${error.statusCode}). ${fix}`,
      );
    }
    const cause = messageOf((error as Error).cause ?? error) || "no connection";
    throw new InputError(
      `cannot download the encoder "${name}" from ${repository.hubUrl}: ${cause}. Run the command again to resume. If this machine is offline: ${OFFLINE_FIX}`,
    );
  }
}
