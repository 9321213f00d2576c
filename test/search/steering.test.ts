// `when`, `constraints` and `start`, under every method.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createSearch } from "../../src/search/create.js";
import { domainOf } from "../../src/search/domain.js";
import { plannedTrials } from "../../src/search/plan.js";
import { refusal } from "../spec/support.js";
import { distinct, finish, paramsOf, searchOf, specOf } from "./support.js";

const FINITE = `constraints: ["batch * steps <= 64", "momentum < 0.9 || batch == 8"]
parameters:
  momentum: {values: [0.5, 0.9], when: {optimizer: sgd}}
  optimizer: [adam, sgd]
  batch: [8, 16, 32]
  steps: {min: 1, max: 4}`;
/** Ten pairs of batch and steps for adam and for a momentum of 0.5, and four for 0.9. */
const FINITE_SIZE = 24;
const isAllowed = ({ optimizer, momentum, batch, steps }) =>
  batch * steps <= 64 && (optimizer === "sgd" ? momentum === 0.5 || (momentum === 0.9 && batch === 8) : !momentum);
const gridOf = (lines: string, set: string[] = []) => paramsOf(searchOf(lines, { set }).ask(1));

describe.each(["grid", "random", "sobol", "bayes", "gp"])("%s", (method) => {
  test("proposes each allowed configuration once, those of start first", () => {
    const start = "start: [{optimizer: sgd, momentum: 0.9, batch: 8, steps: 3}, {momentum: 0.5, batch: 32}]";
    const params = paramsOf(finish(searchOf(`method: ${method}\n${start}\n${FINITE}`), ({ batch }) => batch, 3));
    expect([params.length, distinct(params), params.every(isAllowed)]).toEqual([FINITE_SIZE, FINITE_SIZE, true]);
    expect(params.slice(0, 2)).toMatchObject([
      { optimizer: "sgd", momentum: 0.9, batch: 8, steps: 3 },
      { optimizer: "sgd", momentum: 0.5, batch: 32 },
    ]);
  });

  test.skipIf(method === "grid")("keeps to conditions and constraints over ranges, and resumes", () => {
    const file = `method: ${method}
run_cap: 24
start: [{x: 0.25}]
constraints: ["x + y <= 0.6", "net.width > 10 * x"]
parameters:
  x: {min: 0.0, max: 1}
  y: {min: 0.0, max: 1}
  deep: [true, false]
  net: {when: {deep: true}, parameters: {width: {min: 0.0, max: 9}}}`;
    const run = (options = {}) => paramsOf(finish(searchOf(file, options), ({ x, y }) => -x - y));
    const params = run();
    expect([distinct(params), params[0].x, distinct(params.map(({ deep }) => deep))]).toEqual([24, 0.25, 2]);
    for (const { x, y, deep, net } of params) {
      expect(x + y).toBeLessThanOrEqual(0.6 + 1e-12);
      expect(deep ? net.width > 10 * x : net === undefined).toBe(true);
    }
    expect(run({ earlier: params.slice(0, 15) })).toEqual(params);
  });
});

test("a grid and its count agree with filtering every combination", () => {
  const property = fc.property(
    fc.integer({ min: 2, max: 12 }),
    fc.subarray([1, 2, 3], { minLength: 1 }),
    (most, on) => {
      const spec = specOf(`seeds: [1, 2]\nfolds: 3\nconstraints: ["a * b + c <= ${most} + 1"]
parameters: {c: {values: [1, 5], when: {b: [${on}]}}, a: [1, 2, 3], free: [x, y], b: [1, 2, 3]}`);
      const pairs = [1, 2, 3].flatMap((a) => [1, 2, 3].map((b) => ({ a, b })));
      const expected = pairs
        .flatMap(({ a, b }) => (on.includes(b) ? [1, 5].filter((c) => a * b + c <= most + 1) : [0]))
        .flatMap(() => ["x", "y"]);
      const proposals = createSearch(spec, spec.experiments[0]).ask(1);
      expect([distinct(paramsOf(proposals)), proposals.length]).toEqual([expected.length, 6 * expected.length]);
      expect(plannedTrials(spec, spec.experiments[0])).toBe(proposals.length);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test("many constraints together are still met by chance", () => {
  const names = [..."abcdefghijkl"];
  const file = `method: random\nrun_cap: 20\nconstraints: [${names.map((name) => `${name} < 0.1`)}]
parameters: {${names.map((name) => `${name}: {min: 0.0, max: 1}`)}}`;
  expect(gridOf(file).map((params) => Math.max(...Object.values(params)) < 0.1)).toEqual(Array(20).fill(true));
});

test("probes are allowed, and hold every value and each parameter's absence", () => {
  const { probes } = domainOf(specOf(FINITE).experiments[0]);
  expect(probes.every(isAllowed)).toBe(true);
  const counts = ["optimizer", "momentum", "batch"].map((name) => distinct(probes.map((params) => params[name])));
  expect(counts).toEqual([2, 3, 3]);
});

describe("when", () => {
  test("a parameter is absent where its parent is, and a range that is never present suits a grid", () => {
    const file = "parameters: {a: [0, 1], b: {values: [0, 1], when: {a: 1}}, c: {min: 0.0, max: 1, when: {b: 0}}}";
    expect(gridOf(file, ["a=0"])).toEqual([{ a: 0 }]);
    expect(refusal(() => gridOf(file))).toMatch(/c has no end of values/);
  });

  test("warns of a value that the parent never has", () => {
    const { warnings } = searchOf("parameters:\n  a: [adam, sgd]\n  b: {value: 1, when: {a: sdg}}");
    expect(warnings).toEqual([expect.stringMatching(/toy.yaml:5: b depends on a being "sdg", which it never is/)]);
  });

  test.each([
    ["{a: {values: [0, 1], when: {b: 1}}, b: {values: [0, 1], when: {a: 1}}}", /a depends on b depends on a/],
    ["{alpha: [0, 1], b: {value: 1, when: {alpah: 1}}}", /Did you mean "alpha"/],
    ["{a: {min: 0.0, max: 1}, b: {value: 1, when: {a: 1}}}", /which is a range/],
  ])("refuses %s", (parameters, message) => {
    expect(refusal(() => searchOf(`parameters: ${parameters}\nmethod: random\nrun_cap: 2`))).toMatch(message);
  });
});

describe("constraints", () => {
  const fileWith = (expression: string) =>
    `constraints: [${JSON.stringify(expression)}]\nparameters: {x: [1, 2, 3, 4], drop-rate: 0.1, kind: a, g: {parameters: {n: 2}}}`;

  test.each([
    ["x % 2 == 0 and not (x > 3)", [2]],
    ["x in [1, 4] or x === g.n", [1, 2, 4]],
    ["x not in [1, 4] && kind != 'b'", [2, 3]],
    ["drop_rate * x <= 0.3", [1, 2, 3]],
    ["2 ** x > max(3, abs(-x), sqrt(16))", [3, 4]],
    ["(x > 2) == True", [3, 4]],
  ])("%s", (expression, expected) => {
    expect(gridOf(fileWith(expression)).map(({ x }) => x)).toEqual(expected);
  });

  test.each([
    ["x > 9", /no configuration satisfies the constraint "x > 9"/],
    ["knid == 'a'", /Did you mean "kind"/],
    ["x = 2", /cannot be read.*write ==/],
    ["x + 1", /gives 2, not true or false/],
    ["1 < x < 3", /Join comparisons with &&/],
    ["kind > 1", /applies > to "a"/],
    ["x ^ 2 < 4", /write \*\*/],
    ["sqr(x) < 4", /Did you mean "sqrt"/],
    ["x > 1, x < 3", /must be one comparison/],
    ["x.constructor.constructor('return 1')()", /not a known function/],
    ["1 < 2", /names no parameter/],
  ])("refuses %s", (expression, message) => {
    const refused = refusal(() => gridOf(fileWith(expression)));
    expect([refused.split(" ")[0], refused]).toEqual(["toy.yaml:3:", expect.stringMatching(message)]);
  });

  test("refuses those that no draw satisfies together", () => {
    const file = 'constraints: ["x > 0.6", "x < 0.5"]\nmethod: bayes\nparameters: {x: {min: 0.0, max: 1}}';
    expect(refusal(() => searchOf(file))).toMatch(/^toy.yaml:3: none of .* "x > 0.6" and "x < 0.5" together/);
  });
});

describe("start", () => {
  test.each([
    ["{btach: 8}", /Did you mean "batch"/],
    ["{batch: 9}", /batch is 9, which is not among its values \(8, 16, 32\)/],
    ["{batch: 32, steps: 4}", /breaks the constraint "batch \* steps <= 64"/],
  ])("refuses %s", (entry, message) => {
    const refused = refusal(() => searchOf(`start: [${entry}]\n${FINITE}`));
    expect([refused.split(" ")[0], refused]).toEqual(["toy.yaml:3:", expect.stringMatching(message)]);
  });

  test("gives way, with a warning, to a parameter fixed by --set", () => {
    const search = searchOf(`start: [{optimizer: sgd, momentum: 0.5, batch: 16}]\n${FINITE}`, {
      set: ["optimizer=adam"],
    });
    expect(search.ask(1)[0].params).toEqual({ optimizer: "adam", batch: 16, steps: expect.any(Number) });
    expect(search.warnings.join()).toMatch(/one value is used.*gives momentum, but its when does not hold/);
  });

  test("an entry added to a search under way comes next, and counts towards run_cap", () => {
    const file = "method: bayes\nrun_cap: 3\nstart: [{x: 0.5}, {x: 0.7}]\nparameters: {x: {min: 0.0, max: 1}}";
    const earlier = [{ x: 0.1 }, { x: 0.5 }];
    expect(paramsOf(finish(searchOf(file, { earlier }), ({ x }) => x))).toEqual([...earlier, { x: 0.7 }]);
  });
});

test("whole floats keep their type, and count as the numbers that they are", () => {
  const spec = specOf("method: bayes\nconstraints: [x >= 1]\nstart: [{x: 2, y: 1}]\nparameters: {x: 0, y: 0}");
  const space = {
    x: { values: [0.5, { $float: 1 }, { $float: 2 }] },
    y: { distribution: "uniform", min: 0, max: 1, float: true },
  };
  const search = createSearch(spec, { ...spec.experiments[0], space }, [{ x: 1, y: 0.5 }]);
  expect(paramsOf([...search.ask(1), ...search.ask(1)])).toEqual([
    { x: { $float: 1 }, y: 0.5 },
    { x: { $float: 2 }, y: { $float: 1 } },
  ]);
});
