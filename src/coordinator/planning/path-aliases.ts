// Results get published, so an absolute path among the parameters is stored as its last parts: ".../ontonotes".
import { existsSync } from "node:fs";
import { isAbsolute, parse } from "node:path";

const SEPARATOR = /[/\\]/;

/** Text such as "/api/v1" is told from a path by its first folder, which this machine lacks. */
function isMachinePath(text: string): boolean {
  if (!isAbsolute(text)) return false;
  const { root } = parse(text);
  const parts = text.slice(root.length).split(SEPARATOR).filter(Boolean);
  return parts.length > 1 && existsSync(root + parts[0]);
}

function mapStrings<T>(value: T, change: (text: string) => string): T {
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) => (typeof item === "string" ? change(item) : item));
}

/** The fewest last parts that tell a path from the others. */
function aliasOf(path: string, paths: string[]): string {
  const ending = (of: string, parts: number): string => of.split(SEPARATOR).slice(-parts).join("/");
  let parts = SEPARATOR.test(path.slice(-1)) ? 2 : 1;
  const isShared = (): boolean => paths.some((other) => other !== path && ending(other, parts) === ending(path, parts));
  while (parts < path.length && isShared()) parts++;
  return `.../${ending(path, parts)}`;
}

export class PathAliases {
  private readonly aliases: Map<string, string>;
  /** By alias. */
  readonly paths: Map<string, string>;

  /** Takes the paths from anywhere in `value`. */
  constructor(value: unknown) {
    const texts = new Set<string>();
    mapStrings(value, (text) => {
      texts.add(text);
      return text;
    });
    const paths = [...texts].filter(isMachinePath).sort((a, b) => b.length - a.length);
    this.aliases = new Map(paths.map((path) => [path, aliasOf(path, paths)]));
    this.paths = new Map([...this.aliases].map(([path, alias]) => [alias, path]));
  }

  hide<T>(value: T): T {
    return this.aliases.size === 0 ? value : mapStrings(value, (text) => this.aliases.get(text) ?? text);
  }

  restore<T>(value: T): T {
    return this.paths.size === 0 ? value : mapStrings(value, (text) => this.paths.get(text) ?? text);
  }

  /** For the text of a flag, where a path stands among other things. */
  hideWithin(text: string): string {
    return [...this.aliases].reduce((result, [path, alias]) => result.replaceAll(path, () => alias), text);
  }
}
