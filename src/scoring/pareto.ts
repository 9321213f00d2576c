// Comparing results on several objectives. Every number here is a loss: lower is better.

function isNoWorse(a: readonly number[], b: readonly number[]): boolean {
  for (let at = 0; at < a.length; at++) if (a[at] > b[at]) return false;
  return true;
}

function dominates(a: readonly number[], b: readonly number[]): boolean {
  return isNoWorse(a, b) && !isNoWorse(b, a);
}

function lexically(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((loss, index) => loss !== b[index]);
  return at < 0 ? 0 : a[at] - b[at];
}

/** The items that no other beats on one objective without losing on another, in the order given. */
export function paretoFront<T>(items: readonly T[], lossesOf: (item: T) => readonly number[]): T[] {
  const losses = items.map(lossesOf);
  const front: number[] = [];
  // In this order only an earlier item can dominate a later one, and with two objectives only the front's last.
  for (const index of [...losses.keys()].sort((a, b) => lexically(losses[a], losses[b]))) {
    const rivals = losses[index].length === 2 ? front.slice(-1) : front;
    if (!rivals.some((rival) => dominates(losses[rival], losses[index]))) front.push(index);
  }
  return front.sort((a, b) => a - b).map((index) => items[index]);
}

/**
 * The best `count` items, the best first: front by front, and within a front those first that lie furthest from the
 * ones already taken, so that any first few of them span it.
 */
export function bestByFronts<T>(items: readonly T[], lossesOf: (item: T) => readonly number[], count: number): T[] {
  const chosen: T[] = [];
  for (let rest = items; chosen.length < count && rest.length > 0; ) {
    const front = paretoFront(rest, lossesOf);
    for (const index of spreadOut(front.map(lossesOf), count - chosen.length)) chosen.push(front[index]);
    const taken = new Set(front);
    rest = rest.filter((item) => !taken.has(item));
  }
  return chosen;
}

/** Farthest-point order, from the best on the first objective, with each objective scaled to the points' range. */
function spreadOut(points: (readonly number[])[], count: number): number[] {
  const extreme = (at: number, sign: number): number =>
    points.reduce((best, point, index) => (sign * point[at] < sign * points[best][at] ? index : best), 0);
  const ranges = points[0].map((_, at) => points[extreme(at, -1)][at] - points[extreme(at, 1)][at] || 1);
  const gaps = points.map(() => Infinity);
  const order: number[] = [];
  for (let next = extreme(0, 1); order.length < Math.min(count, points.length); ) {
    const last = points[next];
    order.push(next);
    gaps[next] = -1;
    for (let index = 0; index < points.length; index++) {
      const gap = last.reduce((sum, loss, at) => sum + Math.abs(loss - points[index][at]) / ranges[at], 0);
      gaps[index] = Math.min(gaps[index], gap);
      if (gaps[index] > gaps[next]) next = index;
    }
  }
  return order;
}
