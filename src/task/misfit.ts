// Failures that come from how a sweep file and its program fit together. Any other configuration would end so too.

const VERDICT = "Any other trial would end the same way.";

export function misfit(reason: string): string {
  return `${reason} ${VERDICT}`;
}

/** Whether a trial's error is one for which its experiment must stop. */
export function stopsExperiment(error: string | null | undefined): boolean {
  return error?.endsWith(VERDICT) === true;
}
