// The best one-to-one pairing for CEAF: the Hungarian method by shortest augmenting paths, on a sparse graph.
// Few chains overlap, so this stays fast on thousands of entities, where a dense matrix takes cubic time.

export interface Edge {
  column: number;
  weight: number;
}

interface Step extends Edge {
  row: number;
  distance: number;
  /** Whether the column has a row already. Among equals a free column comes first, since it ends the search. */
  taken: boolean;
}

function precedes(a: Step, b: Step): boolean {
  return a.distance < b.distance || (a.distance === b.distance && b.taken && !a.taken);
}

function pushHeap(heap: Step[], step: Step): void {
  let at = heap.length;
  for (; at > 0 && precedes(step, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
  heap[at] = step;
}

function popHeap(heap: Step[]): Step {
  const first = heap[0];
  const last = heap[heap.length - 1];
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
    if (!precedes(heap[child], last)) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = last;
  heap.pop();
  return first;
}

/** The greatest total weight of edges of which no two share a row or a column. */
export function bestAssignment(rows: Edge[][], columns: number): number {
  // A row stays unpaired by taking a column of its own, of weight 0.
  const edges = rows.map((own, row) => [...own, { column: columns + row, weight: 0 }]);
  const price = new Float64Array(columns + rows.length);
  const owner = new Int32Array(price.length).fill(-1);
  const chosen: Edge[] = [];

  for (let newcomer = 0; newcomer < rows.length; newcomer++) {
    const reached = new Map<number, Step>();
    const heap: Step[] = [];
    const expand = (row: number, base: number): void => {
      for (const { column, weight } of edges[row]) {
        if (reached.has(column)) continue;
        pushHeap(heap, { column, weight, row, distance: base + price[column] - weight, taken: owner[column] >= 0 });
      }
    };
    expand(newcomer, 0);
    let end = popHeap(heap);
    for (; end.taken; end = popHeap(heap)) {
      if (reached.has(end.column)) continue;
      reached.set(end.column, end);
      const row = owner[end.column];
      expand(row, end.distance + chosen[row].weight - price[end.column]);
    }
    for (const { column, distance } of reached.values()) price[column] += end.distance - distance;
    for (let step: Step | undefined = end; step; ) {
      const released: Edge | undefined = chosen[step.row];
      chosen[step.row] = step;
      owner[step.column] = step.row;
      step = released && reached.get(released.column);
    }
  }
  return chosen.reduce((sum, { weight }) => sum + weight, 0);
}
