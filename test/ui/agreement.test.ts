// The dashboard, the report and `sweep best` show one set of scores, also where seeds and folds were lost.
import { describe, expect, test } from "vitest";
import { Random } from "../../src/support/random.js";
import { trial } from "../report/samples.js";
import { sweep } from "../support/cli.js";
import { useChromium } from "../support/programs.js";
import { column, openSettled, serve, settled, texts, tips } from "./serving.js";

const chromium = useChromium();

/** As "lr fold seed". The best configuration lacks a seed of its easiest fold, and another lacks its hardest fold. */
const LOST = new Set(["4 2 1", "3 0 1", "3 0 2", "3 0 3", "2 1 2", "2 2 3"]);

const TRIALS = [1, 2, 3, 4].flatMap((lr) =>
  [0, 1, 2].flatMap((fold) =>
    [1, 2, 3].map((seed) => {
      const random = new Random("agreement", lr, fold, seed);
      const metrics = {
        dev: 50 + 3 * lr + 10 * fold + random.uniform(),
        test: 40 + 3 * lr + 10 * fold + random.uniform(),
      };
      const state = LOST.has(`${lr} ${fold} ${seed}`) ? "failed" : "completed";
      return trial({
        params: { lr },
        fold,
        seed,
        state,
        metrics: state === "failed" ? { dev: 99, test: 99 } : metrics,
      });
    }),
  ),
);

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

/** Worked out here, without the product's code: the mean and the standard deviation of the folds' means. */
function expected(lr: number, metric: string) {
  const own = TRIALS.filter(({ params, state }) => params.lr === lr && state === "completed");
  const folds = [0, 1, 2].map((fold) => own.filter((each) => each.fold === fold).map(({ metrics }) => metrics[metric]));
  const means = folds.filter(({ length }) => length > 0).map(mean);
  const squares = means.map((value) => (value - mean(means)) ** 2);
  return [mean(means), Math.sqrt((mean(squares) * means.length) / (means.length - 1))];
}

/** The numbers in `text` are the first of `values`, each to the digits that it is shown with. */
function expectShown(text: string, values: number[]) {
  const shown = text.match(/\d+(\.\d+)?/g)?.slice(0, values.length) ?? [];
  expect(shown, text).toHaveLength(values.length);
  expect(shown).toEqual(shown.map((number, at) => values[at].toFixed(number.split(".")[1]?.length ?? 0)));
}

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("every score is the same in the dashboard, the report and `sweep best`", async () => {
    const { url, cwd } = await serve(TRIALS);
    const { page } = await openSettled(chromium, `${url}?rows=configurations`);
    const order = (await column(page, "lr")).map(Number);
    expect([order[0], order.toSorted()]).toEqual([4, [1, 2, 3, 4]]);
    for (const metric of ["dev", "test"]) {
      for (const [at, cell] of (await column(page, metric)).entries()) expectShown(cell, expected(order[at], metric));
    }
    const [dev, test] = await texts(page, "#best .scores > span");
    expectShown(dev, expected(4, "dev"));
    expectShown(test, expected(4, "test"));
    for (const figure of ["history", "scatter"]) {
      const dots = await tips(page, figure);
      expect(dots).toHaveLength(4);
      for (const tip of dots)
        expectShown(tip.split("dev: ")[1], [expected(Number(tip.match(/lr: (\d)/)[1]), "dev")[0]]);
    }
    const verdict = await page.textContent("#best .outcome > .notes:last-child");
    await page.click("#best [data-id]");
    await settled(page);
    expectShown(
      await page.textContent("#configuration .settings >> nth=1"),
      ["dev", "test"].map((name) => expected(4, name)[0]),
    );

    const [printed, json] = await Promise.all([sweep(["best"], { cwd }), sweep(["best", "--json"], { cwd })]);
    const [headline, settings, ...sentences] = printed.stdout.trim().split(/\n */);
    expectShown(headline, [expected(4, "dev")[0]]);
    expect([settings, sentences.join(" ")]).toEqual(["lr=4", verdict]);
    const [{ metrics }] = JSON.parse(json.stdout);
    for (const name of ["dev", "test"]) expect(metrics[name]).toBeCloseTo(expected(4, name)[0], 10);

    await page.goto(`${url}report`);
    const cells = (label: string) => texts(page, `#best td[data-label="${label}"]`);
    expect((await cells("lr")).slice(0, 4).map(Number)).toEqual(order);
    for (const metric of ["dev", "test"]) {
      const shown = await cells(metric);
      for (const [at, lr] of order.entries()) expectShown(shown[at], expected(lr, metric));
    }
    const [, fair] = verdict.match(/a fair test of ([\d.]+\d)/);
    expect(Number.parseFloat((await cells("test"))[4])).toBeCloseTo(Number(fair), 1);
  });
});
