// The linear algebra of a Gaussian process. A matrix is its lower triangle, as one array a row.

export type Triangle = Float64Array[];

/** Solves `factor × x = vector` in place, for the first `factor.length` entries. */
export function solveLower(factor: Triangle, vector: Float64Array): Float64Array {
  for (let i = 0; i < factor.length; i++) {
    const row = factor[i];
    let rest = vector[i];
    for (let j = 0; j < i; j++) rest -= row[j] * vector[j];
    vector[i] = rest / row[i];
  }
  return vector;
}

export function dot(a: Float64Array, b: Float64Array, length: number = a.length): number {
  let sum = 0;
  for (let at = 0; at < length; at++) sum += a[at] * b[at];
  return sum;
}

/** Extends a Cholesky factor by the matrix's next row, which it takes over. */
export function appendRow(factor: Triangle, row: Float64Array): void {
  const last = factor.length;
  solveLower(factor, row);
  // Rounding can take the pivot of a nearly repeated point below zero.
  row[last] = Math.sqrt(Math.max(1e-12, row[last] - dot(row, row, last)));
  factor.push(row);
}

/** Solves `factorᵀ × x = vector` in place. */
export function solveUpper(factor: Triangle, vector: Float64Array): Float64Array {
  for (let i = factor.length - 1; i >= 0; i--) {
    const row = factor[i];
    const solved = vector[i] / row[i];
    vector[i] = solved;
    for (let j = 0; j < i; j++) vector[j] -= row[j] * solved;
  }
  return vector;
}

/** Writes the inverse of the factored matrix into `inverse`. */
export function invert(factor: Triangle, inverse: Triangle): void {
  // First the factor's own inverse, row by row.
  for (const [i, row] of inverse.entries()) {
    row.fill(0);
    row[i] = 1 / factor[i][i];
    for (let k = 0; k < i; k++) {
      const scale = factor[i][k] * row[i];
      const earlier = inverse[k];
      for (let j = 0; j <= k; j++) row[j] -= scale * earlier[j];
    }
  }
  // Then its transpose times itself. Row i needs only the rows from i on, so it can be overwritten.
  for (const [i, row] of inverse.entries()) {
    const diagonal = row[i];
    for (let j = 0; j <= i; j++) row[j] *= diagonal;
    for (let k = i + 1; k < inverse.length; k++) {
      const later = inverse[k];
      const scale = later[i];
      for (let j = 0; j <= i; j++) row[j] += scale * later[j];
    }
  }
}
