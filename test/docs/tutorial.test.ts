import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { MAIN, scratch, startSweep } from "../support/cli.js";
import { optionalProgram } from "../support/programs.js";

const page = readFileSync(join(packageRoot, "docs/tutorial.md"), "utf8");
const blocks = [...page.matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(([, language, text]) => ({ language, text }));

test.skipIf(!optionalProgram("python3"))("the tutorial's commands work, and print what it shows", async () => {
  const files = blocks.flatMap(
    ({ text }) =>
      text
        .match(/^# (\S+\.\w+)\n/)
        ?.slice(1)
        .map((name) => [name, text]) ?? [],
  );
  const cwd = scratch(Object.fromEntries(files));
  const env = { PATH: process.env.PATH, HOME: cwd, NODE: process.execPath, MAIN };
  let printed = "";
  for (const { language, text } of blocks) {
    if (text === "sweep ui\n") {
      const { output } = startSweep(["ui", "--port", "0"], { cwd });
      await expect.poll(() => output.stdout, { timeout: 60_000 }).toMatch(/http:\S+\n/);
      expect((await fetch(output.stdout.match(/http:\S+/)[0])).status).toBe(200);
    } else if (language === "sh") {
      const script = `sweep() { "$NODE" "$MAIN" "$@" 2>&1; }\n${text}`;
      printed = (await promisify(execFile)("sh", ["-ec", script], { cwd, env })).stdout;
    } else if (language === "") expect(printed).toContain(text);
  }
  const report = readFileSync(join(cwd, "reports/paper/report.md"), "utf8");
  const meanOf = (row) => Number(report.match(new RegExp(`^\\| ${row}.*?([\\d.]+)\\** ± `, "m"))[1]);
  expect(meanOf("tuned")).toBeLessThan(meanOf("baseline"));
});
