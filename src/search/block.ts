// Parameters that `when` or `constraints` tie together. Blocks are independent of each other, so a space is counted,
// listed and drawn from block by block, and ten constraints cost ten times one, not its tenth power.
import { InputError } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import { Random } from "../support/random.js";
import type { Axis, Point } from "./axis.js";
import type { Rule } from "./constraint.js";

/** The most combinations of a block's values that are checked one by one. */
export const MAX_COMBINATIONS = 2_000_000;
/** A block that is too large to list must satisfy its constraints once in this many draws. */
const CHECK_DRAWS = 100_000;
const PROBE_DRAWS = 1000;

export interface Member {
  /** The axis's place in a point. */
  at: number;
  axis: Axis;
  /** It exists only where each parent has one of these values, as canonical JSON. */
  gates: { parent: number; values: Set<string> }[];
}

function isPresent({ gates }: Member, point: Point): boolean {
  return gates.every(({ parent, values }) => point[parent] !== undefined && values.has(canonicalJson(point[parent])));
}

export class Block {
  /** The number of allowed combinations; Infinity if they are too many to list. */
  readonly size: number;
  /** Whether a continuous or unbounded parameter can be present, and which. */
  endless: Axis | undefined;
  /** The allowed combinations end to end, as each member's index. A lone parameter needs no list. */
  private readonly listed: number[] | undefined;

  /** Parents come before the members that depend on them. */
  constructor(
    readonly members: Member[],
    readonly rules: Rule[],
  ) {
    if (members.length === 1 && rules.length === 0) {
      this.size = members[0].axis.size;
      if (this.size === Infinity) this.endless = members[0].axis;
      return;
    }
    this.listed = this.list();
    this.size = this.listed ? this.listed.length / members.length : Infinity;
    if (this.size === 0) this.refuse("no configuration satisfies");
  }

  /** Gives each present member its value in `point`, and says whether the constraints allow them. */
  assign(point: Point, valueFor: (member: Member, place: number) => Json): boolean {
    for (const [place, member] of this.members.entries()) {
      point[member.at] = isPresent(member, point) ? valueFor(member, place) : undefined;
    }
    return this.rules.every((rule) => rule.holds(point));
  }

  /** Assigns the combination with this index, the last member varying fastest. */
  fill(point: Point, index: number): void {
    this.assign(point, ({ axis }, place) => axis.at(this.listed?.[index * this.members.length + place] ?? index));
  }

  /** Assigns draws until one is allowed. `shareOf` is told how many were refused. */
  draw(point: Point, shareOf: (axis: number, refused: number) => number): number {
    for (let refused = 0; refused < MAX_COMBINATIONS; refused++) {
      if (this.assign(point, ({ axis, at }) => axis.quantile(shareOf(at, refused)))) return refused;
    }
    return this.refuse("too few configurations to be found by chance satisfy");
  }

  /** A few allowed points that between them hold each probe that is allowed, and each member present and absent. */
  probes(): Point[] {
    const covered = new Set<string>();
    const points: Point[] = [];
    const probeKeys = this.members.map(({ axis }) => new Set(axis.probes.map(canonicalJson)));
    for (const point of this.candidates()) {
      const before = covered.size;
      for (const [place, { at }] of this.members.entries()) {
        const key = point[at] === undefined ? "absent" : canonicalJson(point[at]);
        covered.add(`${at} ${key === "absent" || probeKeys[place].has(key) ? key : "present"}`);
      }
      if (covered.size > before) points.push(point);
    }
    return points.length > 0
      ? points
      : this.refuse(`none of ${CHECK_DRAWS.toLocaleString("en")} random draws satisfies`);
  }

  private *candidates(): Generator<Point> {
    const random = new Random("probes");
    const most = this.members.reduce((count, { axis }) => Math.max(count, axis.probes.length), 0);
    const inStep = (index: number) => (member: Member) => member.axis.probes[index % member.axis.probes.length];
    const allowed = (valueFor: (member: Member) => Json): Point[] => {
      const point: Point = [];
      return this.assign(point, valueFor) ? [point] : [];
    };
    const probed = Array.from({ length: most }, (_, index) => allowed(inStep(index))).flat();
    if (this.members.length === 1 && this.rules.length === 0) return yield* probed;
    for (let draw = 0; draw < PROBE_DRAWS; draw++) probed.push(...allowed(({ axis }) => random.pick(axis.probes)));
    const drawn: Point[] = [];
    for (let draw = 0; draw < PROBE_DRAWS || (drawn.length === 0 && draw < CHECK_DRAWS); draw++) {
      if (this.listed) {
        drawn.push([]);
        this.fill(drawn[draw], this.size <= PROBE_DRAWS ? draw % this.size : random.below(this.size));
      } else drawn.push(...allowed(({ axis }) => axis.quantile(random.uniform())));
    }
    // Samplers cannot find a corner that is all the constraints allow.
    if (drawn.length > 0) yield* [...probed, ...drawn];
  }

  private list(): number[] | undefined {
    const { members } = this;
    // Each rule is checked as soon as all that it names is known.
    const places = new Map(members.map(({ at }, place) => [at, place]));
    const due = members.map((_, place) =>
      this.rules.filter(({ axes }) => Math.max(...axes.map((axis) => places.get(axis) ?? 0)) === place),
    );
    const [listed, indices, point]: [number[], number[], Point] = [[], [], []];
    let checked = 0;
    const descend = (place: number): boolean => {
      if (place === members.length) {
        listed.push(...indices);
        return true;
      }
      const { at, axis } = members[place];
      const present = isPresent(members[place], point);
      if (present && axis.size === Infinity) this.endless = axis;
      if (present && axis.size > MAX_COMBINATIONS) return false;
      for (let index = 0; index < (present ? axis.size : 1); index++) {
        indices[place] = index;
        point[at] = present ? axis.at(index) : undefined;
        const allowed = due[place].every((rule) => rule.holds(point));
        if ((!allowed || place === members.length - 1) && ++checked > MAX_COMBINATIONS) return false;
        if (allowed && !descend(place + 1)) return false;
      }
      return true;
    };
    return descend(0) ? listed : undefined;
  }

  private refuse(opening: string): never {
    const quoted = this.rules.map(({ expression }) => `"${expression}"`);
    const subject = quoted.length > 1 ? `the constraints ${quoted.join(" and ")} together` : `the constraint ${quoted}`;
    const fix = `Loosen ${quoted.length > 1 ? "one" : "it"}, or change the parameters' values.`;
    throw new InputError(`${opening} ${subject}. ${fix}`, this.rules[0].location);
  }
}
