// What the paths in a trial's trace are: the project's, the user's own around it, or the machine's.
import { homedir } from "node:os";
import { join, posix } from "node:path";
import { ancestorsOf, isBelow, isCode, look, pathBelow, within } from "../../../src/project/names.js";
import { type ProjectJob, realPath } from "../../../src/project/project.js";
import { isOutside } from "../../../src/project/reads.js";
import type { Naming, Places } from "../../../src/project/trace.js";
import type { Layout } from "../../../src/project/tree.js";
import { cachePath } from "../../../src/support/machine/cache.js";
import { packageRoot } from "../../../src/support/machine/package.js";

/** Programs, libraries, and what compilers and runtimes keep for themselves. */
const INSTALLED =
  /^\/(usr|etc|nix|snap|var\/(lib|cache|run))\/|\.so(\.\d+)*$|\/s?bin\/[^/.]*[\d.]*$|\/(torchinductor|hsperfdata|node-compile-cache)[^/]*\/|\/(site-library|\.git)\//;
/** They say where the user stood or where programs are found, and name no file for the trial. */
const NOT_FOR_TRIALS = /^(_|(OLD)?PWD|INIT_CWD|.*PATH|SLURM_.*|PBS_.*)$/;

export class Surroundings implements Places {
  /** For the tracer: the paths in the project that mean the real thing. */
  readonly passed: string[];
  /** The paths in the project that the worker's variables name. A trial reaches those as they are. */
  readonly named: string[];
  private readonly machines: string[];
  private readonly environments = new Map<string, boolean>();
  private readonly withheld: Set<string>;

  constructor(
    private readonly job: ProjectJob,
    private readonly layout: Layout,
    private readonly shared: Map<string, string>,
    environment: NodeJS.ProcessEnv,
  ) {
    const { origin, ours } = job;
    const entries = [...layout.snapshot.entries];
    const own = ["python", "dist", "native"].map((part) => join(packageRoot, part));
    this.machines = [realPath(cachePath()), ...own, layout.scratch];
    const hasCode = (path: string): boolean => entries.some(([each]) => isBelow(each, path) && isCode(each));
    this.named = Object.entries(environment).flatMap(([name, value = ""]) => {
      const path = value.startsWith("/") && !NOT_FOR_TRIALS.test(name) && pathBelow(posix.resolve(value), origin);
      return path && !/\n/.test(path) && !hasCode(path) ? [path] : [];
    });
    const installed = entries.flatMap(([path, { kind }]) =>
      kind === "machine" && look(within(origin, path)) ? path : [],
    );
    this.passed = [
      ...[...this.machines, ...shared.values()].filter((path) => isBelow(path, origin) && path !== origin),
      ...[...ours, ...this.named.flatMap((path) => [path, `${path}.`]), ...installed].map((path) =>
        within(origin, path),
      ),
    ].filter((path) => !path.includes("\n"));
    const hidden = entries.filter(([, { kind }]) => kind === "withheld" || kind === "unlisted");
    this.withheld = new Set(hidden.flatMap(([path]) => [path, ...ancestorsOf(path)]));
  }

  /** `folder` is the trial's own, and `tree` lies in it. */
  naming(folder: string, tree: string): Naming {
    const { origin } = this.job;
    return (logged) => {
      if (/(^|\/)(site|dist)-packages$/.test(logged)) return undefined;
      if (!logged.startsWith("/")) return logged;
      const isBeside = isBelow(logged, tree);
      if (!isBeside && isBelow(logged, folder)) return undefined;
      const path = isBeside ? logged.slice(tree.length) : logged;
      for (const [name, place] of this.shared) if (isBelow(path, place)) return name + path.slice(place.length);
      if (this.machines.some((each) => isBelow(path, each) && !isBelow(origin, each))) return undefined;
      const inside = pathBelow(path, origin);
      if (inside !== undefined) return this.layout.snapshot.nearest(inside)[1].kind === "machine" ? undefined : inside;
      if (isBelow(origin, path) || this.isMachines(path)) return undefined;
      return isBeside ? posix.relative(origin, path) : path;
    };
  }

  readonly isNamed = (path: string): boolean =>
    this.named.some((named) => isBelow(path, named) || path.startsWith(`${named}.`));

  readonly isShared = (path: string): boolean => this.job.shared.some((folder) => isBelow(path, folder));

  readonly isLoose = (path: string): boolean =>
    isOutside(path) || this.isShared(path) || this.isNamed(path) || this.job.ours.some((own) => isBelow(path, own));

  readonly isWhole = (folder: string): boolean =>
    isOutside(folder) ? /[^/.]\/[^/]/.test(folder) || /^(\.\.\/)+[^./]/.test(folder) : !this.withheld.has(folder);

  private isMachines(path: string): boolean {
    // The settings and caches in a home folder, unless the project lies among them.
    const hidden = /^\.[^/]+/.exec(pathBelow(path, homedir()) ?? "")?.[0];
    if (hidden && !isBelow(this.job.origin, join(homedir(), hidden))) return true;
    if (INSTALLED.test(path) || /^\/(var\/)?tmp$/.test(path)) return true;
    return ancestorsOf(path).some((folder) => {
      const isEnvironment = (): boolean => ["pyvenv.cfg", "conda-meta"].some((mark) => look(`${folder}/${mark}`));
      if (!this.environments.has(folder)) this.environments.set(folder, isEnvironment());
      return this.environments.get(folder);
    });
  }
}
