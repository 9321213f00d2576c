// Installs the package outside the checkout, from `npm pack` and from a git URL, and trains and reports with each.
// It takes minutes, since each install compiles SQLite where no prebuilt binary can be fetched.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const scratch = mkdtempSync(join(tmpdir(), "sweep-install-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

const tarball = run(".", "npm", "pack", "--silent", "--pack-destination", scratch).trim().split("\n").at(-1);
const sources = { tarball: join(scratch, tarball), git: `git+${pathToFileURL(".")}` };

for (const [name, source] of Object.entries(sources)) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  run(project, "npm", "install", source);
  const sweep = (...args) => run(project, "npx", "--no", "sweep", ...args);
  sweep("init");
  sweep("run", "sweeps/soft-target.yaml", "--only", "detect-span", "--set", "seeds=[1]");
  sweep("report", "--out", "report");
  const row = readFileSync(join(project, "report/report.md"), "utf8").match(/^\| Span scoring.*\d\.\d.*$/m);
  if (!row) throw new Error(`The report of the ${name} install has no figures.`);
  console.log(`${name}: ${row[0]}`);
}
