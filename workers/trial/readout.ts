// All that one attempt prints and logs, sorted into its curves, its notices and its log.
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Claim } from "../../src/queue/claim.js";
import { SecretFilter } from "../../src/support/secrets.js";
import type { Step } from "../../src/task/protocol.js";
import type { Launch } from "../../src/task/task.js";
import { Arrival } from "./arrival.js";
import type { Stream } from "./child.js";
import type { Curve, CurveRules } from "./curve.js";
import { Curves } from "./curves.js";
import type { Originals } from "./readers/csv.js";
import { DictionaryReader } from "./readers/dictionaries.js";
import { GrowingFile, HookReader, type Note } from "./readers/hook.js";
import { JsonLinesReader, type PrintedNotices } from "./readers/json-lines.js";
import { Lines } from "./readers/lines.js";
import { PatternReader } from "./readers/patterns.js";
import type { Listener } from "./readers/reader.js";
import type { Evidence } from "./result.js";

const MOST_LOG = 64 * 2 ** 20;
const TAIL = 65_536;
const AT_ONCE_MS = 50;
const HOOK_SHUT_OUT =
  "wandb ran without the hook that reads its metrics. The hook is found through PYTHONPATH, so do not run Python with -I, -E or -S, and in a script write PYTHONPATH=src:$PYTHONPATH.";

export interface ReadoutOptions extends CurveRules {
  readers: Launch["readers"];
  hookFile: string;
  claim: Pick<Claim, "step" | "log">;
  /** Values to keep out of the log and of all else that is stored. */
  secrets?: string[];
  /** Where the program may write CSV files. */
  folders?: string[];
  originalOf?: Originals;
}

/** The readers of what one process prints, or all of them together. */
type Printer = Record<Stream, Lines> & { notices: PrintedNotices };

export class Readout {
  /** The end of each stream's log. */
  readonly tails: Record<Stream, string> = { stdout: "", stderr: "" };
  /** The exit status of a program that failed before a shell's pipe, which hides that. */
  private pipedStatus?: number;
  /** That of a part of the program that failed, if nothing has been reported since. */
  private crashStatus?: number;
  private readonly curves: Curves;
  private readonly arrival: Arrival;
  private readonly listener: Listener;
  private readonly streams: Printer;
  private readonly ranks = new Map<number, Printer>();
  private readonly hook: Lines;
  private readonly hookFile: GrowingFile;
  private readonly filters: Record<Stream, SecretFilter>;
  private readonly aggregates = new Map<string, string[]>();
  private readonly startedAt = Date.now();
  private quoted?: string;
  private sent?: Curve;
  private logged = 0;
  private readonly earlier: Map<number, Step>;
  private steppedAt?: number;

  constructor(private readonly options: ReadoutOptions) {
    const { readers, lastStep, earlier = [], segment, metric, warn, secrets = [] } = options;
    this.earlier = new Map(earlier.map((step) => [step.step, step]));
    this.curves = new Curves(options);
    this.arrival = new Arrival(readers?.passed, new Set(readers?.awaited));
    this.listener = {
      reading: (reading) => this.curves.add(reading),
      warn,
      quoted: (name, text) => {
        if (name === metric?.name) this.quoted = text;
      },
    };
    this.streams = this.printer(this.goingOn(() => delete this.streams.notices.crash));
    // wandb counts from 0, unless it carries on from steps that came before.
    const firstStep = lastStep > 0 || earlier.length > 0 || segment ? lastStep + 1 : 0;
    const fromHook = this.goingOn(() => delete this.crashStatus);
    this.hook = new Lines([new HookReader(fromHook, firstStep, (note) => this.take(note))], this.listener);
    this.hookFile = new GrowingFile(options.hookFile);
    this.filters = { stdout: new SecretFilter(secrets), stderr: new SecretFilter(secrets) };
  }

  /** The status of a failure that the command's own status of 0 would hide. */
  get hiddenStatus(): number {
    const { result, choice, crash } = this.streams.notices;
    return this.pipedStatus ?? (result || choice || !crash ? 0 : (this.crashStatus ?? 0));
  }

  get curve(): Curve | undefined {
    return this.curves.leader()?.curve;
  }

  /** Where several ranks print a notice of one kind, the lowest one's. */
  get notices(): PrintedNotices {
    const ranked = [...this.ranks].sort(([a], [b]) => b - a).map(([, { notices }]) => notices);
    const { runtime, result, failure } = Object.assign({}, this.streams.notices, ...ranked) as PrintedNotices;
    const hide = (_key: string, value: unknown): unknown =>
      typeof value === "string" ? this.filters.stdout.hide(value) : value;
    const described = JSON.parse(JSON.stringify({ runtime, failure }), hide);
    return { ...this.streams.notices, ...described, ...(result && { result }) };
  }

  get evidence(): Omit<Evidence, "steps"> {
    const { curves, aggregates, quoted } = this;
    const isPlain = curves.leader()?.source === "printed" && !this.options.readers?.patterns.length;
    return {
      curves: curves.evidence(),
      isPlain,
      usual: curves.usualSummary(),
      aggregates,
      quoted,
      fault: curves.fault,
    };
  }

  /** Why the trial says nothing about the `varied` parameters, if that is so. */
  unarrived(varied: string[] = []): string | undefined {
    // wandb reads the parameters itself where the hook is shut out.
    return (this.isHookShutOut() ? undefined : this.arrival.fault(varied)) ?? this.arrival.untaken();
  }

  printed(stream: Stream, text: string): void {
    // Standard error is logged as it comes, so that an unfinished line shows.
    if (stream === "stderr") this.log(stream, this.filters.stderr.write(text));
    const rest = stream === "stdout" || this.options.readers ? this.streams[stream].write(text) : "";
    if (stream === "stdout") this.log(stream, this.filters.stdout.write(rest));
    // Any other source waits for `poll`, when a preferred one has had its chance to say the same.
    const isSettled = !this.options.readers || !this.hookFile.hasUnread();
    if (this.curves.leader()?.source === "printed" && isSettled) this.send();
  }

  /** Reads what the hook has written, calling `heard` after each part. */
  async poll(heard: () => void): Promise<void> {
    if (!this.options.readers) return;
    for await (const text of this.hookFile.added()) {
      this.hook.write(text);
      this.send();
      heard();
    }
    this.send();
  }

  async end(): Promise<void> {
    const { readers, metric, folders, claim, warn } = this.options;
    const { stdout, stderr } = this.filters;
    this.log("stdout", stdout.write(this.streams.stdout.end()) + stdout.end());
    this.log("stderr", stderr.end());
    this.streams.stderr.end();
    if (this.logged > MOST_LOG) claim.log(this.tails.stdout + this.tails.stderr);
    await this.poll(() => {});
    if (readers && metric && folders && !this.curve?.has(metric.name) && !this.streams.notices.result) {
      const { readCsvFiles } = await import("./readers/csv.js");
      await readCsvFiles(folders, this.startedAt, metric.name, this.listener, this.options.originalOf);
    }
    this.curves.settle();
    this.send();
    if (!this.curve && this.isHookShutOut()) warn(HOOK_SHUT_OUT);
  }

  private isHookShutOut(): boolean {
    const { readers, hookFile } = this.options;
    return readers !== undefined && /^wandb: /m.test(this.tails.stderr) && !existsSync(hookFile);
  }

  /** A crash is told both in print and through the hook, since only within each is it known what came later. */
  private goingOn(forgetCrash: () => void): Listener {
    const reading: Listener["reading"] = (given) => {
      if (given.values.length > 0) forgetCrash();
      this.curves.add(given);
    };
    return { ...this.listener, reading };
  }

  private printer(listener: Listener): Printer {
    const { readers } = this.options;
    const json = new JsonLinesReader(listener);
    const patterns = readers?.patterns.length ? [new PatternReader(readers.patterns, listener)] : [];
    const text = readers ? [...patterns, new DictionaryReader(listener)] : [];
    return { stdout: new Lines([json, ...text], listener), stderr: new Lines(text, listener), notices: json.notices };
  }

  private take(note: Note): void {
    if (note.note === "arrived") this.arrival.unread.set(note.process, { names: [], arguments: [] });
    else if (note.note === "unread") this.arrival.unread.set(note.process, note.value);
    else if (note.note === "took") this.arrival.awaited.delete(note.value);
    else if (note.note === "parses") this.arrival.hasOwnParser = true;
    else if (note.note === "piped") this.pipedStatus = note.value;
    else if (note.note === "crashed") this.crashStatus = note.value;
    else if (note.note === "quoted") this.quoted = note.value;
    else if (note.note === "aggregates") this.aggregates.set(note.value.name, note.value.kinds);
    else if (note.note === "printed") {
      const { rank, stream, line } = note.value;
      const reading: Listener["reading"] = (given) => this.curves.add({ ...given, rank });
      const printer = this.ranks.get(rank) ?? this.printer({ ...this.listener, reading });
      this.ranks.set(rank, printer);
      printer[stream].write(`${line}\n`);
    }
  }

  private send(): void {
    const { curve } = this;
    if (!curve) return;
    for (const step of curve.takeChanges(curve !== this.sent)) if (!this.isRetold(step)) this.options.claim.step(step);
    this.sent = curve;
  }

  /** A program that resumes may report its earlier steps again all at once, which must not count as training them again. */
  private isRetold(step: Step): boolean {
    const before = this.steppedAt;
    this.steppedAt = performance.now();
    const isAtOnce = before === undefined || this.steppedAt - before < AT_ONCE_MS;
    return isAtOnce && isDeepStrictEqual(step, this.earlier.get(step.step));
  }

  private log(stream: Stream, text: string): void {
    if (!text) return;
    this.tails[stream] = (this.tails[stream] + text).slice(-TAIL);
    if (this.logged > MOST_LOG) return;
    this.logged += text.length;
    this.options.claim.log(text);
    if (this.logged > MOST_LOG) this.options.warn("the log has passed 64 MB, and only the end of the rest is kept");
  }
}
