// A project whose trials note each start outside it, run in this process.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { readResults, runSweep } from "../../src/index.js";
import { scratch, sweep } from "../support/cli.js";

/** A shell script gets each parameter as a variable, and `say LOSS`. */
export const SHELL = 'echo >> "$STARTS"; for a; do eval "${a#--}"; done; say() { echo "{\\"loss\\": $1}"; }\n';
/** A Python script gets `x`, and `say(LOSS)`. */
export const PYTHON = `import json, os, sys
open(os.environ["STARTS"], "a").write("\\n")
x = dict(word[2:].split("=") for word in sys.argv[1:]).get("x")
say = lambda loss: print(json.dumps({"loss": loss}))
`;

export function project(files: Record<string, string | Uint8Array>, settings = "parameters: {x: [1, 2]}") {
  const command = "t.sh" in files ? 'command: [sh, t.sh, "${args}"]' : "program: train.py";
  const around = scratch({ starts: "" });
  const [folder, starts] = [join(around, "work/project"), join(around, "starts")];
  const dir = join(folder, ".sweep");
  const notices: string[] = [];
  const write = (name: string, text: string | Uint8Array) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  const configure = (text: string) =>
    write("s.yaml", `${/^(command|program):/m.test(text) ? "" : command}\nmetric: loss\nretries: 0\n${text}\n`);
  for (const [name, text] of Object.entries(files)) write(name, text);
  configure(settings);
  const python = process.env.SWEEP_TEST_PYTHON;
  if (python) vi.stubEnv("PATH", dirname(python) + delimiter + process.env.PATH);
  vi.stubEnv("STARTS", starts);
  vi.stubEnv("SWEEP_CACHE", join(around, "cache"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const trials = async (where = dir) => (await readResults(undefined, { dir: where })).trials;
  return {
    folder,
    dir,
    notices,
    starts,
    write,
    configure,
    trials,
    read: (name: string) => readFileSync(join(folder, name), "utf8"),
    output: ({ id }, name: string) => readFileSync(join(dir, "models", id, name), "utf8"),
    shell: (script: string) => execFileSync("sh", ["-ec", script], { cwd: folder, stdio: "pipe" }).toString(),
    sweep: (...args: string[]) => sweep(args, { cwd: folder }),
    /** Gives each trial's loss or error, and how many trials started. */
    async run(options = {}) {
      writeFileSync(starts, "");
      notices.length = 0;
      const settings = { dir, workers: 1, device: "cpu" as const, notify: (line) => notices.push(line), ...options };
      await runSweep(join(folder, "s.yaml"), settings);
      const losses = (await trials(settings.dir)).map(({ metrics, error }) => error ?? metrics.loss);
      return { losses, started: readFileSync(starts, "utf8").length };
    },
  };
}

export const COMMIT = "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm first";
export const LARGE = 5 * 2 ** 20;
