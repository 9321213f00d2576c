// The folders of a trial: the one that it starts in, its inputs, its checkpoint and its output.
import { constants, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { chmod, copyFile, cp, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { pathInside } from "../../src/artifacts/inputs.js";
import type { Observation } from "../../src/project/observation.js";
import type { Claim } from "../../src/queue/claim.js";
import { clearFolder, pacer } from "../../src/support/files/listing.js";
import type { TrialFailure } from "../../src/task/failures.js";
import {
  INHERITED_FOLDER,
  OUTSIDE_FOLDER,
  PROJECT_FOLDER,
  SEGMENT_CHECKPOINT_FOLDER,
  STAGES_FOLDER,
  TRAINED_FOLDER,
} from "../../src/task/protocol.js";
import type { InputFile, Launch, LaunchRequest } from "../../src/task/task.js";
import { envFilesOf, secretsInEnvFiles } from "./env-files.js";
import { Copies, type Host } from "./project/copies.js";
import type { Leftovers } from "./project/leftovers.js";
import { Visit } from "./project/visit.js";
import type { Originals } from "./readers/csv.js";

/** Larger inputs are linked. Smaller ones are copied, since interpreters look for modules beside a script's real path. */
const LARGEST_COPY = 4 * 2 ** 20;

function isUnder(folder: string, { name }: InputFile): boolean {
  return name.startsWith(`${folder}/`);
}

const sorted = new WeakMap<InputFile[], InputFile[]>();

/** Without the files of a project, which may be many thousands. */
function ownInputs(inputs: InputFile[]): InputFile[] {
  const isOwn = (input: InputFile): boolean => !isUnder(`.${PROJECT_FOLDER}`, input) && !isUnder(OUTSIDE_FOLDER, input);
  if (!sorted.has(inputs)) sorted.set(inputs, inputs.filter(isOwn));
  return sorted.get(inputs) as InputFile[];
}

function withSecrets<T extends Launch>(launch: T, envFiles: string[]): T {
  return { ...launch, secrets: [...(launch.secrets ?? []), ...secretsInEnvFiles(envFiles)] };
}

export class Workspace {
  readonly folders: Pick<LaunchRequest, "folder" | "inputsFolder" | "checkpointFolder" | "outputFolder">;
  /** The latest attempt's stay in a copy of the project. */
  private visit?: Visit;
  private entering?: Promise<unknown>;

  constructor(
    private readonly claim: Claim,
    private readonly host: Host,
  ) {
    const { folder } = claim;
    const [inputsFolder, checkpointFolder, outputFolder] = ["inputs", "checkpoint", "output"].map((name) =>
      join(folder, name),
    );
    this.folders = { folder, inputsFolder, checkpointFolder, outputFolder };
  }

  get observation(): Observation | undefined {
    return this.visit?.observation();
  }

  /** What earlier attempts wrote and the latest was given, if anything. */
  get leftovers(): Leftovers | undefined {
    return this.visit?.leftovers;
  }

  /** Makes all that an attempt needs. Gives the launch with the folder to start in. */
  async prepare(launch: Launch): Promise<Launch & { cwd: string }> {
    const { claim, host } = this;
    const { folder, inputsFolder, checkpointFolder, outputFolder } = this.folders;
    mkdirSync(checkpointFolder, { recursive: true });
    mkdirSync(outputFolder, { recursive: true });
    for (const [name, text] of Object.entries(launch.files ?? {})) writeFileSync(pathInside(folder, name), text);
    const resumes = claim.progress.attempts > 0 && (this.hasCheckpoint() || readdirSync(outputFolder).length > 0);
    const own = ownInputs(claim.job.inputs);
    await this.inherit(own.filter((input) => isUnder(INHERITED_FOLDER, input)));
    const inputs = own.filter((input) => !isUnder(INHERITED_FOLDER, input));
    if (!launch.project || inputs.length > 0) await this.layOut(inputs);
    if (!launch.project) {
      const cwd = pathInside(inputsFolder, launch.subfolder ?? ".");
      mkdirSync(cwd, { recursive: true });
      return withSecrets({ ...launch, cwd }, [join(cwd, ".env")]);
    }
    const copies = await Copies.of(launch.project.job, claim, host);
    const tree = await copies.take(claim);
    if (claim.control.signal.aborted) copies.giveBack(tree);
    claim.control.signal.throwIfAborted();
    this.visit = new Visit(claim, launch.project, copies, outputFolder);
    const entering = this.visit.enter(tree, launch, host, resumes);
    this.entering = entering.catch(() => {});
    return withSecrets(await entering, envFilesOf(tree.root, copies.layout));
  }

  readonly originalOf: Originals = async (path) => this.visit?.originalOf(path);

  /** While the attempt runs. */
  reportReads(): void {
    this.visit?.report();
  }

  /** Once the attempt's processes are gone. `printed` is the end of a failed program's output. */
  async leave(printed?: string): Promise<void> {
    await this.entering;
    await this.visit?.leave(printed);
  }

  /** Why the latest attempt's result cannot stand, if the project was not what it needed. */
  get failure(): TrialFailure | undefined {
    return this.visit?.failure;
  }

  /** Ends an attempt, however it went. What it wrote in the project is then in its output folder. */
  async settle(isCompleted: boolean): Promise<void> {
    await this.leave();
    await this.visit?.settle(isCompleted);
  }

  hasCheckpoint(): boolean {
    try {
      return readdirSync(this.folders.checkpointFolder).length > 0;
    } catch {
      return false;
    }
  }

  /** It is copied, since a worker that dies before the outcome is stored must still leave a checkpoint. */
  async keepCheckpoint(): Promise<void> {
    const { checkpointFolder, outputFolder } = this.folders;
    await cp(checkpointFolder, join(outputFolder, SEGMENT_CHECKPOINT_FOLDER), {
      recursive: true,
      dereference: true,
      mode: constants.COPYFILE_FICLONE,
      filter: (path) => !path.endsWith(".partial"),
    });
  }

  /** Gives a trial without a checkpoint of its own a copy of its parent's, whole or not at all. */
  private async inherit(inputs: InputFile[]): Promise<void> {
    if (inputs.length === 0 || this.hasCheckpoint()) return;
    const copy = join(this.folders.folder, INHERITED_FOLDER);
    await rm(copy, { recursive: true, force: true });
    for (const input of inputs) {
      const path = pathInside(copy, input.name.slice(INHERITED_FOLDER.length + 1));
      mkdirSync(dirname(path), { recursive: true });
      await copyFile(await this.claim.locate(input), path, constants.COPYFILE_FICLONE);
      await chmod(path, 0o644);
    }
    await rename(copy, this.folders.checkpointFolder);
  }

  private async layOut(inputs: InputFile[]): Promise<void> {
    const root = this.folders.inputsFolder;
    mkdirSync(root, { recursive: true });
    await clearFolder(root);
    const pace = pacer();
    for (const input of inputs) {
      const path = pathInside(root, input.name);
      const source = await this.claim.locate(input);
      // A later stage may train on from an earlier one's model, and save over it.
      const isTrusted =
        !isUnder(STAGES_FOLDER, input) && !(isUnder(TRAINED_FOLDER, input) && this.claim.job.task.kind === "module");
      mkdirSync(dirname(path), { recursive: true });
      if (input.bytes > LARGEST_COPY && !isTrusted) {
        await copyFile(source, path, constants.COPYFILE_FICLONE);
        await chmod(path, input.executable ? 0o755 : 0o644);
      } else if (input.bytes > LARGEST_COPY) {
        symlinkSync(resolve(source), path);
      } else {
        // Unlike copyFile, this lets ext4 put off allocating blocks, so a short trial's copy never reaches the disk.
        writeFileSync(path, readFileSync(source), { flag: "wx", mode: input.executable ? 0o755 : 0o644 });
      }
      await pace();
    }
  }
}
