// What a check of `sweep doctor` comes to.

export interface Check {
  name: string;
  /** Sweeps run in spite of a `warning`, and not with an `error`. */
  status: "ok" | "warning" | "error";
  /** What was found and, unless all is well, how to fix it. */
  detail: string;
}

export type Finding = Omit<Check, "name">;

export const ok = (detail: string): Finding => ({ status: "ok", detail });
export const warning = (detail: string): Finding => ({ status: "warning", detail });
export const gigabytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(1)} GB`;
