// Databases and exports that released versions wrote. They must open for ever: add to them, and never make them anew.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readExport } from "../../src/store/export.js";
import { MIGRATIONS } from "../../src/store/migrations.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { scratch } from "../support/cli.js";
import { storeAt } from "./samples.js";

const fixture = (name: string) => join(packageRoot, "test/store/fixtures", name);

test.each(MIGRATIONS.map((_, index) => index + 1))(
  "a database of format %i is read, and brought up to date",
  (format) => {
    const original = readFileSync(fixture(`format-${format}.sqlite`));
    const dir = scratch({ "results.sqlite": original });
    const expected = readExport(fixture("export-1-toy.json"));
    const reader = storeAt(dir, { readOnly: true });
    expect(reader.results("toy")).toMatchObject(expected);
    expect(readFileSync(join(dir, "results.sqlite")).equals(original)).toBe(true);

    const writer = storeAt(dir);
    expect(writer.id).toBe(reader.id);
    expect(writer.results("toy")).toMatchObject(expected);
    expect(writer.results("spans").trials[0].by_tau).toHaveLength(2);
    expect(writer.database.sql("PRAGMA user_version").pluck().get()).toBe(MIGRATIONS.length);
  },
);

test("exports of format 1 are imported", () => {
  const store = storeAt();
  for (const name of ["toy", "spans"]) {
    const file = fixture(`export-1-${name}.json`);
    store.merge(readExport(file));
    const [{ export: header, ...first }, ...rest] = JSON.parse(readFileSync(file, "utf8"));
    expect(store.results(name)).toMatchObject({ sweep: header.sweep, trials: [first, ...rest] });
  }
  expect(store.status("toy").trials).toMatchObject({ total: 6, completed: 2, pruned: 2, failed: 2 });
});

test("folds and a parameter that is the seed survive in a database of format 3 and an export of format 2", () => {
  const expected = readExport(fixture("export-2-steered.json"));
  expect(expected.trials.slice(0, 4).map(({ seed, fold }) => `${seed} ${fold}`)).toEqual(["3 0", "3 1", "4 0", "4 1"]);
  const stored = storeAt(scratch({ "results.sqlite": readFileSync(fixture("format-3.sqlite")) }));
  expect(stored.results("steered")).toMatchObject(expected);
  const importing = storeAt();
  importing.merge(expected);
  expect(importing.results("steered")).toMatchObject(expected);
});

test("paused trials and versions survive in a database of format 4 and an export of format 3", () => {
  const expected = readExport(fixture("export-3-paused.json"));
  const outcomes = ({ trials }) => trials.map(({ params, state, metrics }) => [params.x, state, metrics.loss]).sort();
  expect(outcomes(expected).map(([, state]) => state)).toEqual(["completed", "completed", "paused", "paused"]);
  const stored = storeAt(scratch({ "results.sqlite": readFileSync(fixture("format-4.sqlite")) }));
  expect(outcomes(stored.results("paused"))).toEqual(outcomes(expected));
  expect(outcomes(stored.results("paused", { at: 1 }))[0]).toEqual([1, "completed", 1]);
  const importing = storeAt();
  importing.merge(expected);
  expect(outcomes(importing.results("paused"))).toEqual(outcomes(expected));
});
