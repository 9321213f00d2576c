// The best one-to-one pairing for CEAF: the Hungarian method by shortest augmenting paths, on a sparse graph.
// Few chains overlap, so this stays fast on thousands of entities, where a dense matrix takes cubic time.

export interface Edge {
  column: number;
  weight: number;
}

/** Paths that differ by less are equally short: sums of equal weights round differently, and would prolong the search. */
const ROUNDING = 1e-13;

/** A binary heap that gives the nearest column first. */
class Frontier {
  private readonly columns: number[] = [];
  private readonly distances: number[] = [];

  get nearestDistance(): number {
    return this.distances.length > 0 ? this.distances[0] : Number.POSITIVE_INFINITY;
  }

  push(column: number, distance: number): void {
    let at = this.columns.length;
    this.put(at, column, distance);
    for (let parent = (at - 1) >> 1; at > 0 && distance < this.distances[parent]; parent = (at - 1) >> 1) {
      this.put(at, this.columns[parent], this.distances[parent]);
      at = parent;
    }
    this.put(at, column, distance);
  }

  pop(): number {
    const { columns, distances } = this;
    const nearest = columns[0];
    const last = columns.length - 1;
    let at = 0;
    for (let child = 1; child < last; child = 2 * at + 1) {
      if (distances[child + 1] < distances[child]) child++;
      if (distances[child] >= distances[last]) break;
      this.put(at, columns[child], distances[child]);
      at = child;
    }
    this.put(at, columns[last], distances[last]);
    columns.pop();
    distances.pop();
    return nearest;
  }

  private put(at: number, column: number, distance: number): void {
    this.columns[at] = column;
    this.distances[at] = distance;
  }
}

/** The greatest total weight of edges of which no two share a row or a column. */
export function bestAssignment(rows: Edge[][], columns: number): number {
  // Rows with heavy edges go first, so that later ones seldom displace them. A row stays unpaired by taking a column
  // of its own, of weight 0.
  const edges = rows
    .map((own) => ({ own, heaviest: own.reduce((most, { weight }) => Math.max(most, weight), 0) }))
    .sort((a, b) => b.heaviest - a.heaviest)
    .map(({ own }, row) => [...own, { column: columns + row, weight: 0 }]);
  const flat = edges.flat();
  const columnOf = Int32Array.from(flat, ({ column }) => column);
  const weightOf = Float64Array.from(flat, ({ weight }) => weight);
  const rowOf = Int32Array.from(edges.flatMap((own, row) => own.map(() => row)));
  const firstEdge = [0];
  for (const [row, own] of edges.entries()) firstEdge.push(firstEdge[row] + own.length);

  const edgeOfRow = new Int32Array(rows.length).fill(-1);
  const price = new Float64Array(columns + rows.length);
  const owner = new Int32Array(price.length).fill(-1);
  // By column, in the latest search to reach it: that search's row, the shortest path so far and its last edge.
  const reachedBy = new Int32Array(price.length).fill(-1);
  const distance = new Float64Array(price.length);
  const via = new Int32Array(price.length);

  /** Dijkstra's search from a new row to the nearest free column. Raises the prices of the columns that it passes. */
  const findFreeColumn = (newcomer: number): number => {
    const frontier = new Frontier();
    const passed: number[] = [];
    let free = -1;
    let bound = Number.POSITIVE_INFINITY;
    for (let row = newcomer, base = 0; ; ) {
      for (let edge = firstEdge[row]; edge < firstEdge[row + 1]; edge++) {
        const column = columnOf[edge];
        const length = base + price[column] - weightOf[edge];
        if (length >= bound || (reachedBy[column] === newcomer && length >= distance[column] - ROUNDING)) continue;
        reachedBy[column] = newcomer;
        distance[column] = length;
        via[column] = edge;
        if (owner[column] >= 0) frontier.push(column, length);
        else [free, bound] = [column, length];
      }
      // An entry is stale once a shorter path to its column has been found.
      let column = -1;
      while (column < 0 && frontier.nearestDistance < bound - ROUNDING) {
        const queued = frontier.nearestDistance;
        const nearest = frontier.pop();
        if (queued === distance[nearest]) column = nearest;
      }
      if (column < 0) break;
      passed.push(column);
      row = owner[column];
      base = distance[column] + weightOf[edgeOfRow[row]] - price[column];
    }
    for (const column of passed) price[column] += bound - distance[column];
    return free;
  };

  for (let newcomer = 0; newcomer < rows.length; newcomer++) {
    for (let column = findFreeColumn(newcomer); column >= 0; ) {
      const row = rowOf[via[column]];
      const released = edgeOfRow[row];
      edgeOfRow[row] = via[column];
      owner[column] = row;
      column = released < 0 ? -1 : columnOf[released];
    }
  }
  return edgeOfRow.reduce((sum, edge) => sum + weightOf[edge], 0);
}
