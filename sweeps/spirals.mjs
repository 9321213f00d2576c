// A trial of spirals.yaml. It takes its parameters as flags and its seed from SWEEP_SEED, and prints a JSON line an epoch.
import { parseArgs } from "node:util";

const flag = { type: "string" };
const { values } = parseArgs({ options: { lr: flag, hidden: flag, activation: flag, epochs: flag } });
const [lr, hidden, epochs] = [values.lr, values.hidden, values.epochs].map(Number);
const { activate, slope } = {
  tanh: { activate: Math.tanh, slope: (output) => 1 - output ** 2 },
  relu: { activate: (sum) => Math.max(0, sum), slope: (output) => Number(output > 0) },
}[values.activation];

/** Uniform in [-1, 1). */
function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state / 2 ** 31;
  };
}

function spirals(count, random) {
  return Array.from({ length: count }, (_, index) => {
    const [label, radius] = [index % 2, 1.6 + 1.4 * random()];
    const angle = 2.5 * radius + Math.PI * label + 0.9 * (random() + random());
    return { input: [radius * Math.cos(angle), radius * Math.sin(angle), 1], label };
  });
}

const [train, dev, test] = [-1, -2, -3].map((split) => spirals(600, generator(split)));
const random = generator(Number(process.env.SWEEP_SEED ?? 1));
const units = Array.from({ length: hidden }, () => ({
  weights: [random(), random(), random()],
  out: random() / hidden,
}));

function forward(input) {
  const outputs = units.map(({ weights }) => activate(weights.reduce((sum, weight, i) => sum + weight * input[i], 0)));
  const logit = outputs.reduce((sum, output, at) => sum + output * units[at].out, 0);
  return { outputs, probability: 1 / (1 + Math.exp(-logit)) };
}

function learn({ input, label }) {
  const { outputs, probability } = forward(input);
  const step = lr * (probability - label);
  for (const [at, unit] of units.entries()) {
    for (const i of input.keys()) unit.weights[i] -= step * unit.out * slope(outputs[at]) * input[i];
    unit.out -= step * outputs[at];
  }
}

function evaluate(split, examples) {
  const likelihoods = examples.map(({ input, label }) => Math.abs(1 - label - forward(input).probability));
  return {
    [`${split}/loss`]: likelihoods.reduce((sum, p) => sum - Math.log(Math.max(p, 1e-12)), 0) / examples.length,
    [`${split}/accuracy`]: likelihoods.filter((p) => p > 0.5).length / examples.length,
  };
}

for (let step = 1; step <= epochs; step++) {
  train.forEach(learn);
  console.log(JSON.stringify({ step, ...evaluate("dev", dev), ...evaluate("test", test) }));
}
