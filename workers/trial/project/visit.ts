// One attempt's stay in a copy of the project: what it is given, what it read, and what it leaves as its output.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { ancestorsOf, list, look, nameOf, onDisk, within } from "../../../src/project/names.js";
import type { Observation } from "../../../src/project/observation.js";
import { packageVersions } from "../../../src/project/packages.js";
import { realPath } from "../../../src/project/project.js";
import { ABSENT, ASK, isOutside, type Reads, UNKNOWN } from "../../../src/project/reads.js";
import { leaves } from "../../../src/project/snapshot.js";
import { TRACE_FILE, Trace } from "../../../src/project/trace.js";
import { findTracer, tracerEnvironment } from "../../../src/project/tracer.js";
import { remove, Tree } from "../../../src/project/tree.js";
import type { Claim } from "../../../src/queue/claim.js";
import { findProgram } from "../../../src/support/machine/programs.js";
import { TrialFailure } from "../../../src/task/failures.js";
import { PROJECT_FOLDER } from "../../../src/task/protocol.js";
import type { Launch, ProjectLaunch } from "../../../src/task/task.js";
import { Copies, type Host, JOB_FILE } from "./copies.js";

/** In the trial's folder: what earlier attempts read, and what the attempts wrote in the project. */
const [EARLIER, WRITTEN] = ["earlier.json", "written"];
/** In the output between attempts, since that reaches the next worker: both of those. */
const CARRIED = ".unfinished";
/** The tracer is sure to be loaded into these. */
const INTERPRETER = /^(python[\d.]*|(ba|da)?sh|node|env)$/;

type Seen = Pick<Observation, "reads" | "packages">;

/** What is in both stays as `source` has it. */
async function moveInto(source: string, target: string): Promise<void> {
  for (const { name, type } of list(source)) {
    const [from, to] = [`${source}/${name}`, `${target}/${name}`];
    if (type.isDirectory() && look(to)?.isDirectory()) await moveInto(from, to);
    else await remove(to).then(() => renameSync(onDisk(from), onDisk(to)));
  }
}

export class Visit {
  /** Why the attempt's result cannot stand, once it has left. */
  failure?: TrialFailure;
  private readonly folder: string;
  private seen: Seen = { reads: {}, packages: {} };
  private trace?: Trace;
  private cleanAt = 0;
  private tree?: Tree;

  constructor(
    private readonly claim: Claim,
    private readonly project: ProjectLaunch,
    private readonly copies: Copies,
    private readonly outputFolder: string,
  ) {
    this.folder = realPath(resolve(claim.folder));
  }

  get observation(): Observation {
    const { job, command } = this.project;
    const reads = { ...this.seen.reads, ...this.copies.declared };
    return {
      snapshot: job.snapshot.sha256,
      reads,
      packages: this.seen.packages,
      command: { folder: job.start, words: command },
    };
  }

  /** `resumes` says that an earlier attempt has left a checkpoint or some output. */
  async enter(tree: Tree, launch: Launch, host: Host, resumes: boolean): Promise<Launch & { cwd: string }> {
    const { copies, folder } = this;
    if (!(await this.takeOver(host)) && resumes) await this.note(this.everything(copies, []), copies);
    tree.moveTo(join(folder, PROJECT_FOLDER));
    this.tree = tree;
    const log = join(folder, TRACE_FILE);
    writeFileSync(log, "");
    this.cleanAt = statSync(log).ctimeMs;
    const lay = async (event: string, source: string, keeps: boolean): Promise<void> => {
      const paths = await tree.overlay(source, keeps);
      appendFileSync(log, onDisk(paths.map((path) => `${event}${path}\0`).join("")));
    };
    for (const { folder: files, reads } of await this.downloads().lendable(this.project.setting, copies.view)) {
      await lay("o", files, true);
      this.seen.reads = { ...reads, ...this.seen.reads };
    }
    if (existsSync(join(folder, WRITTEN)))
      await lay("a", join(folder, WRITTEN), false).then(() => remove(join(folder, WRITTEN)));
    if (Object.keys(this.seen.reads).length > 0) writeFileSync(join(folder, EARLIER), JSON.stringify(this.seen));
    return this.traced(launch, tree, host);
  }

  /** `printed` is the end of a failed program's output. */
  async leave(printed = ""): Promise<void> {
    const { tree, copies } = this;
    if (!tree) return;
    this.tree = undefined;
    // A trial may have removed its own folder.
    if (!existsSync(tree.folder)) return;
    this.trace = await this.collect(tree, copies, this.cleanAt);
    this.failure ??= this.trace.isBlind ? this.withheldIn(printed) : undefined;
    copies.giveBack(tree);
  }

  /** What a completed trial wrote in the project joins its output. Any other's waits there for the next attempt. */
  async settle(isCompleted: boolean): Promise<void> {
    const { folder, outputFolder, trace } = this;
    const written = join(folder, WRITTEN);
    if (!trace || !look(outputFolder)?.isDirectory()) return;
    if (!isCompleted) {
      const carried = join(outputFolder, CARRIED);
      mkdirSync(carried, { recursive: true });
      if (existsSync(written)) renameSync(written, join(carried, WRITTEN));
      writeFileSync(join(carried, EARLIER), JSON.stringify(this.seen));
    } else if (existsSync(written)) {
      const isNew = (path: string): boolean => this.copies.layout.snapshot.entries.get(path)?.kind !== "file";
      const lookedFor = (path: string): boolean => isNew(path) && (trace.isBlind || trace.lookedFor(path));
      await this.downloads().learn(written, this.project.setting, this.seen.reads, lookedFor);
      // What the trial put into its output folder by name comes first.
      await moveInto(outputFolder, written);
      await remove(outputFolder);
      renameSync(written, outputFolder);
    }
  }

  private downloads(): ReturnType<Copies["fetchedBy"]> {
    return this.copies.fetchedBy(this.project.program);
  }

  private traced(launch: Launch, tree: Tree, host: Host): Launch & { cwd: string } {
    const { job, layout, surroundings } = this.copies;
    const cwd = within(tree.root, job.start);
    const env: Record<string, string> = {
      PWD: cwd,
      // Neither may take the copy for a project that has moved, and change the user's index or environment.
      GIT_OPTIONAL_LOCKS: "0",
      ...(layout.snapshot.entries.get(".venv")?.kind === "machine" &&
        look(`${tree.root}/.venv`) && { UV_NO_SYNC: "1" }),
      ...launch.env,
    };
    if (!layout.isTraced) return { ...launch, cwd, env };
    const { folder } = this;
    const settings = {
      log: join(folder, TRACE_FILE),
      folder,
      tree: tree.folder,
      origin: job.origin,
      passed: surroundings.passed,
    };
    const preload = env.LD_PRELOAD ?? host.environment.LD_PRELOAD;
    Object.assign(
      env,
      tracerEnvironment(findTracer() as string, { ...settings, since: layout.atHome ? job.since : 0 }, preload),
    );
    // Started by a traced program, one that cannot be traced is known for that before it runs.
    const { program, args } = launch;
    const isFound = (): boolean => findProgram(program.includes("/") ? resolve(cwd, program) : program) !== undefined;
    const isWrapped = !INTERPRETER.test(basename(program)) && !/^-|=/.test(program) && isFound();
    return { ...launch, cwd, env, ...(isWrapped && { program: "/usr/bin/env", args: [program, ...args] }) };
  }

  /** Takes up what earlier attempts read and wrote. False if nothing is known of them. */
  private async takeOver(host: Host): Promise<boolean> {
    const { folder, claim } = this;
    const [carried, left] = [join(this.outputFolder, CARRIED), join(folder, PROJECT_FOLDER)];
    if (existsSync(carried)) await moveInto(carried, folder).then(() => remove(carried));
    let isKnown = false;
    try {
      if (existsSync(join(folder, EARLIER)))
        [this.seen, isKnown] = [JSON.parse(readFileSync(join(folder, EARLIER), "utf8")), true];
      // The worker was killed, and its copy is as the trial left it.
      if (existsSync(left)) {
        const copies = await Copies.of(JSON.parse(readFileSync(join(left, JOB_FILE), "utf8")), claim, host);
        await this.collect(new Tree(left, copies.layout), copies, 0);
        isKnown = true;
      }
    } catch {
      isKnown = false;
    }
    this.failure = undefined;
    await remove(left);
    return isKnown;
  }

  private async collect(tree: Tree, copies: Copies, cleanAt: number): Promise<Trace> {
    const { folder } = this;
    const { surroundings, layout } = copies;
    const trace = await Trace.read(join(folder, TRACE_FILE), surroundings.naming(folder, tree.folder));
    const touched = [...trace.written, ...trace.lent, ...trace.folders].filter(
      (path) => !isOutside(path) && (trace.written.has(path) || layout.snapshot.entries.get(path)?.kind !== "folder"),
    );
    await tree.harvest(join(folder, WRITTEN), trace.isBlind ? undefined : touched, trace.isBlind ? cleanAt : 0);

    const isLent = (path: string): boolean => [path, ...ancestorsOf(path)].some((each) => trace.lent.has(each));
    const asked = trace
      .questions(surroundings)
      .filter((question) => trace.lent.size === 0 || !isLent(question.slice(1)));
    await this.note(trace.isBlind ? [...asked, ...this.everything(copies, this.project.outside)] : asked, copies);
    Object.assign(this.seen.packages, packageVersions(trace.packages));
    const changed = [...trace.changed].find((path) => !isLent(path) && this.hasAsked(path));
    const missed = layout.atHome ? undefined : ([...trace.withheld][0] ?? this.missedIn(asked, trace, tree));
    const path = changed ?? missed;
    // So that the next run tries it again, here or elsewhere.
    if (path !== undefined) this.seen.reads[ASK.content + path] = UNKNOWN;
    if (missed !== undefined) this.failure = copies.unavailable.get(missed) ?? withheldFailure(missed);
    else if (changed !== undefined) {
      this.failure = new TrialFailure(
        `${changed} has changed since the run began, and is too large or private to be in its snapshot. Run the sweep again to use it.`,
      );
    }
    return trace;
  }

  private hasAsked(path: string): boolean {
    const { reads } = this.seen;
    const isInTree = ancestorsOf(path).some((folder) => ASK.tree + folder in reads);
    return isInTree || [ASK.content, ASK.code, ASK.listing].some((kind) => kind + path in reads);
  }

  /** The questions of a trial that may have read anything. */
  private everything({ job, layout, surroundings }: Copies, named: string[]): string[] {
    const isBusy = (path: string): boolean => (look(within(job.origin, path))?.ctimeMs ?? 0) > job.since;
    const leftOut = [job.sweepFile ?? [], surroundings.named.filter(isBusy)].flat();
    return [
      ASK.project + leftOut.join("\n"),
      ...(layout.atHome ? [ASK.rest] : []),
      ...named.map((path) => ASK.content + path),
    ];
  }

  /** An earlier attempt's answer stands, since its checkpoint was made from that. */
  private async note(questions: string[], { view, surroundings, layout, job }: Copies): Promise<void> {
    const reads: Reads = this.seen.reads;
    for (const question of questions) {
      const path = question.slice(1);
      const isLoose = question[0] !== ASK.project && surroundings.isLoose(path);
      const stats = isLoose && question[0] !== ASK.modules ? look(view.placeOf(path), { follow: true }) : undefined;
      const wasEdited = stats && layout.atHome && surroundings.isNamed(path) && stats.ctimeMs > job.since;
      const answer = wasEdited ? UNKNOWN : await view.answer(question, { afresh: true });
      // What is missing on this worker, or is a pipe or a device, says nothing of the user's files.
      const isIdle =
        isLoose && (answer === ABSENT ? !layout.atHome : question[0] === ASK.content && stats && !stats.isFile());
      if (!isIdle) reads[question] ??= answer;
    }
  }

  /** What a remote trial looked for in a place of which this worker knows only the name. */
  private missedIn(questions: string[], trace: Trace, tree: Tree): string | undefined {
    const { snapshot } = this.copies.layout;
    const isOwn = (path: string, top: string): boolean =>
      [path, ...ancestorsOf(path)].some(
        (each) => each.length > top.length && (trace.folders.has(each) || trace.written.has(each)),
      );
    const missed = questions.find((question) => {
      const [kind, path] = [question[0], question.slice(1)];
      if (kind === ASK.modules || isOutside(path)) return false;
      const [at, entry] = snapshot.nearest(path);
      if (entry.kind === "link") return leaves(at, entry.target) && !look(within(tree.root, at), { follow: true });
      return entry.kind === "unlisted" && (at === path ? kind === ASK.listing : !isOwn(path, at));
    });
    return missed?.slice(1);
  }

  /** Without a trace, only the program's own error can tell that it missed a file. */
  private withheldIn(printed: string): TrialFailure | undefined {
    for (const [path, { kind }] of printed ? this.copies.layout.snapshot.entries : []) {
      const isMissing = kind === "withheld" || kind === "unlisted" || this.copies.unavailable.has(path);
      if (isMissing && printed.includes(nameOf(path)))
        return this.copies.unavailable.get(path) ?? withheldFailure(path);
    }
    return undefined;
  }
}

function withheldFailure(path: string): TrialFailure {
  return new TrialFailure(
    `the trial needs ${path}, which is not sent to remote workers: git ignores it, it looks like a secret, or it lies outside the project. To send it, list it under "inputs" in the sweep file.`,
  );
}
