// Installs the dependencies when they are missing, older than the lock file, or built for another version of Node, so
// that a fresh clone needs one command.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (/** @type {string} */ path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sqliteLoads = () => spawnSync(process.execPath, ["-e", 'require("better-sqlite3")(":memory:")']).status === 0;

/** @param {string[]} args */
function npm(...args) {
  const { status } = spawnSync("npm", args, {
    stdio: "inherit",
    shell: process.platform === "win32",
    // node-gyp compiles SQLite on one core unless told otherwise.
    env: { JOBS: "max", ...process.env },
  });
  if (status !== 0) process.exit(status ?? 1);
}

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) npm("ci", "--include=dev");
if (!sqliteLoads()) npm("rebuild", "better-sqlite3");
