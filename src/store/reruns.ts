// What a completed trial had before `--rerun`. It is given up only for a new result.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "./database.js";

export class Reruns<Outcome> {
  constructor(private readonly database: Database) {}

  keep(id: string, earlier: Outcome): void {
    this.database.sql("REPLACE INTO reruns VALUES (?, ?)").run(id, JSON.stringify(earlier));
  }

  /** For a trial that is about to run, whose queue would clear its output away. */
  setOutputAside(id: string): void {
    const [output, aside] = this.folders(id);
    if (!this.database.sql("SELECT 1 FROM reruns WHERE trial = ?").get(id) || existsSync(aside)) return;
    mkdirSync(join(aside, ".."), { recursive: true });
    if (existsSync(output)) renameSync(output, aside);
    else mkdirSync(aside);
  }

  /** Gives the earlier outcome, if the trial was a rerun. The files go first, since a kill brings the event again. */
  end(id: string, keeping: "earlier" | "new"): Outcome | undefined {
    const earlier = this.database.sql<string>("DELETE FROM reruns WHERE trial = ? RETURNING outcome").pluck().get(id);
    if (earlier === undefined) return undefined;
    const [output, aside] = this.folders(id);
    if (existsSync(aside)) {
      rmSync(keeping === "new" ? aside : output, { recursive: true, force: true });
      mkdirSync(join(output, ".."), { recursive: true });
      if (keeping === "earlier") renameSync(aside, output);
    }
    return JSON.parse(earlier);
  }

  private folders(id: string): string[] {
    return ["models", "reruns"].map((part) => join(this.database.dir, part, id));
  }
}
