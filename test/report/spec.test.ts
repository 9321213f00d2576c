import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSpec } from "../../src/spec/load.js";
import { scratch } from "../support/cli.js";

const HEAD = `name: toy
method: grid
command: [node, train.js]
experiments: {plain: {parameters: {x: 1}}, soft: {parameters: {x: 2}}}
report:
`;
const table = (row: string, name = "t") =>
  `  tables:\n  - name: ${name}\n    columns: [{metric: f1}]\n    rows:\n    - {experiment: plain}\n    - ${row}\n`;
const figure = (keys: string) => `  figures:\n  - {name: f, ${keys}, lines: [{experiment: plain}]}\n`;

test.each([
  [table("{experiment: sotf}"), /:11: .*Did you mean "soft"/],
  [table("{experiment: soft, baseline: plian}"), /:11: .*no other row of this table\. Did you mean "plain"/],
  [table("{experiment: soft, lable: x}"), /:11: .*Did you mean "label"/],
  [table("{experiment: soft, reference: [1, 2]}"), /:11: .*one a column/],
  [table("{experiment: soft, reference: [1]}"), /:11: .*to say whose it is/],
  [table("{experiment: soft}", "Results"), /:7: .*"Results" is taken/],
  [table("{experiment: soft}", "../t"), /:7: .*since it names files/],
  [figure("kind: histroy"), /:7: .*Did you mean "history"/],
  [figure("kind: history, x: steps"), /:7: .*trials or time/],
  ["  figures: [{name: f, kind: steps}]", /:6: .*needs lines/],
  ["  tables: [{name: t, columns: [{metric: f1}]}]", /:6: .*needs rows/],
  [figure("kind: parameter"), /:7: .*needs x/],
  [figure("kind: family, y: recall"), /:7: .*needs y with one \*/],
])("a bad report key is refused at its line (%#)", (report, message) => {
  expect(() => loadSpec(join(scratch({ "toy.yaml": HEAD + report }), "toy.yaml"), {})).toThrow(message);
});
