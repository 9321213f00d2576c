// Records the learning curves that seeds.ts draws on: a small network learns on OntoGUM which words begin a mention,
// from the word and its neighbours, at each point of a grid and with each seed. About four minutes on one core.
//   node dist/bench/search/record-curves.js > bench/search/curves.json
import { loadCorpus } from "../../src/coreference/corpus/load.js";
import { Random } from "../../src/support/random.js";

type Documents = Awaited<ReturnType<typeof loadCorpus>>["corpus"]["train"];
type Settings = Record<keyof typeof PARAMETERS, number>;

interface Example {
  window: number[];
  label: number;
}

const PARAMETERS = { lr: [0.003, 0.01, 0.03, 0.1], hidden: [4, 12, 32], dropout: [0, 0.25, 0.5] };
const SEEDS = [1, 2, 3];
const EPOCHS = 27;
const WORDS_AN_EPOCH = 10_000;
/** One dev word in this many is scored. */
const DEV_STRIDE = 3;
const WIDTH = 10;
const INPUTS = 3 * WIDTH;

/** Words seen fewer than four times in training share an id by their case and last two letters. */
function vocabularyOf(documents: Documents): { ids: Map<string, number>; idOf(word?: string): number } {
  const counts = new Map<string, number>();
  for (const word of documents.flatMap(({ sentences }) => sentences.flat()))
    counts.set(word, (counts.get(word) ?? 0) + 1);
  const ids = new Map([["", 0]]);
  const idOf = (word = ""): number => {
    const key = word === "" || (counts.get(word) ?? 0) >= 4 ? word : `${/^\p{Lu}/u.test(word)} ${word.slice(-2)}`;
    if (!ids.has(key)) ids.set(key, ids.size);
    return ids.get(key) as number;
  };
  return { ids, idOf };
}

function examplesOf(documents: Documents, idOf: (word?: string) => number): Example[] {
  return documents.flatMap(({ sentences, clusters }) => {
    const starts = new Set(clusters.flat().map(([start]) => start));
    const windows = sentences.flatMap((words) => words.map((_, at) => [at - 1, at, at + 1].map((i) => idOf(words[i]))));
    return windows.map((window, position) => ({ window, label: Number(starts.has(position)) }));
  });
}

function createNetwork(
  words: number,
  { lr, hidden, dropout }: Settings,
  random: Random,
): { learn(example: Example): void; loss(example: Example): number } {
  const weights = (length: number, scale: number): Float64Array =>
    Float64Array.from({ length }, () => scale * random.normal());
  const embeddings = weights(words * WIDTH, 0.1);
  const first = weights(hidden * INPUTS, Math.sqrt(2 / INPUTS));
  const second = weights(hidden, Math.sqrt(1 / hidden));
  const [biases, units, input, inputGradient] = [hidden, hidden, INPUTS, INPUTS].map((size) => new Float64Array(size));
  const rows = new Int32Array(INPUTS);
  let bias = 0;

  function forward(window: number[], dropped: number): number {
    for (let i = 0; i < INPUTS; i++) {
      rows[i] = window[(i / WIDTH) | 0] * WIDTH + (i % WIDTH);
      input[i] = embeddings[rows[i]];
    }
    let logit = bias;
    for (let unit = 0; unit < hidden; unit++) {
      units[unit] = 0;
      if (dropped > 0 && random.uniform() < dropped) continue;
      let sum = biases[unit];
      for (let i = 0; i < INPUTS; i++) sum += first[unit * INPUTS + i] * input[i];
      units[unit] = Math.max(0, sum) / (1 - dropped);
      logit += second[unit] * units[unit];
    }
    return 1 / (1 + Math.exp(-logit));
  }

  function learn({ window, label }: Example): void {
    const step = lr * (forward(window, dropout) - label);
    inputGradient.fill(0);
    bias -= step;
    for (let unit = 0; unit < hidden; unit++) {
      if (units[unit] === 0) continue;
      const unitStep = (step * second[unit]) / (1 - dropout);
      second[unit] -= step * units[unit];
      biases[unit] -= unitStep;
      for (let i = 0; i < INPUTS; i++) {
        inputGradient[i] += unitStep * first[unit * INPUTS + i];
        first[unit * INPUTS + i] -= unitStep * input[i];
      }
    }
    for (let i = 0; i < INPUTS; i++) embeddings[rows[i]] -= inputGradient[i];
  }

  return { learn, loss: ({ window, label }) => -Math.log(Math.abs(1 - label - forward(window, 0))) };
}

const { corpus, credit } = await loadCorpus("ontogum", { directory: ".", notify: console.error });
const { ids, idOf } = vocabularyOf(corpus.train);
const train = examplesOf(corpus.train, idOf);
const dev = examplesOf(corpus.dev, idOf).filter((_, at) => at % DEV_STRIDE === 0);

function curveOf(params: Settings, seed: number): number[] {
  const random = new Random(seed, JSON.stringify(params));
  const network = createNetwork(ids.size, params, random);
  return Array.from({ length: EPOCHS }, () => {
    for (let word = 0; word < WORDS_AN_EPOCH; word++) network.learn(random.pick(train));
    return Number((dev.reduce((sum, example) => sum + network.loss(example), 0) / dev.length).toFixed(4));
  });
}

const grid = PARAMETERS.lr.flatMap((lr) =>
  PARAMETERS.hidden.flatMap((hidden) => PARAMETERS.dropout.map((dropout) => ({ lr, hidden, dropout }))),
);
const trials = grid.flatMap((params) =>
  SEEDS.map((seed) => JSON.stringify({ params, seed, curve: curveOf(params, seed) })),
);
const about = { command: "node bench/search/record-curves.js", metric: "dev log loss", data: credit };
const head = JSON.stringify({ ...about, parameters: PARAMETERS, seeds: SEEDS }).slice(0, -1);
console.log(`${head},"trials":[\n${trials.join(",\n")}\n]}`);
