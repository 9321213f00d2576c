import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { readExport, writeExport } from "../../src/store/export.js";
import { csvChunks, curveTable, parquetBytes, trialTable } from "../../src/store/export-table.js";
import { withoutLocations } from "../../src/store/results.js";
import { scratch } from "../support/cli.js";
import { results, storeAt, trial } from "./samples.js";

const read = (content) => readExport(join(scratch({ "out.json": content }), "out.json"));

const scored = { tau: 0.5, by_tau: [{ tau: 0.5, metrics: { f1: 1 }, counts: { "test/muc": [[1, 2, 3, 4]] } }] };
const sample = results([
  trial("aa", scored),
  trial("bb", { state: "pruned" }),
  trial("dd", { state: "cancelled", metrics: {}, steps: [], best_step: undefined }),
  trial("cc", { state: "failed", error: "exit 1", metrics: {}, steps: [], best_step: undefined }),
  trial("aa", { experiment: "other", ...scored }),
]);

test("an export keeps its bytes through a file and another database", () => {
  const text = writeExport(sample);
  const store = storeAt();
  expect(store.merge(read(text))).toEqual({ added: 4, known: 0, conflicting: [] });
  expect(writeExport(store.results())).toBe(text);
  expect(store.merge(read(text))).toEqual({ added: 0, known: 4, conflicting: [] });
  expect(writeExport(store.results())).toBe(text);
  expect(JSON.parse(text).map((entry) => entry.export?.format)).toEqual([
    1,
    undefined,
    undefined,
    undefined,
    undefined,
  ]);
});

test("any parameter values survive the store", () => {
  const store = storeAt();
  let count = 0;
  const property = fc.property(fc.dictionary(fc.string({ unit: "binary" }), fc.jsonValue()), (params) => {
    const original = results([trial(`t${count}`, { params })], { name: `sweep'; --${count++}` });
    store.merge(original);
    expect(writeExport(store.results())).toBe(writeExport(original));
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("an export that was indented, zipped or saved by PowerShell reads the same", () => {
  const text = writeExport(sample);
  const indented = JSON.stringify(JSON.parse(text), null, 2).replaceAll("\n", "\r\n");
  for (const content of [indented, gzipSync(text), Buffer.from(`\ufeff${indented}`, "utf16le")]) {
    expect(writeExport(read(content))).toBe(text);
  }
});

test.each([
  ["a newer format", (text) => text.replace('"format":1', '"format":4'), /:2: a newer release .* Upgrade sweep/],
  ["a wrong value", (text) => text.replace('"pruned"', '"asleep"'), /:3: trial 2, state/],
  ["an id that is a path", (text) => text.replace('"cc"', '"../cc"'), /:5: trial 4, id/],
  [
    "an unknown experiment",
    (text) => text.replace('"experiment":"other"', '"experiment":"x"'),
    /:6: .* no experiment "x"/,
  ],
  ["NaN", (text) => text.replace('"exit 1"', "NaN"), /:5: the JSON is damaged/],
  ["a cut file", (text) => text.slice(0, -40), /:6: the JSON is cut short/],
  ["a lost header", (text) => text.replace(/\n.*\n/, "\n"), /no entry has the "export" key/],
  ["CSV", () => "id,seed\naa,1\n", /not a JSON array/],
])("%s is refused with its cause", (_name, spoil, message) => {
  expect(() => read(spoil(writeExport(sample)))).toThrow(message);
});

test("CSV keeps text as text and numbers as numbers", () => {
  const params = { "a,b": "=1+1", n: -1, note: 'say "hi"\nagain', list: [1, 2] };
  expect([...csvChunks(trialTable(results([trial("aa", { params })])))].join("").split(/(?<=\n)(?=aa)/)).toEqual([
    'id,experiment,seed,state,attempts,seconds,best_step,tau,"params.a,b",params.n,params.note,params.list,metrics.loss,error\n',
    `aa,main,1,completed,1,10,2,,'=1+1,-1,"say ""hi""\nagain","[1,2]",0.25,\n`,
  ]);
});

test.each([
  ['File "/home/ann/my work/train.py", line 3', 'File ".../train.py", line 3'],
  ["at file:///tmp/x/train.js:3:9", "at .../train.js:3:9"],
  ["in C:\\Users\\Ann B\\train.py", "in .../train.py"],
  ["no redis://:secret@host:6379 here", "no redis://... here"],
  ["dev/conll_f1 is 1/2, see https://example.org/a/b", "dev/conll_f1 is 1/2, see https://example.org/a/b"],
])("an error loses the machine's folders: %s", (text, published) => {
  expect(withoutLocations(text)).toBe(published);
  expect(withoutLocations(published)).toBe(published);
});

test("curves in Parquet keep their types, and tell NaN from a value that was not reported", async () => {
  const steps = [
    { step: 1, metrics: { loss: 2, acc: 1 } },
    { step: 2, metrics: { loss: null } },
  ];
  const trials = [null, "=1"].map((cap, at) =>
    trial(`a${at}`, { params: { cap, on: true, lr: 0.5, sizes: [1] }, steps }),
  );
  const rows = await parquetReadObjects({ file: (await parquetBytes(curveTable(results(trials)))).buffer });
  expect(rows).toMatchObject([
    { step: 1n, "metrics.loss": 2, "params.cap": null, "params.on": true, "params.lr": 0.5, "params.sizes": "[1]" },
    { step: 2n, "metrics.loss": Number.NaN, "metrics.acc": null },
    { id: "a1", "params.cap": "=1" },
    { id: "a1" },
  ]);
});

test("an export with a paused trial is one that the last release knows to refuse", () => {
  const text = writeExport(results([trial("aa", { state: "paused" })]));
  expect([JSON.parse(text)[0].export.format, read(text).trials[0].state]).toEqual([3, "paused"]);
});
