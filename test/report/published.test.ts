// The committed reports are what their own exports give.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { reportFiles } from "../../src/report/files.js";
import { readExport } from "../../src/store/export.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { rowsOf } from "./samples.js";

const published = (corpus, name) => join(packageRoot, `reports/soft-target-${corpus}`, name);

describe.each([
  ["ontogum", "table2.tex"],
  ["ontogum-encoder", "table2.tex"],
  ["ontogum-folds", "table2.tex"],
  ["litbank", "table2.tex"],
  ["best", "best.tex"],
  ["best-litbank", "best.tex"],
])("the %s report", (corpus, mainTable) => {
  test("is rebuilt from results.json, table for table", async () => {
    const files = await reportFiles(readExport(published(corpus, "results.json")));
    // CSV is unrounded, and a last digit may differ between versions of Node.
    const tables = [...files.keys()].filter((name) => /\.(md|tex)$/.test(name));
    expect(tables).toContain(mainTable);
    for (const name of tables) expect(files.get(name), name).toBe(readFileSync(published(corpus, name), "utf8"));
  });
});

test.each(["ontogum", "ontogum-encoder", "ontogum-long"])(
  "in %s every cell of Tables 1 and 2 is the mean of three seeds",
  (profile) => {
    const report = buildReport(readExport(published(profile, "results.json")));
    for (const { name, rows } of report.tables.slice(0, 2)) {
      expect(rowsOf(report, name).map(({ n }) => n)).toEqual(rows.map(() => "3"));
      expect(rows.flatMap(({ cells }) => cells).filter(({ absent, text }) => absent && text !== "–")).toEqual([]);
    }
  },
);
