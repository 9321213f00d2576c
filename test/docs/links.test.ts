import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { sweep } from "../support/cli.js";

const prose = (path: string) => readFileSync(path, "utf8").replace(/^```.*?^```$/gms, "");

/** As GitHub makes them. */
function anchorsOf(path: string) {
  const headings = [...prose(path).matchAll(/^#+ (.*)$/gm)].map(([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"));
}

test.each(globSync(["*.md", "docs/*.md"], { cwd: packageRoot }))("the links of %s lead somewhere", (page) => {
  const path = join(packageRoot, page);
  const links = [...prose(path).matchAll(/(?:\]\(|src=")(?!https?:)([^)"\s]+)[)"]/g)].map(([, link]) => link);
  const broken = links.filter((link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the page on the command line has every command and flag", async () => {
  const page = readFileSync(join(packageRoot, "docs/cli.md"), "utf8");
  const commands = [...(await sweep(["--help"])).stdout.matchAll(/^ {2}(?!help|data)([a-z]+) /gm)].map(
    ([, name]) => name,
  );
  const missing = await Promise.all(
    [...commands, "data get", "data stats"].map(async (command) => {
      const { stdout } = await sweep([...command.split(" "), "--help"]);
      const flags = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
      return [`sweep ${command}`, ...flags].filter((name) => !new RegExp(`${name}(?![\\w-])`).test(page));
    }),
  );
  expect(commands).toContain("run");
  expect(missing.flat()).toEqual([]);
});
