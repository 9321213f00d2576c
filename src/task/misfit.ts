// Failures that come from how a sweep file and its program fit together. Any other configuration would end so too.

const VERDICT = "Any other trial would end the same way.";

export function misfit(reason: string): string {
  return `${reason} ${VERDICT}`;
}

/** Whether a trial's error is one for which its experiment must stop. */
export function stopsExperiment(error: string | null | undefined): boolean {
  return error?.endsWith(VERDICT) === true;
}

/** `repeat` is "seed" or "fold". */
export function unreached(repeat: string): string {
  const fix = `Put \${${repeat}} in the command or in env, as in "--${repeat}=\${${repeat}}", or read SWEEP_${repeat.toUpperCase()}.`;
  return `the ${repeat}s under "${repeat}s" do not reach the program. ${fix}`;
}
