// Whether a stored trial still holds for the project as it is now, and if not, which files are the reason.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isBelow, onDisk, parentOf, within } from "../../project/names.js";
import type { Project, Taken } from "../../project/project.js";
import { ASK, type Reads, UNKNOWN, View } from "../../project/reads.js";
import { TRACE_FILE } from "../../project/trace.js";
import { isFinished, OWNED } from "../../store/lifecycle.js";
import type { Candidate } from "../../store/provenance.js";
import type { Store } from "../../store/store.js";

export class Staleness {
  /** Whether a stale trial counts as having read the whole project. */
  metUntraced = false;
  private readonly edits = new Map<string, Promise<string[]>>();
  private readonly names = new WeakMap<string[], Promise<string[]>>();
  private readonly siblings = new Map<string, Reads[]>();

  constructor(
    private readonly store: Store,
    private readonly project: Project,
    private readonly taken: Taken,
  ) {}

  /** None if it holds. `guessed` are the files that its command is likely to read. */
  async reasons(trial: Candidate, guessed: string[] = []): Promise<string[]> {
    const all = this.store.provenance.readsOf(trial.id);
    const known = all.length > 0 ? await this.reasonsOf(all, trial.snapshot) : undefined;
    // One that is under way has yet to read the rest.
    if (known && (known.length > 0 || !OWNED.includes(trial.state))) return known;
    if (this.isUntouched(trial)) return [];
    const edits = await this.editsSince(trial.snapshot);
    return isFinished(trial) ? edits : this.likelyReasons(trial, edits, guessed);
  }

  /** Whether the project has been edited since the trial was planned, in any way that a trial could read. */
  async isFromEarlier({ snapshot }: Candidate): Promise<boolean> {
    return (await this.editsSince(snapshot)).length > 0;
  }

  /** For one that never began: whether it would now give another result than the trials that it was planned with. */
  async isLeftBehind(trial: Candidate, guessed: string[]): Promise<boolean> {
    const edits = await this.editsSince(trial.snapshot);
    return edits.length > 0 && (await this.likelyReasons(trial, edits, guessed)).length > 0;
  }

  /** A kill may come before the store hears of a start, so the trial's folder counts too. */
  isUntouched({ id, state, isBegun }: Candidate): boolean {
    return state === "pending" && !isBegun && !existsSync(join(this.store.dir, "work", id));
  }

  async reasonsOf(all: Reads[], snapshot: string | null): Promise<string[]> {
    let questions: string[] = [];
    for (const reads of all) {
      questions = await this.taken.view.changes(reads);
      if (questions.length === 0) return questions;
    }
    if (!this.names.has(questions))
      this.names.set(questions, this.filesBehind(questions, all.at(-1) as Reads, snapshot));
    return this.names.get(questions) as Promise<string[]>;
  }

  /** A trial that has not ended has not said what it read. If this guess is wrong, its outcome will show it. */
  private async likelyReasons({ id, snapshot }: Candidate, edits: string[], guessed: string[]): Promise<string[]> {
    const file = join(this.store.dir, "work", id, TRACE_FILE);
    const log = edits.length > 0 && existsSync(file) ? readFileSync(file) : undefined;
    const isRead = (path: string): boolean => guessed.includes(path) || log?.includes(onDisk(`\0r${path}\0`)) === true;
    if (edits.some(isRead) || snapshot === null) return edits.filter(isRead);
    if (!this.siblings.has(snapshot)) this.siblings.set(snapshot, this.store.provenance.readsOn(snapshot));
    const siblings = this.siblings.get(snapshot) as Reads[];
    for (const reads of siblings) {
      const reasons = await this.reasonsOf([reads], snapshot);
      // What changed during a sibling's own run says nothing of this trial.
      if (reasons.length > 0 && !Object.values(reads).includes(UNKNOWN)) return reasons;
    }
    return [];
  }

  /** Without those of comments alone. */
  private editsSince(id: string | null): Promise<string[]> {
    const find = async (): Promise<string[]> => {
      if (id === this.taken.content.sha256) return [];
      const { contents, origin, sweepFile } = this.project;
      const snapshot = contents.snapshot(id);
      if (!snapshot) return ["the project"];
      const earlier = new View({ snapshot, origin, contentOf: ({ sha256 }) => contents.pathOf(sha256) });
      const edits: string[] = [];
      for (const path of this.taken.snapshot.changesFrom(snapshot)) {
        const answers =
          path.endsWith(".py") &&
          (await Promise.all([earlier, this.taken.view].map((view) => view.answer(ASK.code + path))));
        if (path !== sweepFile && !(answers && answers[0] === answers[1])) edits.push(path);
      }
      return edits;
    };
    if (!this.edits.has(`${id}`)) this.edits.set(`${id}`, find());
    return this.edits.get(`${id}`) as Promise<string[]>;
  }

  private async filesBehind(questions: string[], reads: Reads, snapshot: string | null): Promise<string[]> {
    const files = new Set<string>();
    for (const question of questions) {
      const [kind, path] = [question[0], question.slice(1)];
      let found = [kind === ASK.others ? parentOf(path) : path];
      if (kind === ASK.project || kind === ASK.rest) this.metUntraced = true;
      if (kind === ASK.modules) {
        const [then, now] = [reads[question], await this.taken.view.answer(question)].map((names) => names.split(" "));
        found = [...then, ...now].flatMap((name) =>
          name && then.includes(name) !== now.includes(name) ? within(parentOf(path), name) : [],
        );
      } else if (kind === ASK.rest) found = ["the data that is linked or that git ignores"];
      else if (kind === ASK.project || kind === ASK.tree || kind === ASK.listing) {
        const folder = kind === ASK.project ? "" : path;
        const earlier = this.project.contents.snapshot(snapshot);
        const isCause = (edit: string): boolean =>
          isBelow(edit, folder) &&
          (kind !== ASK.listing || earlier?.entries.has(edit) !== this.taken.snapshot.entries.has(edit));
        const edits = earlier ? this.taken.snapshot.changesFrom(earlier).filter(isCause) : [];
        found = edits.filter((edit) => kind !== ASK.project || edit !== this.project.sweepFile);
        if (found.length === 0) found = [folder ? `${folder}/` : "the project"];
      }
      for (const file of found) files.add(file);
    }
    return [...files].sort();
  }
}
