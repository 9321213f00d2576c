// Installs the package outside the checkout, from `npm pack` and from a git URL, and trains and reports with each. It
// uses the Node and npm on the PATH, and follows the fix that sweep prints where npm has skipped SQLite's build.
// It takes minutes, since each install compiles SQLite where no prebuilt binary can be fetched.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const scratch = mkdtempSync(join(tmpdir(), "sweep-install-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const run = (cwd: string, program: string, ...args: string[]): string =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

const npmVersion = run(".", "npm", "--version").trim();
const tarball = run(".", "npm", "pack", "--silent", "--pack-destination", scratch).trim().split("\n").at(-1) ?? "";
const sources = {
  tarball: [join(scratch, tarball)],
  git: [`git+${pathToFileURL(".")}`, ...(Number.parseInt(npmVersion, 10) >= 12 ? ["--allow-git=root"] : [])],
};

for (const [name, source] of Object.entries(sources)) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  run(project, "npm", "install", ...source);
  const { stderr } = spawnSync("npx", ["--no", "sweep", "list"], { cwd: project, encoding: "utf8" });
  const fix = stderr.match(/^ {2}(npm .*)$/m)?.[1];
  if (fix) run(project, "sh", "-c", fix);

  const sweep = (...args: string[]): string => run(project, "npx", "--no", "sweep", ...args);
  sweep("init");
  sweep("run", "sweeps/soft-target.yaml", "--only", "detect-span", "--set", "seeds=[1]");
  sweep("report", "--out", "report");
  const row = readFileSync(join(project, "report/report.md"), "utf8").match(/^\| Span scoring.*\d\.\d.*$/m);
  if (!row) throw new Error(`The report of the ${name} install has no figures.`);
  console.log(`${name}, Node ${process.versions.node}, npm ${npmVersion}${fix ? ", after its fix" : ""}: ${row[0]}`);
}
