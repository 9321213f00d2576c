// Times and sizes as people write them in sweep files and flags.

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** The longest that Node's timers can wait. */
export const MAX_SECONDS: number = 24 * UNIT_SECONDS.d;

export const DURATION_FORMS = "seconds, or a time such as 90s, 10m or 2h, above 0 and up to 24d";

/** In seconds. Undefined for anything but one of `DURATION_FORMS`. */
export function parseDuration(written: string | number): number | undefined {
  const [, amount, unit = "s"] =
    /^(\d*\.?\d+) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)?$/.exec(`${written}`) ?? [];
  const seconds = typeof written === "number" ? written : Number(amount) * UNIT_SECONDS[unit[0]];
  return seconds > 0 && seconds <= MAX_SECONDS ? seconds : undefined;
}

export const SIZE_FORMS = "a size with its unit, such as 512MB or 32GB";

/** In bytes. As in Slurm and Docker, 32G, 32GB and 32GiB all count in powers of 1,024. A number alone is no size. */
export function parseSize(written: string): number | undefined {
  const [, amount, unit = ""] = /^(\d*\.?\d+) ?([kmgt])i?b?$/.exec(written.toLowerCase()) ?? [];
  const bytes = Math.round(Number(amount) * 1024 ** ("kmgt".indexOf(unit) + 1));
  return bytes > 0 ? bytes : undefined;
}

export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KB", "MB", "GB", "TB"][power]}`;
}
