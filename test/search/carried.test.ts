import { expect, test } from "vitest";
import { withWinners } from "../../src/spec/carried.js";
import { specOf } from "./support.js";

const SEARCH =
  "search: {parameters: {lr: [0.1, 0.2], net: {parameters: {width: [8, 16]}}, opt: [sgd, adam], momentum: {values: [0.9], when: {opt: sgd}}}}";
const stages = (later: string) => specOf(`experiments: {${SEARCH}, final: {${later}}}`).experiments;

test("a winner's values keep their types, fill text, and are absent where the winner had none", () => {
  const all = stages(`after: search, parameters: {lr: ["\${best:search.lr}", 0.2], width: "\${best:search.net.width}",
    tag: "\${best:search.opt}-\${best:search.lr}", momentum: "\${best:search.momentum}", init: "\${best:search}"}`);
  expect(all[1].space.width).toEqual({ values: [8] });
  expect(withWinners(all[1], all, () => ({ lr: 0.2, net: { width: 16 }, opt: "adam" })).space).toEqual({
    lr: { values: [0.2] },
    width: { values: [16] },
    tag: { values: ["adam-0.2"] },
    init: { values: ["${best:search}"] },
  });
});

test.each([
  ['parameters: {lr: "${best:search.lr}"}', "needs after: search"],
  ['after: search, parameters: {lr: "${best:serch.lr}"}', "needs after: serch"],
  ['after: search, parameters: {lr: "${best:search.net.widht}"}', 'no parameter net.widht. Did you mean "net.width"?'],
  ['after: search, command: [train, "${best:search.lr}"]', "works only in a parameter's value"],
])("%s is refused", (later, reason) => {
  expect(() => stages(later)).toThrow(reason);
});
