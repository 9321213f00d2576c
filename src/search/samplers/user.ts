// A user's own sampler (`method: ./my-sampler.js`), behind checks of all that it gives. It gets copies of the history
// with whole floats as plain numbers, so that it can neither spoil the search nor trip over their stored form.
import type { SweepSpec } from "../../spec/spec.js";
import { InputError, messageOf } from "../../support/errors.js";
import { canonicalJson } from "../../support/json.js";
import { Random } from "../../support/random.js";
import type { Metric, Params } from "../../task/task.js";
import { type Point, plain } from "../axis.js";
import type { Domain } from "../domain.js";
import type { Attempt, Sampler, SamplerContext, SamplerFactory, SearchSpace } from "../sampler.js";
import { describeStray } from "../start.js";

/** How many proposals in a row may be refused, beyond a replay of the whole history. */
const PATIENCE = 10_000;

function publicSpace(domain: Domain): SearchSpace {
  const checked = (share: number): number => {
    if (share >= 0 && share <= 1) return share;
    throw new Error(`a share must lie between 0 and 1, but is ${share}`);
  };
  return {
    parameters: domain.parameters.map(({ name, size, numeric, ordered, quantile, cell }) => ({
      ...{ name, size, numeric, ordered, cell },
      quantile: (share) => plain(quantile(checked(share))),
    })),
    at(shares) {
      const params = domain.at(domain.parameters.map((_, at) => checked(shares[at])));
      return params && (plain(params) as Params);
    },
    sharesOf: (params) => domain.sharesOf(params),
  };
}

export class UserSampler implements Sampler {
  private readonly sampler: Sampler;
  private readonly copies: Attempt[] = [];
  private readonly tried = new Set<string>();
  /** What ended since the last proposal. It is passed on then, when `copies` has caught up with the history. */
  private readonly ended: Attempt[] = [];

  constructor(
    exports: unknown,
    private readonly spec: SweepSpec,
    private readonly domain: Domain,
    objectives: Metric[],
  ) {
    const factory = (exports as { default?: SamplerFactory } | undefined)?.default;
    const shape = "Write: export default (context) => ({ propose(history) { … } }).";
    if (typeof factory !== "function") this.fail(`must have a function as its default export. ${shape}`);
    const context: SamplerContext = {
      space: publicSpace(domain),
      objectives: structuredClone(objectives),
      seed: spec.samplerSeed,
      random(key) {
        const random = new Random(spec.samplerSeed, "module", key);
        return () => random.uniform();
      },
    };
    this.sampler = this.call("its default export", () => factory(context));
    if (typeof this.sampler?.propose !== "function") this.fail(`must return an object with a propose method. ${shape}`);
  }

  learn(attempt: Attempt): void {
    this.ended.push(attempt);
  }

  /** A proposal that was tried before, or that a constraint rules out, is passed over. */
  propose(history: readonly Attempt[]): Params | undefined {
    for (const { index, params } of history.slice(this.copies.length)) {
      this.copies.push({ index, params: plain(params) as Params, state: "running" });
      this.tried.add(canonicalJson(params));
    }
    for (const { index, state, losses, stopped } of this.ended.splice(0)) {
      Object.assign(this.copies[index], structuredClone({ state, ...(losses ? { losses } : stopped && { stopped }) }));
      this.call("learn", () => this.sampler.learn?.(this.copies[index]));
    }
    let last: unknown;
    const copies = [...this.copies];
    for (let asked = 0; asked < PATIENCE + history.length; asked++) {
      last = this.call("propose", () => this.sampler.propose(copies));
      if (last === undefined) return undefined;
      const point = this.check(last);
      const params = point && this.domain.paramsOf(point);
      if (params && !this.tried.has(canonicalJson(params))) return params;
    }
    return this.fail(
      `keeps proposing configurations that were tried before or break a constraint, such as ${JSON.stringify(last)}. ` +
        "Return undefined when there is nothing new to try.",
    );
  }

  /** A parameter with one value may be left out, and one whose `when` does not hold is dropped. */
  private check(proposal: unknown): Point | undefined {
    if (proposal === null || typeof proposal !== "object" || Array.isArray(proposal)) {
      this.fail(
        `must propose an object of parameters, or undefined, but gave ${Array.isArray(proposal) ? "a list" : proposal}.`,
      );
    }
    const { point, unknown } = this.domain.read(proposal as Params);
    if (unknown.length > 0) {
      this.fail(`proposed ${unknown[0]}, which is not a parameter. ${this.domain.suggest(unknown[0])}`);
    }
    return this.domain.point(({ axis, at }) => {
      const value = point[at];
      if (value === undefined) return axis.size === 1 ? axis.at(0) : this.fail(`proposed no value for ${axis.name}.`);
      const own = axis.own(value);
      return own === undefined ? this.fail(`proposed a configuration in which ${describeStray(axis, value)}.`) : own;
    });
  }

  private call<T>(name: string, action: () => T): T {
    let result: T;
    try {
      result = action();
    } catch (error) {
      // The line of the user's own file, which is what they need of the stack.
      const file = this.spec.samplerModule?.split("/").at(-1) ?? "";
      const frame = error instanceof Error ? error.stack?.split("\n").find((line) => line.includes(`/${file}`)) : "";
      const line = /:(\d+):\d+\)?$/.exec(frame ?? "")?.[1];
      return this.fail(`failed in ${name}${line ? `, on line ${line}` : ""}: ${messageOf(error)}`);
    }
    if (!(result instanceof Promise)) return result;
    result.catch(() => {});
    return this.fail(`gave a promise from ${name}, which must not be async.`);
  }

  private fail(reason: string): never {
    throw new InputError(`the sampler ${this.spec.samplerModule} ${reason}`, this.spec.locate("method"));
  }
}
