// Memory for the arrays of one step. As ordinary arrays they would make the garbage collector take a sixth of the time.

/** The system gives only the pages that are touched. What does not fit is an ordinary array. */
const ARENA_FLOATS = 2 ** 26;
const CACHE_LINE_FLOATS = 16;

let arena: Float32Array | undefined;
let used: number | undefined;

/** Runs one step of training or decoding. The next one writes over whatever `allocate` gave during it. */
export function inStepMemory<T>(work: () => T): T {
  if (used !== undefined) return work();
  used = 0;
  try {
    return work();
  } finally {
    used = undefined;
  }
}

/** Its values may be anything. */
export function allocate(length: number): Float32Array {
  if (used === undefined || used + length > ARENA_FLOATS) return new Float32Array(length);
  arena ??= new Float32Array(ARENA_FLOATS);
  const start = used;
  used += Math.ceil(length / CACHE_LINE_FLOATS) * CACHE_LINE_FLOATS;
  return arena.subarray(start, start + length);
}
