import { formatLocation, InputError, type Location } from "../../support/errors.js";
import { warning } from "../../support/messages.js";

export interface Leniency {
  /** Goes on, with a warning or a count, where input is otherwise refused. */
  lenient?: boolean;
  notify?(message: string): void;
}

/** Refuses input that would probably give a wrong score. `reason` is whole sentences, with the remedy. */
export function doubt({ lenient, notify }: Leniency, reason: string, location?: Location): void {
  if (!lenient) {
    throw new InputError(`${reason} To go on as it is, pass --lenient (in a sweep file, "lenient: true").`, location);
  }
  notify?.(warning(location ? `${formatLocation(location)}: ${reason}` : reason));
}

/** What all of a few spans have in common may be chance, and is no ground to refuse them. */
export function amongSpans(count: number, options: Leniency): Leniency {
  return { ...options, lenient: options.lenient || count < 10 };
}
