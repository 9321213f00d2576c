import { readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { generateSample } from "../../../src/coreference/corpus/sample/sample.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { withStore } from "../../../src/store/store.js";
import { cachePath } from "../../../src/support/machine/cache.js";
import { Random } from "../../../src/support/random.js";
import { provideRuntime } from "../../../src/tensor/install/runtime.js";
import { encodeSafetensors } from "../../../src/tensor/safetensors.js";
import { scratch, startSweep, sweep } from "../../support/cli.js";
import { startRedis } from "../../support/redis.js";
import { writeTinyEncoder } from "../pretrained/tiny-encoder.mjs";

const SPLITS = Object.entries(generateSample(4)).map(([split, documents]) => [split, documents.slice(0, 4)]);
const CORPUS = Object.fromEntries(
  SPLITS.map(([split, documents]) => [`my corpus/${split}/all.conll`, writeDocuments(documents, "conll")]),
);

function project(parameters: string, rest = "", files = {}) {
  const shared =
    "corpus: my corpus, embedding_size: 12, hidden: 12, scorer_size: 16, candidate_size: 12, learning_rate: 0.02";
  return scratch({ ...CORPUS, ...files, "s.yaml": `task: mentions\nparameters: {${shared}, ${parameters}}\n${rest}` });
}

async function succeed(args: string[], cwd: string, env = {}) {
  const result = await sweep(args, { cwd, env });
  expect(result.status, result.stderr).toBe(0);
  return result;
}

async function trialsOf(cwd: string, ...args: string[]) {
  return JSON.parse((await succeed(["export", "--format", "json", ...args], cwd)).stdout);
}

async function scoreOf(cwd: string, trial, ...flags: string[]) {
  const { stdout } = await succeed(["predict", trial.id.slice(0, 8), "my corpus/test", ...flags], cwd);
  writeFileSync(join(cwd, "response"), stdout);
  return JSON.parse(
    (await succeed(["score", "my corpus/test", "response", "--singletons", "drop", "--json"], cwd)).stdout,
  );
}

test("sweep score on sweep predict's output gives each resolver's stored test figures", async () => {
  const experiments = "experiments: {span: {parameters: {model: span}}, tagger: {parameters: {model: tagger}}}\n";
  const cwd = project("resolver: true, epochs: 8, tau: [0.1, 0.4]", experiments, {
    "story.txt": "Ann saw Bo. She waved at him.",
  });
  await succeed(["run", "s.yaml"], cwd);
  const [span, tagger] = await trialsOf(cwd);
  for (const trial of [span, tagger]) {
    const { conll, mentions, ...others } = await scoreOf(cwd, trial);
    expect(conll).toBeGreaterThan(1);
    expect(conll).toBeCloseTo(trial.metrics["test/conll_f1"], 9);
    for (const [name, { f1 }] of Object.entries({ mention: mentions, ...others })) {
      expect(f1).toBeCloseTo(trial.metrics[`test/${name}_f1`], 9);
    }
  }
  const other = span.by_tau.find(({ tau }) => tau !== span.tau);
  const atOther = await scoreOf(cwd, span, "--tau", String(other.tau), "--format", "conllu");
  expect(atOther.conll).toBeCloseTo(other.metrics["test/conll_f1"], 9);

  const { stdout } = await succeed(["predict", span.id, "story.txt", "--format", "jsonlines"], cwd);
  expect(JSON.parse(stdout).sentences.map((words) => words.join(" "))).toEqual(["Ann saw Bo .", "She waved at him ."]);
  const refused = await sweep(["predict", tagger.id, "story.txt", "--tau", "0.3"], { cwd });
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining("has no threshold")]);
});

test("new thresholds score the stored model without training it again", async () => {
  const cwd = project("epochs: 2, tau: [0.1, 0.5]");
  await succeed(["run", "s.yaml"], cwd);
  const [first] = await trialsOf(cwd);
  await succeed(["run", "s.yaml", "--set", "tau=[0.1, 0.05]"], cwd);
  const [second] = await trialsOf(cwd);
  // Two trainings never take the very same time.
  expect(second.steps).toEqual(first.steps);
  expect(second.by_tau.map(({ tau }) => tau)).toEqual([0.05, 0.1]);
  expect(second.by_tau[1]).toEqual(first.by_tau[0]);
});

test("contextual vectors and a file of word vectors feed the encoder, in training and in prediction", async () => {
  // These vectors give the answer away, so a model that reads them in step with the words finds the short mentions.
  const random = new Random(1);
  const arrays = SPLITS.flatMap(([, documents]) => documents).map(({ id, sentences, clusters }) => {
    const values = Float32Array.from({ length: sentences.flat().length * 2 }, () => random.normal() / 10);
    for (const [start, end] of clusters.filter(({ length }) => length > 1).flat())
      [values[2 * start], values[2 * end + 1]] = [9, 9];
    return [id, { shape: [values.length / 2, 2], values }];
  });
  const files = {
    "context.safetensors": encodeSafetensors(Object.fromEntries(arrays), {}),
    "short.safetensors": encodeSafetensors(
      { ...Object.fromEntries(arrays), [arrays[0][0]]: { shape: [1, 2], values: new Float32Array(2) } },
      {},
    ),
    "vectors.txt": "the 1 0 0\nshe 0 1 0\nzebra 0 0 1\n",
    "zebra.txt": "The zebra ran.\n",
  };
  const cwd = project("epochs: 10, window: 12, vectors: vectors.txt, context: [none, context.safetensors]", "", files);
  await succeed(["run", "s.yaml"], cwd);
  const [without, withContext] = await trialsOf(cwd);
  expect(withContext.metrics["test/mention_f1"]).toBeGreaterThan(without.metrics["test/mention_f1"] + 10);

  const predict = ["predict", withContext.id, "my corpus/test", "--format", "jsonlines", "--vectors", "vectors.txt"];
  expect((await sweep(predict, { cwd })).stderr).toContain("--context");
  const { stdout } = await succeed([...predict, "--context", "context.safetensors"], cwd);
  const found = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).clusters.length);
  expect(found).toEqual(
    withContext.by_tau.find(({ tau }) => tau === 0.5).counts["test/mention"].map((tally) => tally[3]),
  );

  const newWords = ["predict", without.id, "zebra.txt"];
  const lacking = await sweep(newWords, { cwd });
  expect([lacking.status, lacking.stderr]).toEqual([2, expect.stringContaining("Name that file with --vectors")]);
  expect((await succeed([...newWords, "--lenient"], cwd)).stdout).toContain("zebra");

  const refused = await sweep(["run", "s.yaml", "--set", "context=short.safetensors"], { cwd });
  expect([refused.status, refused.stderr]).toEqual([
    2,
    expect.stringMatching(/short.safetensors: tensor .* one row a word/),
  ]);
});

test("a worker needs no copy of the encoder, and sweep predict finds it, wherever it has moved to", async () => {
  const experiments =
    "experiments: {frozen: {parameters: {encoder_layers: [1, 2]}}, tuned: {parameters: {tuned_layers: 1}}}\n";
  const settings = "encoder: tiny, resolver: true, antecedents_from: document, word_match: true, epochs: 8, tau: [0.2]";
  const cwd = project(settings, experiments, { "story.txt": `Ann saw \u200b Bo. She said ${"a".repeat(99)}.` });
  writeTinyEncoder(join(cwd, "tiny"), "bert");
  const { url } = await startRedis();
  startSweep(["worker", "--redis", url], { cwd: scratch() });
  await succeed(["run", "s.yaml", "--redis", url], cwd);
  const trials = await trialsOf(cwd);
  expect(trials).toHaveLength(2);
  for (const trial of trials) {
    const { conll } = await scoreOf(cwd, trial);
    expect(conll).toBeGreaterThan(1);
    expect(conll).toBeCloseTo(trial.metrics["test/conll_f1"], 9);
  }

  renameSync(join(cwd, "tiny"), join(cwd, "moved"));
  writeTinyEncoder(join(cwd, "other"), "bert", { seed: 2 });
  const predict = ["predict", trials[1].id, "story.txt", "--format", "brackets"];
  expect((await sweep(predict, { cwd })).stderr).toMatch(/needs its encoder.*--encoder/);
  expect((await sweep([...predict, "--encoder", "other"], { cwd })).stderr).toContain(
    "not those of this model's encoder",
  );
  expect((await succeed([...predict, "--encoder", "moved"], cwd)).stdout).toContain("Ann");
  const { stdout } = await succeed(["run", "s.yaml", "--set", "encoder=moved", "--dry-run"], cwd);
  expect(stdout).toMatch(/2 (already|reused|done|finished)/);
}, 400_000);

test("a model killed in training carries on, on a worker with an empty cache, to the numbers of an unbroken run", async () => {
  const cwd = project("resolver: true, rho: 0.1, epochs: 25, tau: [0.2, 0.4]");
  const { url } = await startRedis();
  const firstWorker = startSweep(["worker", "--redis", url, "--threads", "1"], { cwd: scratch() });
  const run = startSweep(["run", "s.yaml", "--redis", url], { cwd });
  // Read in this process, since the epochs are over in less time than a few commands take to start.
  const stepsSoFar = () =>
    withStore(join(cwd, ".sweep"), { readOnly: true }, (store) => store.results().trials[0].steps);
  await vi.waitFor(async () => expect((await stepsSoFar()).length).toBeGreaterThan(2), {
    timeout: 90_000,
    interval: 20,
  });
  firstWorker.child.kill("SIGKILL");
  const beforeKill = await stepsSoFar();

  const env = { SWEEP_CACHE: scratch() };
  // Compiling them again takes longer than all the rest, and has a test of its own.
  symlinkSync(cachePath("kernels"), join(env.SWEEP_CACHE, "kernels"));
  startSweep(["worker", "--redis", url, "--threads", "2"], { cwd: scratch(), env });
  await succeed(["run", "s.yaml", "--dir", "unbroken"], cwd);
  expect((await run.done).status).toBe(0);

  const [[resumed], [unbroken]] = [await trialsOf(cwd), await trialsOf(cwd, "--dir", "unbroken")];
  expect(beforeKill.length).toBeLessThan(25);
  expect(resumed.steps[0]).toEqual(beforeKill[0]);
  expect(resumed.runtime.backend).toBe((await provideRuntime(() => {})).backend);
  const numbers = ({ metrics, by_tau, steps }) =>
    JSON.stringify([metrics, by_tau, steps], (key, value) => (key === "train/tokens_per_second" ? undefined : value));
  expect(numbers(resumed)).toBe(numbers(unbroken));
}, 400_000);

test("sweep init copies the shipped sweep files, and keeps one that was edited", async () => {
  const cwd = scratch();
  await succeed(["init"], cwd);
  const { stdout } = await succeed(["run", "sweeps/soft-target.yaml", "--dry-run"], cwd);
  expect(stdout).toContain("span-soft");
  writeFileSync(join(cwd, "sweeps/soft-target.yaml"), "mine");
  expect((await succeed(["init"], cwd)).stderr).toContain("Kept");
  expect(readFileSync(join(cwd, "sweeps/soft-target.yaml"), "utf8")).toBe("mine");
});
