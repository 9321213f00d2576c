// The coordinator's side of a command trial: says what the trial is asked, and gives its job the project.
import { readFileSync } from "node:fs";
import { holdsKey, isSecret, look, pathBelow } from "../../project/names.js";
import { type Project, type ProjectJob, realPath } from "../../project/project.js";
import { isOutside } from "../../project/reads.js";
import type { CommandSpec } from "../../spec/spec.js";
import { InputError, messageOf } from "../../support/errors.js";
import { resolveUserPath } from "../../support/files/paths.js";
import { unreached } from "../misfit.js";
import { OUTSIDE_FOLDER, PROJECT_FOLDER } from "../protocol.js";
import {
  type InputFile,
  ParameterError,
  type Params,
  type PreparedTrial,
  type Task,
  type TaskContext,
} from "../task.js";
import { type Dependency, inputAt, inputsFor, listedFiles, mentions, subfolderFor } from "./files.js";
import { Guess } from "./guess.js";
import { asksForSweep, mentionsWandb } from "./hook.js";
import { type CommandPayload, commandLauncher, type Invocation } from "./launcher.js";
import { checkValues } from "./macros.js";
import { type Locate, resolveCommand } from "./resolve.js";
import { isHandedOver, type Repeat, variableFor, type Way, wayOf, withRepeat } from "./seed.js";

const LARGEST_KEY_BYTES = 65_536;

export interface CommandContext extends TaskContext {
  project: Project;
  /** The seeds that the sweep file gives each configuration. Without any, the seed is left to the program. */
  seeds?: "one" | "several";
  hasFolds?: boolean;
}

/** What all configurations that name the same files have in common. */
type Common = Pick<PreparedTrial, "inputs" | "guess"> & Pick<CommandPayload, "project" | "outside" | "sent">;

function isPrivate(path: string): boolean {
  const isSmall = (look(path, { follow: true })?.size ?? 0) <= LARGEST_KEY_BYTES;
  return path.split("/").some(isSecret) || (isSmall && holdsKey(readFileSync(path)));
}

class CommandTask implements Task {
  readonly kind = commandLauncher.kind;
  readonly version = commandLauncher.version;
  readonly listParameters = [];
  private readonly invocation: Omit<Invocation, "params">;
  private readonly secrets: string[];
  /** By entry of `inputs`. */
  private readonly listed: Map<string, Dependency[]>;
  private readonly guess: Guess;
  private readonly ways: Way[] = [];
  private readonly awaited: Repeat[] = [];
  private lacksFold = false;
  private readonly logsToWandb: boolean;
  private readonly needsSweepId: boolean;
  private readonly commons = new Map<Dependency[], Promise<Common>>();
  private carried?: Promise<{ job: ProjectJob; inputs: InputFile[]; named: Set<string> }>;

  constructor(
    private readonly spec: CommandSpec,
    private readonly locate: Locate,
    private readonly context: CommandContext,
  ) {
    const { directory, project, seeds, hasFolds } = context;
    const { secrets, ...invocation } = resolveCommand(spec, locate, context);
    this.invocation = invocation;
    this.secrets = secrets;
    this.listed = new Map(spec.inputs.map((entry) => [entry, listedFiles(entry, directory, locate("inputs"))]));
    for (const entry of spec.shared ?? []) {
      const folder = resolveUserPath(entry, directory);
      if (look(folder, { follow: true })?.isFile() || !project.share(folder))
        throw new InputError(
          `shared: "${entry}" must be a folder, and not the one that trials start in.`,
          locate("shared"),
        );
    }
    this.guess = new Guess(invocation, [...this.listed.values()].flat(), directory);
    if (seeds) this.findWay("seed");
    if (hasFolds) this.findWay("fold");
    const { python } = this.guess;
    this.logsToWandb = python.some(mentionsWandb) || invocation.command.some((word) => /wandb/i.test(word));
    this.needsSweepId = python.some(asksForSweep);
  }

  check(params: Params): void {
    checkValues(this.invocation, params, this.guess.isHydra);
    this.seeded({ ...this.invocation, params });
    if (this.lacksFold) throw new ParameterError("folds", unreached("fold"));
  }

  defaultMetric(): undefined {}

  async prepare(params: Params): Promise<PreparedTrial> {
    try {
      const { files, portable } = this.guess.filesOf(params);
      if (!this.commons.has(files)) this.commons.set(files, this.commonTo(files));
      const { inputs, guess, ...places } = await (this.commons.get(files) as Promise<Common>);
      const patterns = this.spec.patterns?.length ? { patterns: this.spec.patterns } : undefined;
      const training = { ...this.seeded(portable), ...patterns };
      const payload: CommandPayload = { ...training, ...places };
      if (this.secrets.length > 0) payload.secrets = this.secrets;
      if (this.guess.isHydra) payload.isHydra = true;
      if (this.awaited.length > 0) payload.awaited = this.awaited;
      if (this.needsSweepId) payload.needsSweepId = true;
      return { training, scoring: {}, inputs, sources: [], payload, guess, logsToWandb: this.logsToWandb };
    } catch (error) {
      throw explained(error, this.locate);
    }
  }

  private findWay(repeat: Repeat): void {
    const { invocation, context } = this;
    const program = this.guess.program();
    if (isHandedOver(repeat, program, invocation)) return;
    const way = wayOf(repeat, program, invocation);
    if (way) this.ways.push(way);
    const isInDoubt = way ? way.awaited && !this.isOnlyOne(repeat) : repeat === "fold";
    // An adapter hands them over itself, and imports do not show all the code that may read the variable.
    if (!isInDoubt || invocation.command.some((word) => word.startsWith("sweep_hook."))) return;
    if (mentions(variableFor(repeat), context.project.origin, invocation.command, context.directory)) return;
    if (way) this.awaited.push(repeat);
    else this.lacksFold = true;
  }

  private isOnlyOne(repeat: Repeat): boolean {
    return repeat === "seed" && this.context.seeds === "one";
  }

  private seeded(invocation: Invocation): Invocation {
    return this.ways.reduce((given, way) => withRepeat(given, way, this.isOnlyOne(way.repeat)), invocation);
  }

  /** A folder under `inputs` does not name the secrets that lie in it. */
  private async carry(): Promise<{ job: ProjectJob; inputs: InputFile[]; named: Set<string> }> {
    const { project, directory } = this.context;
    const [declared, named]: [Dependency[], string[]] = [[], []];
    for (const [entry, files] of this.listed) {
      const path = resolveUserPath(entry, directory);
      const isFolder = look(path, { follow: true })?.isDirectory();
      for (const each of isFolder ? [{ path, fixed: /^[/~]/.test(entry) }] : files) declared.push(each);
      const namesSecrets = !isFolder && (files[0].path === path || isSecret(entry.slice(entry.lastIndexOf("/") + 1)));
      const isWithheld = (file: string): boolean => !namesSecrets && !path.split("/").some(isSecret) && isPrivate(file);
      for (const file of project.options.ships ? files : []) if (!isWithheld(file.path)) named.push(file.path);
    }
    const { job, files } = await project.jobFor({ declared, named });
    const inputs = files.map((file) => ({ ...file, name: `.${PROJECT_FOLDER}/${file.sha256}`, derived: true }));
    return { job, inputs, named: new Set(named) };
  }

  private async commonTo(files: Dependency[]): Promise<Common> {
    const { project, directory } = this.context;
    this.carried ??= this.carry();
    const { job, inputs, named } = await this.carried;
    const names = new Map(files.map(({ path, fixed }) => [path, project.nameOf(path, fixed)]));
    const brought = new Map<string, InputFile>();
    for (const [path, name] of project.options.ships && !project.options.isDry ? names : []) {
      const place = isOutside(name) ? resolveUserPath(name, project.origin) : realPath(path);
      if (pathBelow(place, project.origin) !== undefined || (!named.has(path) && isPrivate(path))) continue;
      brought.set(place, { ...(await inputAt(path, OUTSIDE_FOLDER + place)), derived: true });
    }
    const listed = new Set([...this.listed.values()].flat().map(({ path }) => path));
    const outside = [...names].flatMap(([path, name]) => (isOutside(name) && !listed.has(path) ? name : []));
    let asReleased: Promise<InputFile[]> | undefined;
    return {
      project: job,
      outside,
      sent: outside.filter((path) => brought.has(path)).concat(this.spec.inputs.filter((path) => brought.has(path))),
      inputs: brought.size > 0 ? [...inputs, ...brought.values()] : inputs,
      guess: {
        files: [...names.values()],
        inputs() {
          asReleased ??= inputsFor(files, directory, subfolderFor(files, directory));
          return asReleased;
        },
        python: this.guess.python,
      },
    };
  }
}

function explained(error: unknown, locate: Locate): unknown {
  if (!(error as NodeJS.ErrnoException).syscall) return error;
  return new InputError(`cannot read a file that the command needs: ${messageOf(error)}`, locate("command"));
}

export function createCommandTask(spec: CommandSpec, locate: Locate, context: CommandContext): Task {
  try {
    return new CommandTask(spec, locate, context);
  } catch (error) {
    throw explained(error, locate);
  }
}
