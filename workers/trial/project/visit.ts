// One attempt's stay in a copy of the project: what it is given, what it read, and what it leaves as its output.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { Use } from "../../../src/project/fetched.js";
import { ancestorsOf, filesIn, list, look, nameOf, onDisk, within } from "../../../src/project/names.js";
import type { Observation } from "../../../src/project/observation.js";
import { packageVersions } from "../../../src/project/packages.js";
import { realPath } from "../../../src/project/project.js";
import { ASK, isOutside, UNKNOWN } from "../../../src/project/reads.js";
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
import { Leftovers } from "./leftovers.js";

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
  leftovers?: Leftovers;
  private readonly folder: string;
  private seen: Seen = { reads: {}, packages: {} };
  private trace?: Trace;
  private readonly reported = { size: -1, questions: -1, isBusy: false, restUntil: 0 };
  /** By the clock of the trial's file system. */
  private began = 0;
  private tree?: Tree;

  constructor(
    private readonly claim: Claim,
    private readonly project: ProjectLaunch,
    private readonly copies: Copies,
    private readonly outputFolder: string,
  ) {
    this.folder = realPath(resolve(claim.folder));
  }

  observation({ reads, packages }: Seen = this.seen): Observation {
    const { job, command } = this.project;
    const all = { ...reads, ...this.copies.declared };
    return { snapshot: job.snapshot.sha256, reads: all, packages, command: { folder: job.start, words: command } };
  }

  /** Tells the queue what the running trial has read, if that is more than before. It takes a small share of the time. */
  report(): void {
    const { tree, copies, claim, reported } = this;
    if (!tree || reported.isBusy || performance.now() < reported.restUntil) return;
    const size = look(join(this.folder, TRACE_FILE))?.size ?? 0;
    if (size === reported.size) return;
    const start = performance.now();
    const tell = async (): Promise<void> => {
      const trace = await this.readTrace(tree, copies);
      const questions = this.questionsOf(trace, copies);
      if (questions.length === reported.questions) return;
      const seen = await this.joined(questions, copies, trace, this.began);
      if (this.tree) claim.observed(this.observation(seen));
      reported.questions = questions.length;
    };
    Object.assign(reported, { size, isBusy: true });
    // Whatever goes wrong here does so again when the attempt ends.
    tell()
      .catch(() => {})
      .finally(() => Object.assign(reported, { isBusy: false, restUntil: start + 20 * (performance.now() - start) }));
  }

  /** `resumes` says that an earlier attempt has left a checkpoint or some output. */
  async enter(tree: Tree, launch: Launch, host: Host, resumes: boolean): Promise<Launch & { cwd: string }> {
    const { copies, folder } = this;
    if (!(await this.takeOver(host)) && resumes)
      this.seen = await this.joined(copies.everything(this.project.outside), copies);
    tree.moveTo(join(folder, PROJECT_FOLDER));
    this.tree = tree;
    const log = join(folder, TRACE_FILE);
    writeFileSync(log, "");
    this.began = statSync(log).ctimeMs;
    const lay = async (event: string, source: string, keeps: boolean): Promise<void> => {
      const paths = await tree.overlay(source, keeps);
      appendFileSync(log, onDisk(paths.map((path) => `${event}${path}\0`).join("")));
    };
    for (const { folder: files, reads } of await this.downloads().lendable(this.project.setting, copies.view)) {
      await lay("o", files, true);
      this.seen.reads = { ...reads, ...this.seen.reads };
    }
    const output = realPath(resolve(this.outputFolder));
    const left = filesIn(output)
      .map((path) => within(output, path))
      .concat(existsSync(join(folder, WRITTEN)) ? filesIn(join(folder, WRITTEN)) : []);
    if (left.length > 0) this.leftovers = new Leftovers(new Set(left), log);
    if (existsSync(join(folder, WRITTEN)))
      await lay("a", join(folder, WRITTEN), false).then(() => remove(join(folder, WRITTEN)));
    if (Object.keys(this.seen.reads).length > 0) writeFileSync(join(folder, EARLIER), JSON.stringify(this.seen));
    return this.traced(launch, tree, host);
  }

  /** What the project has in place of a file in the copy, unless the trial has written that anew. */
  async originalOf(file: string): Promise<string | undefined> {
    const { tree, copies } = this;
    if (!tree) return undefined;
    const path = relative(tree.root, file);
    const { snapshot, contentOf, origin, atHome } = copies.layout;
    const entry = snapshot.entries.get(path);
    const source = entry?.kind === "file" ? contentOf(entry) : atHome && within(origin, path);
    if (!source || !look(source, { follow: true })?.isFile()) return undefined;
    const trace = await this.readTrace(tree, copies);
    const text = trace.isFresh(path) ? undefined : readFileSync(source, "utf8");
    // Without a trace, only the file's time tells that the trial has written the same again.
    const isRepeated = trace.isBlind && statSync(file).mtimeMs > this.began && readFileSync(file, "utf8") === text;
    return isRepeated ? undefined : text;
  }

  /** `printed` is the end of a failed program's output. */
  async leave(printed = ""): Promise<void> {
    const { tree, copies } = this;
    if (!tree) return;
    this.tree = undefined;
    // A trial may have removed its own folder, and the log with it.
    if (!look(tree.folder)?.isDirectory()) {
      this.seen = await this.joined(copies.everything(this.project.outside), copies);
      return;
    }
    this.trace = await this.collect(tree, copies, this.began);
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
      const useOf = (path: string): Use => ({
        wasMissed: isNew(path) && (trace.isBlind || trace.lookedFor(path)),
        wasResaved: trace.resaved.has(path),
        wasRead: trace.isBlind || trace.readBack.has(path),
      });
      await this.downloads().learn(written, this.project.setting, this.seen.reads, useOf);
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
      tracerEnvironment(
        findTracer() as string,
        { ...settings, since: layout.atHome ? job.since : 0, began: this.began },
        preload,
      ),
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

  private async collect(tree: Tree, copies: Copies, began: number): Promise<Trace> {
    const { layout } = copies;
    const [trace, written] = [await this.readTrace(tree, copies), join(this.folder, WRITTEN)];
    const touched = [...trace.written, ...trace.lent, ...trace.folders].filter(
      (path) => !isOutside(path) && (trace.written.has(path) || layout.snapshot.entries.get(path)?.kind !== "folder"),
    );
    await tree.harvest(written, trace.isBlind ? undefined : touched, trace.isBlind ? began : 0);
    for (const path of layout.atHome ? trace.written : [])
      if (path.startsWith("../")) await tree.harvestBeside(written, path);
    const asked = this.questionsOf(trace, copies);
    this.seen = await this.joined(asked, copies, trace, began);
    const changed = [...trace.changed].find((path) => !trace.isLent(path) && this.hasAsked(path));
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

  private readTrace(tree: Tree, { surroundings }: Copies): Promise<Trace> {
    return Trace.read(join(this.folder, TRACE_FILE), surroundings.naming(this.folder, tree.folder));
  }

  private questionsOf(trace: Trace, copies: Copies): string[] {
    const asked = trace.questions(copies.surroundings);
    return trace.isBlind ? [...asked, ...copies.everything(this.project.outside)] : asked;
  }

  /** An earlier attempt's answers stand, since its checkpoint was made from those. */
  private async joined(questions: string[], copies: Copies, trace = new Trace(), began = 0): Promise<Seen> {
    return {
      reads: { ...(await copies.answers(questions, trace, began)), ...this.seen.reads },
      packages: { ...this.seen.packages, ...packageVersions(trace.packages) },
    };
  }

  private hasAsked(path: string): boolean {
    const { reads } = this.seen;
    const isInTree = ancestorsOf(path).some((folder) => ASK.tree + folder in reads);
    return isInTree || [ASK.content, ASK.code, ASK.listing].some((kind) => kind + path in reads);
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
      if (kind === ASK.modules || kind === ASK.project || isOutside(path)) return false;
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
