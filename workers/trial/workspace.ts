// The folders of a trial: the one that it starts in, its inputs, its checkpoint and its output.
import { constants, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { chmod, copyFile, cp, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { changedInput, hasContent, pathInside } from "../../src/artifacts/inputs.js";
import type { Claim } from "../../src/queue/claim.js";
import { clearFolder, pacer } from "../../src/support/files/listing.js";
import { INHERITED_FOLDER, SEGMENT_CHECKPOINT_FOLDER, STAGES_FOLDER } from "../../src/task/protocol.js";
import type { Home, InputFile, Launch, LaunchRequest } from "../../src/task/task.js";

/** Larger inputs are linked. Smaller ones are copied, since interpreters look for modules beside a script's real path. */
const LARGEST_COPY = 4 * 2 ** 20;

function isUnder(folder: string, { name }: InputFile): boolean {
  return name.startsWith(`${folder}/`);
}

export class Workspace {
  readonly folders: Pick<LaunchRequest, "folder" | "inputsFolder" | "checkpointFolder" | "outputFolder">;

  constructor(private readonly claim: Claim) {
    const { folder } = claim;
    const [inputsFolder, checkpointFolder, outputFolder] = ["inputs", "checkpoint", "output"].map((name) =>
      join(folder, name),
    );
    this.folders = { folder, inputsFolder, checkpointFolder, outputFolder };
  }

  /** Makes all that an attempt needs, and gives the folder to start in. */
  async prepare(launch: Launch, home: Home | undefined): Promise<string> {
    const { folder, inputsFolder, checkpointFolder, outputFolder } = this.folders;
    mkdirSync(checkpointFolder, { recursive: true });
    mkdirSync(outputFolder, { recursive: true });
    for (const [name, text] of Object.entries(launch.files ?? {})) writeFileSync(pathInside(folder, name), text);
    const all = this.claim.job.inputs;
    await this.inherit(all.filter((input) => isUnder(INHERITED_FOLDER, input)));
    const inputs = all.filter((input) => !isUnder(INHERITED_FOLDER, input));
    if (!home) {
      await this.layOut(inputs);
      const cwd = pathInside(inputsFolder, launch.subfolder ?? ".");
      mkdirSync(cwd, { recursive: true });
      return cwd;
    }
    const staged = inputs.filter((input) => isUnder(STAGES_FOLDER, input));
    if (staged.length > 0) await this.layOut(staged);
    // A result is stored under its inputs' hashes, so a trial that reads them in place must find them as they were.
    for (const input of inputs) {
      const isChecked = !isUnder(STAGES_FOLDER, input) && !home.mayChange.includes(input.name);
      if (isChecked && !(await hasContent(input.path, input))) throw changedInput(input);
    }
    return home.directory;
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
      mkdirSync(dirname(path), { recursive: true });
      if (input.bytes > LARGEST_COPY) {
        symlinkSync(resolve(source), path);
      } else {
        // Unlike copyFile, this lets ext4 put off allocating blocks, so a short trial's copy never reaches the disk.
        writeFileSync(path, readFileSync(source), { flag: "wx", mode: input.executable ? 0o755 : 0o644 });
      }
      await pace();
    }
  }
}
