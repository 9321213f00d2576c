// All that one attempt prints and logs, sorted into its curves, its notices and its log.
import { existsSync } from "node:fs";
import type { Claim } from "../../src/queue/claim.js";
import type { Launch } from "../../src/task/task.js";
import type { Stream } from "./child.js";
import { Curve, type CurveRules } from "./curve.js";
import { DictionaryReader } from "./readers/dictionaries.js";
import { GrowingFile, HookReader } from "./readers/hook.js";
import { JsonLinesReader, type PrintedNotices } from "./readers/json-lines.js";
import { Lines } from "./readers/lines.js";
import { PatternReader } from "./readers/patterns.js";
import { type Listener, type Reading, SOURCES, type Source } from "./readers/reader.js";

const MOST_CURVES = 64;
const MOST_LOG = 64 * 2 ** 20;
const TAIL = 65_536;
const HOOK_SHUT_OUT =
  "wandb ran without the hook that reads its metrics. The hook is found through PYTHONPATH, so do not run Python with -I, -E or -S, and in a script write PYTHONPATH=src:$PYTHONPATH.";

export interface ReadoutOptions extends CurveRules {
  readers: Launch["readers"];
  hookFile: string;
  claim: Pick<Claim, "step" | "log">;
}

interface SourceCurve {
  source: Source;
  rank: number;
  curve: Curve;
}

export class Readout {
  readonly notices: PrintedNotices;
  /** The end of each stream's log. */
  readonly tails: Record<Stream, string> = { stdout: "", stderr: "" };
  /** In order of preference. */
  private readonly curves: SourceCurve[] = [];
  private readonly lines: Record<Stream | "hook", Lines>;
  private readonly hookFile: GrowingFile;
  private sent?: Curve;
  private logged = 0;

  constructor(private readonly options: ReadoutOptions) {
    const { readers, lastStep, segment, warn } = options;
    const listener: Listener = { reading: (reading) => this.add(reading), warn };
    const json = new JsonLinesReader(listener);
    const text = readers ? [new DictionaryReader(listener)] : [];
    const patterns = readers?.patterns.length ? [new PatternReader(readers.patterns, listener)] : [];
    // wandb counts from 0, unless it carries on from steps that came before.
    const hook = new HookReader(listener, lastStep > 0 || segment ? lastStep + 1 : 0);
    this.notices = json.notices;
    this.hookFile = new GrowingFile(options.hookFile);
    this.lines = {
      stdout: new Lines([json, ...patterns, ...text], listener),
      stderr: new Lines([...patterns, ...text], listener),
      hook: new Lines([hook], listener),
    };
  }

  /** The source of the trial's curve: the first that has the sweep's metric, or else the first of all. */
  private leader(): SourceCurve | undefined {
    const { metric } = this.options;
    return (metric && this.curves.find(({ curve }) => curve.has(metric.name))) ?? this.curves[0];
  }

  get curve(): Curve | undefined {
    return this.leader()?.curve;
  }

  /** The leading curve, then the first of each other source. A printed dictionary only repeats, or holds settings. */
  get evidence(): { curves: Curve[]; isPlain: boolean } {
    const leader = this.leader();
    const others = SOURCES.filter((source) => source !== leader?.source && source !== "dictionaries").map((name) =>
      this.curves.find(({ source }) => source === name),
    );
    return {
      curves: [leader, ...others].flatMap((entry) => entry?.curve ?? []),
      isPlain: leader?.source === "printed" && !this.options.readers?.patterns.length,
    };
  }

  printed(stream: Stream, text: string): void {
    // Standard error is logged as it comes, so that an unfinished line shows.
    if (stream === "stderr") this.log(stream, text);
    const rest = stream === "stdout" || this.options.readers ? this.lines[stream].write(text) : "";
    if (stream === "stdout") this.log(stream, rest);
    // Any other source waits for `poll`, when a preferred one has had its chance to say the same.
    if (this.leader()?.source === "printed") this.send();
  }

  /** Reads what the hook has written, calling `heard` after each part. */
  async poll(heard: () => void): Promise<void> {
    if (!this.options.readers) return;
    for await (const text of this.hookFile.added()) {
      this.lines.hook.write(text);
      this.send();
      heard();
    }
    this.send();
  }

  async end(): Promise<void> {
    this.log("stdout", this.lines.stdout.end());
    this.lines.stderr.end();
    if (this.logged > MOST_LOG) this.options.claim.log(this.tails.stdout + this.tails.stderr);
    await this.poll(() => {});
    this.send();
    const { readers, hookFile, warn } = this.options;
    if (readers && !this.curve && /^wandb: /m.test(this.tails.stderr) && !existsSync(hookFile)) warn(HOOK_SHUT_OUT);
  }

  private add(reading: Reading): void {
    const { source, rank = 0 } = reading;
    let entry = this.curves.find((other) => other.source === source && other.rank === rank);
    if (!entry) {
      if (rank > 0 && this.curves.length >= MOST_CURVES) return;
      entry = { source, rank, curve: new Curve(this.options) };
      this.curves.push(entry);
      this.curves.sort((a, b) => SOURCES.indexOf(a.source) - SOURCES.indexOf(b.source) || a.rank - b.rank);
    }
    const leader = this.leader();
    const { metric } = this.options;
    const isEcho = source === leader?.source && rank > leader.rank && (!metric || leader.curve.has(metric.name));
    if (!isEcho) entry.curve.add(reading);
  }

  private send(): void {
    const { curve } = this;
    if (!curve) return;
    for (const step of curve.takeChanges(curve !== this.sent)) this.options.claim.step(step);
    this.sent = curve;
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
