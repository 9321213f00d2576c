// Predicts a sine wave from the k nearest of some noisy points, and prints the mean squared error.
const { k, points, seed } = JSON.parse(process.argv[2]);

let state = seed + 1;
function random() {
  state = (state * 48271) % 2147483647;
  return state / 2147483647;
}

const wave = (x) => Math.sin(2 * Math.PI * x);
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const known = Array.from({ length: points }, () => random()).map((x) => ({ x, y: wave(x) + random() - 0.5 }));

function predict(x) {
  const nearest = known.toSorted((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x)).slice(0, k);
  return mean(nearest.map(({ y }) => y));
}

const grid = Array.from({ length: 101 }, (_, index) => index / 100);
console.log(JSON.stringify({ error: mean(grid.map((x) => (predict(x) - wave(x)) ** 2)) }));
