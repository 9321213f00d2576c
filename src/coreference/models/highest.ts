let scratch = new Float32Array(0);

/** The `rank`-th highest score, counted from 1, by Hoare's selection. A NaN counts as the lowest. */
export function highest(scores: Float32Array, rank: number): number {
  if (scratch.length < scores.length) scratch = new Float32Array(2 * scores.length);
  const values = scratch;
  for (let at = 0; at < scores.length; at++) values[at] = Number.isNaN(scores[at]) ? -Infinity : scores[at];
  const place = rank - 1;
  for (let first = 0, last = scores.length - 1; first < last; ) {
    const pivot = values[place];
    let left = first;
    let right = last;
    while (left <= right) {
      while (values[left] > pivot) left++;
      while (values[right] < pivot) right--;
      if (left > right) break;
      const moved = values[left];
      values[left++] = values[right];
      values[right--] = moved;
    }
    if (right < place) first = left;
    if (place < left) last = right;
  }
  return values[place];
}
