// The files of a checkpoint or an output as they travel, and where they lie meanwhile.
import type { FileSet } from "./file-set.js";

/** Enough to hide a distant server's delay for small files. */
const FILES_AT_ONCE = 8;
/** A store holds several parts of a large file in memory, so such files go one at a time. */
const LARGE_FILE_BYTES = 8 * 2 ** 20;

/** A folder in the place that `--files` names. */
export interface StoreFolder {
  location: string;
  folder: string;
}

/** The files of a checkpoint or a model, in one blob. */
export interface Bundle {
  blob: string;
  /** A Redis that is killed may forget its last writes, so a blob counts only if it has this many. */
  chunks: number;
  /** Set if the files lie there under their indices, and the blob is empty. Each then has its hash. */
  store?: StoreFolder;
  /**
   * Names the transfer of an output that is too large for Redis, and goes through it in parts. A part has pieces of
   * files, each with its offset. The last bundle is empty, and has each file's hash.
   */
  transfer?: string;
  files: { name: string; bytes: number; executable: boolean; sha256?: string; offset?: number }[];
}

/** Cuts files into parts of at most `most` bytes, where each piece of a file counts for `overhead` more. */
export function partsOf(files: Bundle["files"], most: number, overhead: number): Bundle["files"][] {
  const parts: Bundle["files"][] = [];
  let room = 0;
  for (const file of files) {
    let offset = 0;
    do {
      if (room <= 0) [room, parts[parts.length]] = [most, []];
      const bytes = Math.min(file.bytes - offset, room);
      parts[parts.length - 1].push({ ...file, offset, bytes });
      [offset, room] = [offset + bytes, room - bytes - overhead];
    } while (offset < file.bytes);
  }
  return parts;
}

export function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

export function inputKey({ folder }: StoreFolder, sha256: string): string {
  return `${folder}/inputs/${sha256}`;
}

/** Holds a folder for each of the trial's blobs. */
export function trialKey({ folder }: StoreFolder, trial: string): string {
  return `${folder}/trials/${trial}`;
}

/** Gives false as soon as `move` does. It settles only once no file is being moved, so that they can then be closed. */
export async function moveEach<T extends { bytes: number }>(
  files: T[],
  move: (file: T, index: number) => Promise<boolean>,
): Promise<boolean> {
  let going = true;
  const drain = async (entries: IterableIterator<[number, T]>): Promise<void> => {
    try {
      for (const [index, file] of entries) if (going && !(await move(file, index))) going = false;
    } catch (error) {
      going = false;
      throw error;
    }
  };
  const entries = [...files.entries()];
  const small = entries.filter(([, { bytes }]) => bytes < LARGE_FILE_BYTES).values();
  const large = entries.filter(([, { bytes }]) => bytes >= LARGE_FILE_BYTES).values();
  const lanes = [large, ...Array.from({ length: Math.min(FILES_AT_ONCE, files.length) }, () => small)];
  for (const lane of await Promise.allSettled(lanes.map(drain))) if (lane.status === "rejected") throw lane.reason;
  return going;
}

/** Gives each file's entry in a bundle. `send` gives the file's hash, if its destination needs one. */
export async function uploadFiles(
  fileSet: FileSet,
  send: (descriptor: number, bytes: number, index: number) => Promise<string | undefined>,
): Promise<Bundle["files"]> {
  const files: Bundle["files"] = fileSet.files.map(({ name, stats }) => {
    return { name, bytes: stats.size, executable: (stats.mode & 0o100) > 0 };
  });
  await moveEach(files, async (file, index) => {
    file.sha256 = await fileSet.read(fileSet.files[index], (descriptor) => send(descriptor, file.bytes, index));
    return true;
  });
  return files;
}
