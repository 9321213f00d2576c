// Installs the dependencies when they are missing or older than the lock file, so a fresh clone needs one command.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  const { status } = spawnSync("npm", ["ci", "--include=dev"], {
    stdio: "inherit",
    shell: process.platform === "win32",
    // node-gyp compiles SQLite on one core unless told otherwise.
    env: { JOBS: "max", ...process.env },
  });
  process.exit(status ?? 1);
}
