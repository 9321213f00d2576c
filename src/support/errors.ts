// Errors that a user can fix, and the words that they end with.
import { closest, distance } from "fastest-levenshtein";
/** Where a piece of input stands: a file and a 1-based line, or a flag such as `--set rho=2`. */
export interface Location {
  file: string;
  line?: number;
}

export function formatLocation({ file, line }: Location): string {
  return line === undefined ? file : `${file}:${line}`;
}

/** Input or usage that the user can mend. The command line prints it without a stack and exits 2. */
export class InputError extends Error {
  override readonly name = "InputError";

  constructor(
    readonly reason: string,
    readonly location?: Location,
  ) {
    super(location ? `${formatLocation(location)}: ${reason}` : reason);
  }
}

export const FOLDER_GONE =
  "the sweep folder was moved or deleted while it was in use. Put it back and run the command again; " +
  "results that came through Redis and are not stored yet wait there.";

/** The run cannot leave its trials in Redis and return. The command line then keeps a coordinator in the background. */
export class NeedsCoordinatorError extends InputError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The end of an error about an unknown name: the nearest known one, or else all of them. */
export function suggestion(name: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const nearest = closest(name.toLowerCase(), known);
  return distance(name.toLowerCase(), nearest) <= Math.max(2, name.length / 3)
    ? `Did you mean "${nearest}"?`
    : `Choose from: ${known.join(", ")}.`;
}
