// Trains a network with one hidden layer to tell two noisy spirals apart, and prints its losses after each epoch.
import { parseArgs } from "node:util";

const names = ["lr", "hidden", "activation", "weight_decay"];
const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: "string" }])) });
const [lr, hidden, decay] = [values.lr, values.hidden, values.weight_decay].map(Number);
const activate = values.activation === "relu" ? (sum) => Math.max(0, sum) : Math.tanh;
const slope = values.activation === "relu" ? (output) => Number(output > 0) : (output) => 1 - output ** 2;

// The data is the same for every seed. The seed sets the first weights and the order of the examples.
let state = 1;
function uniform() {
  state = (state * 48271) % 2147483647;
  return state / 2147483647;
}
const centred = () => 2 * uniform() - 1;
const [train, val, test] = [400, 400, 400].map((length) =>
  Array.from({ length }, (_, at) => {
    const [label, turn] = [at % 2, 0.5 + 6 * uniform()];
    const point = [Math.cos, Math.sin].map((wave) => (turn * wave(turn + Math.PI * label)) / 3 + 0.3 * centred());
    return { input: [...point, 1], label };
  }),
);
state += Number(process.env.SWEEP_SEED ?? 1);
const units = Array.from({ length: hidden }, () => ({ inward: [centred(), centred(), centred()], outward: 0 }));

function forward(input) {
  const outputs = units.map(({ inward }) => activate(inward.reduce((sum, weight, at) => sum + weight * input[at], 0)));
  const logit = outputs.reduce((sum, output, at) => sum + output * units[at].outward, 0);
  return { outputs, probability: 1 / (1 + Math.exp(-logit)) };
}

function lossOn(examples) {
  const right = examples.map(({ input, label }) => Math.abs(1 - label - forward(input).probability));
  return right.reduce((sum, probability) => sum - Math.log(probability + 1e-9), 0) / examples.length;
}

for (let step = 1; step <= 30; step++) {
  for (const _ of train) {
    const { input, label } = train[Math.floor(uniform() * train.length)];
    const { outputs, probability } = forward(input);
    const error = probability - label;
    for (const [at, unit] of units.entries()) {
      const share = error * unit.outward * slope(outputs[at]);
      unit.inward = unit.inward.map((weight, from) => weight - lr * (share * input[from] + decay * weight));
      unit.outward -= lr * (error * outputs[at] + decay * unit.outward);
    }
  }
  console.log(JSON.stringify({ step, train_loss: lossOn(train), val_loss: lossOn(val), test_loss: lossOn(test) }));
}
