// The configurations that an experiment allows: its parameters, less what `when` and `constraints` rule out.
import type { Experiment } from "../spec/spec.js";
import { formatLocation, InputError, suggestion } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import type { Params } from "../task/task.js";
import { type Axis, assemble, axesOf, middle, type Point, plain } from "./axis.js";
import { Block, type Member } from "./block.js";
import { Rule } from "./constraint.js";
import type { Cell, SearchSpace } from "./sampler.js";

/** The end of an error about a name under `key` that is not one of the experiment's parameters. */
export function whyUnknown(
  { name: experiment, seedParameter }: Pick<Experiment, "name" | "seedParameter">,
  key: string,
  name: string,
  names: string[],
): string {
  if (name === seedParameter) return "It is taken as seeds, and every configuration runs with all of them.";
  const scope = `If the experiment ${experiment} should not have this, move ${key} under those that should.`;
  return [suggestion(name, names), experiment !== "default" && scope].filter(Boolean).join(" ");
}

function membersOf(axes: Axis[], experiment: Experiment, warnings: string[]): Member[] {
  const names = axes.map(({ name }) => name);
  const members = axes.map((axis, at): Member => ({ at, axis, gates: [] }));
  for (const { path, when } of experiment.conditions ?? []) {
    const name = path.join(".");
    const location = experiment.locate(name);
    for (const [parentName, listed] of Object.entries(when)) {
      const parent = names.indexOf(parentName);
      if (parent < 0) {
        const reason = `${name} depends on ${parentName}, which is not a parameter. ${suggestion(parentName, names)}`;
        throw new InputError(reason, location);
      }
      if (axes[parent].size === Infinity) {
        const reason = `${name} depends on ${parentName}, which is a range and almost never takes a given value.`;
        throw new InputError(`${reason} List the values of ${parentName}.`, location);
      }
      const values = new Set(listed.map((value) => axes[parent].own(value)).map(canonicalJson));
      // A parent with one value is usually the work of --set or of an experiment, and no slip.
      const stray = listed.find((value) => axes[parent].own(value) === undefined);
      if (stray !== undefined && axes[parent].size > 1) {
        const reason = `${name} depends on ${parentName} being ${JSON.stringify(plain(stray))}, which it never is.`;
        warnings.push(`${formatLocation(location)}: ${reason}`);
      }
      for (const { axis, gates } of members) {
        if (path.every((key, depth) => axis.path[depth] === key)) gates.push({ parent, values });
      }
    }
  }
  return members;
}

function parentsFirst(members: Member[], experiment: Experiment): Member[] {
  const sorted = new Set<Member>();
  const visit = (member: Member, chain: Member[]): void => {
    if (chain.includes(member)) {
      const names = [...chain.slice(chain.indexOf(member)), member].map(({ axis }) => axis.name);
      const reason = `when goes round in a circle: ${names.join(" depends on ")}. Remove one of these conditions.`;
      throw new InputError(reason, experiment.locate(member.axis.name));
    }
    if (sorted.has(member)) return;
    for (const { parent } of member.gates) visit(members[parent], [...chain, member]);
    sorted.add(member);
  };
  for (const member of members) visit(member, []);
  return [...sorted];
}

/** In the order of each block's first parameter. */
function blocksOf(members: Member[], rules: Rule[]): Block[] {
  let labels = members.map((_, at) => at);
  const ties = [
    ...members.flatMap(({ at, gates }) => gates.map(({ parent }) => [at, parent])),
    ...rules.map(({ axes }) => axes),
  ];
  for (const tie of ties) {
    const joined = tie.map((at) => labels[at]);
    labels = labels.map((label) => (joined.includes(label) ? Math.min(...joined) : label));
  }
  return [...new Set(labels)].map(
    (label) =>
      new Block(
        members.filter(({ at }) => labels[at] === label),
        rules.filter(({ axes }) => labels[axes[0]] === label),
      ),
  );
}

export class Domain implements SearchSpace {
  readonly parameters: Axis[];
  readonly blocks: Block[];
  /** The number of configurations; Infinity if they cannot be counted. */
  readonly size: number;
  readonly warnings: string[] = [];
  /** A few configurations that between them hold every listed value and each range's ends, as far as allowed. */
  readonly probes: Params[];
  private readonly places: Map<string, number>;

  constructor(experiment: Experiment) {
    this.parameters = axesOf(experiment.space);
    const names = this.parameters.map(({ name }) => name);
    this.places = new Map(names.map((name, at) => [name, at]));
    const members = parentsFirst(membersOf(this.parameters, experiment, this.warnings), experiment);
    const rules = (experiment.constraints ?? []).map(
      ({ expression, location }) =>
        new Rule(expression, location, names, (name, known) => whyUnknown(experiment, "constraints", name, known)),
    );
    this.blocks = blocksOf(members, rules);
    this.size = this.blocks.reduce((product, { size }) => product * size, 1);
    const probes = this.blocks.map((block) => block.probes());
    const count = probes.reduce((most, { length }) => Math.max(most, length), 1);
    this.probes = Array.from({ length: count }, (_, index) =>
      this.paramsOf(Object.assign([], ...probes.map((points) => points[index % points.length]))),
    );
  }

  at(shares: readonly number[]): Params | undefined {
    const point = this.point(({ axis, at }) => axis.quantile(shares[at]));
    return point && this.paramsOf(point);
  }

  sharesOf(params: Params): (number | undefined)[] {
    return this.cellsOf(this.read(params).point).map((cell) => cell && middle(cell));
  }

  /** Asks only for the values of the parameters that are present. Undefined if they break a constraint. */
  point(valueFor: (member: Member) => Json): Point | undefined {
    const point: Point = [];
    return this.blocks.every((block) => block.assign(point, valueFor)) ? point : undefined;
  }

  paramsOf(point: Point): Params {
    return assemble(this.parameters, point);
  }

  cellsOf(point: Point): (Cell | undefined)[] {
    return this.parameters.map((axis, at) => (point[at] === undefined ? undefined : axis.cell(point[at])));
  }

  /** Sorts values by axis, whether their names are nested or dotted. It checks none of them. */
  read(params: Params): { point: Point; unknown: string[] } {
    const point: Point = this.parameters.map(() => undefined);
    const unknown: string[] = [];
    const walk = (group: Params, prefix: string): void => {
      for (const [key, value] of Object.entries(group)) {
        const name = prefix + key;
        const at = this.places.get(name);
        if (at !== undefined) point[at] = value;
        else if (value?.constructor === Object && this.isGroup(name)) walk(value as Params, `${name}.`);
        else unknown.push(name);
      }
    };
    walk(params, "");
    return { point, unknown };
  }

  /** A stored configuration in the form that the domain gives it; undefined if it is no longer one of the domain's. */
  adopt(params: Params): Params | undefined {
    const { point: given, unknown } = this.read(params);
    const own = given.map((value, at) => (value === undefined ? undefined : this.parameters[at].own(value)));
    const isWhole = (point: Point): boolean =>
      point.every((value, at) => value === own[at] && (value === undefined) === (given[at] === undefined));
    const point = this.point(({ axis, at }) => (own[at] === undefined ? axis.probes[0] : own[at]));
    return point && unknown.length === 0 && isWhole(point) ? this.paramsOf(point) : undefined;
  }

  /** The end of an error about a name that is not a parameter's. */
  suggest(name: string): string {
    return suggestion(name, [...this.places.keys()]);
  }

  private isGroup(name: string): boolean {
    return this.parameters.some((axis) => axis.name.startsWith(`${name}.`));
  }
}

const domains = new WeakMap<Experiment, Domain>();

/** Throws an InputError for a faulty condition or constraint. */
export function domainOf(experiment: Experiment): Domain {
  const domain = domains.get(experiment) ?? new Domain(experiment);
  domains.set(experiment, domain);
  return domain;
}
