// The best one-to-one pairing of mentions, by shortest augmenting paths over all pairs (Crouse, 2016).
// Equally good pairings of mentions give different scores, and the CorefUD scorer takes whichever SciPy finds. So this
// breaks ties as SciPy does, which depends even on pairs of weight 0. assignment.ts is faster, and gives the total only.
import type { Edge } from "./assignment.js";

/** Each column's row, or -1. There must be no more rows than columns. */
function assignRows(rows: Edge[][], columns: number): Int32Array {
  const rowPrice = new Float64Array(rows.length);
  const columnPrice = new Float64Array(columns);
  const columnOf = new Int32Array(rows.length).fill(-1);
  const rowOf = new Int32Array(columns).fill(-1);
  const weights = new Float64Array(columns);
  const distance = new Float64Array(columns);
  const via = new Int32Array(columns);
  const backwards = Int32Array.from(weights, (_, at) => columns - 1 - at);
  const waiting = new Int32Array(columns);

  /** Shortens the paths through `row` to the first `count` waiting columns, and gives the place of the nearest. */
  const relax = (row: number, base: number, count: number): number => {
    for (const { column, weight } of rows[row]) weights[column] = weight;
    let nearest = 0;
    for (let at = 0, least = Number.POSITIVE_INFINITY; at < count; at++) {
      const column = waiting[at];
      const length = base - weights[column] - rowPrice[row] - columnPrice[column];
      if (length < distance[column]) {
        distance[column] = length;
        via[column] = row;
      }
      // Of equally near columns a free one wins, and of those the last in the list.
      if (distance[column] < least || (distance[column] === least && rowOf[column] < 0)) {
        least = distance[column];
        nearest = at;
      }
    }
    for (const { column } of rows[row]) weights[column] = 0;
    return nearest;
  };

  for (let newcomer = 0; newcomer < rows.length; newcomer++) {
    waiting.set(backwards);
    distance.fill(Number.POSITIVE_INFINITY);
    const passed: number[] = [];
    let length = 0;
    for (let row = newcomer, count = columns; row >= 0; count--) {
      const at = relax(row, length, count);
      const column = waiting[at];
      waiting[at] = waiting[count - 1];
      passed.push(column);
      length = distance[column];
      row = rowOf[column];
    }
    rowPrice[newcomer] += length;
    for (const column of passed) {
      if (rowOf[column] >= 0) rowPrice[rowOf[column]] += length - distance[column];
      columnPrice[column] -= length - distance[column];
    }
    for (let column = passed[passed.length - 1]; column >= 0; ) {
      const row = via[column];
      rowOf[column] = row;
      [columnOf[row], column] = [column, columnOf[row]];
    }
  }
  return rowOf;
}

/** The edges of a pairing of the greatest total weight. */
export function bestPairs(rows: Edge[][], columns: number): [row: number, column: number][] {
  if (rows.every(({ length }) => length === 0)) return [];
  if (rows.length > columns) {
    const turned = Array.from({ length: columns }, (): Edge[] => []);
    for (const [row, edges] of rows.entries()) {
      for (const { column, weight } of edges) turned[column].push({ column: row, weight });
    }
    return bestPairs(turned, rows.length).map(([column, row]) => [row, column]);
  }
  const rowOf = assignRows(rows, columns);
  return rows.flatMap((edges, row) =>
    edges.filter(({ column }) => rowOf[column] === row).map(({ column }): [number, number] => [row, column]),
  );
}
