// A folder whose trials are small shell scripts, driven through the library.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readResults, runSweep } from "../../src/index.js";
import { scratch, startSweep } from "../support/cli.js";

/** A script gets each parameter as a variable, and `say LOSS`. Each start is noted beside the project, with its arguments. */
export function script(body: string) {
  return `echo "$*" >> ../starts; for a; do eval "\${a#--}"; done; say() { echo "{\\"loss\\": $1}"; }\n${body}\n`;
}

export function shellProject(rest: string, body = 'echo $x > "$SWEEP_OUTPUT_DIR/x"; say $x', files = {}) {
  const yaml = (lines: string) => `command: [sh, "\${program}", "\${args}"]\nprogram: t.sh\nretries: 0\n${lines}\n`;
  const own = Object.entries({ "s.yaml": yaml(rest), "t.sh": script(body), ...files });
  const around = scratch({ starts: "", ...Object.fromEntries(own.map(([name, text]) => [`project/${name}`, text])) });
  const [folder, notes] = [join(around, "project"), join(around, "starts")];
  const dir = join(folder, ".sweep");
  const notices: string[] = [];
  return {
    folder,
    dir,
    notices,
    edit: (lines: string) => writeFileSync(join(folder, "s.yaml"), yaml(lines)),
    write: (name: string, text: string) => writeFileSync(join(folder, name), text),
    run: (options = {}) =>
      runSweep(join(folder, "s.yaml"), { dir, workers: 1, notify: (line) => notices.push(line), ...options }),
    sweep(args: string[], input = "") {
      const { child, done } = startSweep(args, { cwd: folder });
      child.stdin.end(input);
      return done;
    },
    trials: async (name?: string) => (await readResults(name, { dir })).trials,
    hasOutput: ({ id }) => existsSync(join(dir, "models", id)),
    /** Those since the last call. */
    starts() {
      const lines = readFileSync(notes, "utf8").split("\n").slice(0, -1);
      writeFileSync(notes, "");
      return lines;
    },
  };
}
