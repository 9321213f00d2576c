// Many trials read the same. In an export such a list stands once, with its hash, and after that the hash alone does.
import type { Reads } from "../project/reads.js";
import { sha256 } from "../support/hash.js";
import type { TrialRecord } from "./records.js";

type Written = string | [hash: string, reads: Reads];

export function readsWriter(): (trial: TrialRecord) => Omit<TrialRecord, "reads"> & { reads?: Written[] } {
  const hashes = new Map<Reads, string>();
  const written = new Set<string>();
  const write = (reads: Reads): Written => {
    const hash = hashes.get(reads) ?? sha256(JSON.stringify(reads)).slice(0, 16);
    hashes.set(reads, hash);
    return written.size < written.add(hash).size ? [hash, reads] : hash;
  };
  return (trial) => ({ ...trial, reads: trial.reads?.map(write) });
}

/** A trial whose list was in an entry that has been taken out can be reported, but not reused. */
export function withReads(trials: TrialRecord[]): TrialRecord[] {
  const writtenIn = (trial: TrialRecord): Written[] => (trial.reads ?? []) as unknown as Written[];
  const lists = new Map(trials.flatMap(writtenIn).filter((item) => typeof item !== "string"));
  return trials.map((trial) => {
    if (!trial.reads) return trial;
    const reads = writtenIn(trial).map((item) => lists.get(typeof item === "string" ? item : item[0]));
    return reads.includes(undefined)
      ? { ...trial, request: undefined, reads: undefined }
      : { ...trial, reads: reads as Reads[] };
  });
}
