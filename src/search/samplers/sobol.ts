// The Sobol sequence, with the direction numbers of Joe and Kuo (2008) and a random linear scramble and digital shift
// (Matoušek, 1998), which give each seed other points that are just as evenly spread.
import type { Random } from "../../support/random.js";

const BITS = 32;

/** From the second dimension on: a primitive polynomial, its coefficients as bits, and then its first numbers. */
// biome-ignore format: a table
const DIRECTIONS = [
  [3, 1], [7, 1, 3], [11, 1, 3, 1], [13, 1, 1, 1], [19, 1, 1, 3, 3], [25, 1, 3, 5, 13], [37, 1, 1, 5, 5, 17],
  [41, 1, 1, 5, 5, 5], [47, 1, 1, 7, 11, 19], [55, 1, 1, 5, 1, 1], [59, 1, 1, 1, 3, 11], [61, 1, 3, 5, 5, 31],
  [67, 1, 3, 3, 9, 7, 49], [91, 1, 1, 1, 15, 21, 21], [97, 1, 3, 1, 13, 27, 49], [103, 1, 1, 1, 15, 7, 5],
  [109, 1, 3, 1, 15, 13, 25], [115, 1, 1, 5, 5, 19, 61], [131, 1, 3, 7, 11, 23, 15, 103],
  [137, 1, 3, 7, 13, 13, 15, 69], [143, 1, 1, 3, 13, 7, 35, 63], [145, 1, 3, 5, 9, 1, 25, 53],
  [157, 1, 3, 1, 13, 9, 35, 107], [167, 1, 3, 1, 5, 27, 61, 31], [171, 1, 1, 5, 11, 19, 41, 61],
  [185, 1, 3, 5, 3, 3, 13, 69], [191, 1, 1, 7, 13, 1, 19, 1], [193, 1, 3, 7, 5, 13, 19, 59],
  [203, 1, 1, 3, 9, 25, 29, 41], [211, 1, 3, 5, 13, 23, 1, 55], [213, 1, 3, 7, 3, 13, 59, 17],
];

export const SOBOL_DIMENSIONS: number = DIRECTIONS.length + 1;

function directionNumbers(dimension: number): number[] {
  if (dimension === 0) return Array.from({ length: BITS }, (_, bit) => 1 << (BITS - 1 - bit));
  const [polynomial, ...initial] = DIRECTIONS[dimension - 1];
  const degree = initial.length;
  const numbers = initial.map((number, bit) => number << (BITS - 1 - bit));
  for (let bit = degree; bit < BITS; bit++) {
    let number = numbers[bit - degree] >>> degree;
    for (let back = 1; back <= degree; back++) if ((polynomial >> (degree - back)) & 1) number ^= numbers[bit - back];
    numbers.push(number);
  }
  return numbers;
}

/** The exclusive or of the words that the bits of `selector` pick, the lowest bit first. */
function combine(words: number[], selector: number): number {
  return words.reduce((sum, word, bit) => ((selector >>> bit) & 1 ? sum ^ word : sum), 0);
}

/** One coordinate of the sequence, by the point's index. Without `random`, it is not scrambled. */
export function sobolCoordinate(dimension: number, random?: Random): (index: number) => number {
  // Each bit flips a random choice of the bits below it.
  const scramble = Array.from({ length: BITS }, (_, bit) => (1 << bit) | (random?.below(2 ** bit) ?? 0));
  const numbers = directionNumbers(dimension).map((number) => combine(scramble, number));
  const shift = random?.below(2 ** BITS) ?? 0;
  return (index) => ((combine(numbers, index ^ (index >>> 1)) ^ shift) >>> 0) / 2 ** BITS;
}
