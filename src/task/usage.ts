// What a trial used of its machine, over time.

export interface UsageSample {
  /** Seconds since the attempt began. */
  t: number;
  /** Cores, on average since the sample before. */
  cpu: number;
  /** Bytes, with the pages that its processes share counted once. */
  memory: number;
  /** Bytes, on all of its cards. Absent where the driver cannot tell them from its neighbours'. */
  cardMemory?: number;
  /** The part of the time for which its cards ran anybody's kernels, from 0 to 1. */
  cardBusy?: number;
}

export interface AttemptUsage {
  worker: string;
  /** In milliseconds since 1970, by the worker's clock. */
  startedAt: number;
  seconds: number;
  samples: UsageSample[];
}
