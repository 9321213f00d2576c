import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { generatedReference, MARK } from "../../scripts/reference.js";
import { packageRoot } from "../../src/support/machine/package.js";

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

test("the reference is current (npm run schema writes it)", async () => {
  const [, generated] = readFileSync(join(packageRoot, "docs/reference.md"), "utf8").split(MARK);
  expect(generated).toBe(await generatedReference());
  expect(generated).toMatch(/`run_cap`.*`sweep run .*`--dry-run`.*`sweep data stats/s);
});
