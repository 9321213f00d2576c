// How SQLite keeps a write safe. Its write-ahead log is the faster way, but needs memory that all its users share, so it
// does not work over a network file system. There the rollback journal is used: https://www.sqlite.org/useovernet.html
import { statfsSync } from "node:fs";
import { InputError } from "../support/errors.js";

export type Journal = "wal" | "rollback";

/** By the type that Linux's statfs gives. FUSE counts, since it is how SSHFS, JuiceFS and bucket mounts appear. */
const NETWORK_FILE_SYSTEMS = new Map([
  [0x6969, "NFS"],
  [0x0bd00bd0, "Lustre"],
  [0x47504653, "GPFS"],
  [0x19830326, "BeeGFS"],
  [0x00c36400, "CephFS"],
  [0xaad7aaea, "PanFS"],
  [0x18031977, "WekaFS"],
  [0x5346414f, "AFS"],
  [0x6b414653, "AFS"],
  [0x517b, "SMB"],
  [0xfe534d42, "SMB"],
  [0xff534d42, "SMB"],
  [0x01161970, "GFS2"],
  [0x7461636f, "OCFS2"],
  [0x01021997, "9P"],
  [0x65735546, "FUSE"],
]);

export function networkFileSystem(dir: string): string | undefined {
  return NETWORK_FILE_SYSTEMS.get(statfsSync(dir).type >>> 0);
}

/**
 * `current` is that of a database that is already there. One with a rollback journal keeps it, because the machine that
 * serves a folder sees a local disk.
 */
export function chooseJournal(dir: string, current: Journal | undefined): Journal {
  const asked = process.env.SWEEP_JOURNAL;
  if (asked === "wal" || asked === "rollback") return asked;
  if (asked) throw new InputError(`SWEEP_JOURNAL must be wal or rollback, but is "${asked}".`);
  return current === "rollback" || networkFileSystem(dir) ? "rollback" : "wal";
}
