// Test functions to minimize, each with its least value and its space as a sweep file would give it.
import type { Params } from "../../src/task/task.js";

type Range = [min: number, max: number];

interface TestFunction<Value = number> {
  parameters: object;
  least: number;
  value(params: Params): Value;
}

export interface TradeOff {
  parameters: object;
  losses(params: Params): number[];
  reference: number[];
  most: number;
}

const { abs, cos, exp, log10, log2, PI, sin, sqrt } = Math;
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

function box<Value>(ranges: Range[], value: (x: number[]) => Value, least = 0): TestFunction<Value> {
  const parameters = Object.fromEntries(
    ranges.map(([min, max], at) => [`x${at}`, { distribution: "uniform", min, max }]),
  );
  return { parameters, least, value: (params) => value(ranges.map((_, at) => Number(params[`x${at}`]))) };
}

const cube = (dimensions: number, min: number, max: number): Range[] => Array(dimensions).fill([min, max]);

const branin = ([x, y]: number[]): number =>
  (y - (5.1 * x * x) / (4 * PI * PI) + (5 * x) / PI - 6) ** 2 + 10 * (1 - 1 / (8 * PI)) * cos(x) + 10;

// biome-ignore format: a table
const HARTMANN = [
  { height: 1.0, widths: [10, 3, 17, 3.5, 1.7, 8], centre: [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886] },
  { height: 1.2, widths: [0.05, 10, 17, 0.1, 8, 14], centre: [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991] },
  { height: 3.0, widths: [3, 3.5, 1.7, 10, 17, 8], centre: [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.665] },
  { height: 3.2, widths: [17, 8, 0.05, 10, 0.1, 14], centre: [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381] },
];
const hartmann = (x: number[]): number =>
  -sum(
    HARTMANN.map(({ height, widths, centre }) => height * exp(-sum(x.map((v, i) => widths[i] * (v - centre[i]) ** 2)))),
  );

const rosenbrock = (x: number[]): number =>
  sum(x.slice(1).map((next, i) => 100 * (next - x[i] ** 2) ** 2 + (1 - x[i]) ** 2));

const ackley = (x: number[]): number =>
  20 +
  Math.E -
  20 * exp(-0.2 * sqrt(sum(x.map((v) => v * v)) / x.length)) -
  exp(sum(x.map((v) => cos(2 * PI * v))) / x.length);

const styblinskiTang = (x: number[]): number => sum(x.map((v) => v ** 4 - 16 * v * v + 5 * v)) / 2;

const rastrigin = (x: number[]): number => sum(x.map((v) => 10 + v * v - 10 * cos(2 * PI * v)));

function levy(x: number[]): number {
  const w = x.map((v) => 1 + (v - 1) / 4);
  const inner = w.slice(0, -1).map((v) => (v - 1) ** 2 * (1 + 10 * sin(PI * v + 1) ** 2));
  return sin(PI * w[0]) ** 2 + sum(inner) + (w[w.length - 1] - 1) ** 2 * (1 + sin(2 * PI * w[w.length - 1]) ** 2);
}

const griewank = (x: number[]): number =>
  1 + sum(x.map((v) => v * v)) / 4000 - x.reduce((product, v, i) => product * cos(v / sqrt(i + 1)), 1);

const camel = ([x, y]: number[]): number => (4 - 2.1 * x * x + x ** 4 / 3) * x * x + x * y + (4 * y * y - 4) * y * y;

/** Shaped like a model's settings: each optimizer has its own best learning rate. */
const OPTIMIZERS: Record<string, number[]> = {
  sgd: [-1, 0.3],
  adam: [-3.2, 0],
  rmsprop: [-3.8, 0.15],
  adagrad: [-1.8, 0.5],
};
const ACTIVATIONS: Record<string, number> = { tanh: 0.2, relu: 0.05, gelu: 0, sigmoid: 0.6 };
const mixed: TestFunction = {
  parameters: {
    optimizer: { values: Object.keys(OPTIMIZERS) },
    activation: { values: Object.keys(ACTIVATIONS) },
    lr: { distribution: "log_uniform_values", min: 1e-5, max: 1 },
    layers: { distribution: "int_uniform", min: 1, max: 8 },
    dropout: { distribution: "uniform", min: 0, max: 0.8 },
  },
  least: 0,
  value({ optimizer, activation, ...numbers }) {
    const { lr, layers, dropout } = numbers as Record<string, number>;
    const [bestRate, penalty] = OPTIMIZERS[String(optimizer)];
    const fit = 0.5 * (log10(lr) - bestRate) ** 2 + 0.4 * abs(log2(layers / 3)) + 4 * (dropout - 0.05 * layers) ** 2;
    return penalty + ACTIVATIONS[String(activation)] + fit;
  },
};

// Ranges that usually centre on the optimum are moved off it, since a sampler may favour the middle.
export const FUNCTIONS: Record<string, TestFunction> = {
  Branin: box(
    [
      [-5, 10],
      [0, 15],
    ],
    branin,
    5 / (4 * PI),
  ),
  "Hartmann-6": box(cube(6, 0, 1), hartmann, -3.322368011415515),
  "Rosenbrock-4": box(cube(4, -5, 10), rosenbrock),
  "Ackley-5": box(cube(5, -15, 30), ackley),
  Mixed: mixed,
  "Styblinski-Tang-5": box(cube(5, -5, 5), styblinskiTang, -39.16616570377142 * 5),
  "Rastrigin-4": box(cube(4, -3.12, 7.12), rastrigin),
  "Levy-10": box(cube(10, -6, 14), levy),
  "Griewank-8": box(cube(8, -300, 900), griewank),
  "Six-hump camel": box(
    [
      [-3, 3],
      [-2, 2],
    ],
    camel,
    -1.0316284534898774,
  ),
};

function tradeOff(dimensions: number, losses: (x: number[]) => number[], reference: number[], most: number): TradeOff {
  const { parameters, value } = box(cube(dimensions, 0, 1), losses);
  return { parameters, losses: value, reference, most };
}

const currin = ([x, y]: number[]): number =>
  ((1 - exp(-1 / (2 * y))) * (2300 * x ** 3 + 1900 * x * x + 2092 * x + 60)) /
  (100 * x ** 3 + 500 * x * x + 4 * x + 20);

function zdt1([x, ...rest]: number[]): number[] {
  const g = 1 + (9 * sum(rest)) / rest.length;
  return [x, g * (1 - sqrt(x / g))];
}

function dtlz2([x, ...rest]: number[]): number[] {
  const radius = 1 + sum(rest.map((v) => (v - 0.5) ** 2));
  return [radius * cos((PI * x) / 2), radius * sin((PI * x) / 2)];
}

/** Two losses each, with the usual reference point and the true front's hypervolume. */
export const TRADE_OFFS: Record<string, TradeOff> = {
  "Branin-Currin": tradeOff(2, ([x, y]) => [branin([15 * x - 5, 15 * y]), currin([x, y])], [18, 6], 59.3601),
  "ZDT1-4": tradeOff(4, zdt1, [1.1, 1.1], 1.21 - 1 / 3),
  "DTLZ2-6": tradeOff(6, dtlz2, [1.1, 1.1], 1.21 - PI / 4),
};
