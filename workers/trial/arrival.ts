// Whether a program took the parameters that its experiment varies. If not, all its trials are one and the same.
import { misfit, unreached } from "../../src/task/misfit.js";

/** What one Python process, as it ended, had been given and had not read. */
export interface Unread {
  names: string[];
  /** Those of them that stood among its arguments. */
  arguments: string[];
}

function overlaps(names: string[], name: string): boolean {
  return names.some((other) => `${other}.`.startsWith(`${name}.`) || `${name}.`.startsWith(`${other}.`));
}

export class Arrival {
  /** By process. */
  readonly unread = new Map<number, Unread>();
  /** Whether some process reads its arguments in a way that the hook cannot follow. */
  hasOwnParser = false;

  /** `passed` are the parameters that the command and its variables hold. `awaited` is what the hook has yet to hand over. */
  constructor(
    private readonly passed: string[] | undefined,
    readonly awaited = new Set<string>(),
  ) {}

  untaken(): string | undefined {
    const [repeat] = this.awaited;
    return repeat && misfit(unreached(repeat));
  }

  fault(varied: string[]): string | undefined {
    const { passed } = this;
    if (!passed) return undefined;
    const reports = [...this.unread.values()];
    const unread = varied.filter((name) => reports.every(({ names }) => overlaps(names, name)));
    const unsent = unread.filter((name) => !overlaps(passed, name));
    if (unsent.length > 0) {
      const fix =
        reports.length > 0
          ? "The program reads wandb.config, but under other names. Name the parameters as it does."
          : 'Add "${args}" to the command as a word of its own, put "${param:NAME}" in the command or in env, or read wandb.config.';
      return misfit(`the program was never given ${unsent.join(", ")}. ${fix}`);
    }
    const ignored = unread.filter((name) => !this.hasOwnParser && reports.some((one) => overlaps(one.arguments, name)));
    if (ignored.length === 0) return undefined;
    return misfit(
      `the program never read ${ignored.join(", ")}, which it was given as ${ignored.length > 1 ? "arguments" : "an argument"}. Add an option such as --${ignored[0]} to its parser, or name the parameter as the program does.`,
    );
  }
}
