// Where each trial that a dispatcher looks after stands. A trial has one placement at a time.

export type Placement =
  /** Wanted, and not yet claimed. */
  | "unplaced"
  /** Wanted, but owned by another run or waiting for another trial's model. */
  | "postponed"
  /** Wanted, and in this run's queue. */
  | "queued"
  /** No longer wanted by this run, and perhaps still in a queue. */
  | "doubtful"
  /** Not wanted, but left in this run's queue for as long as another run needs it. */
  | "kept"
  /** Needed by no run, and in another's queue. That run stops it, unless it leaves first. */
  | "others to stop"
  /** Told to stop, and not yet heard from. */
  | "stopping";

/** Each trial also has a kind. Trials of different kinds may need different workers. */
export class Placements {
  private readonly placed = new Map<string, Group>();
  private readonly groups = new Map<Placement, Map<string, Group>>();

  of(id: string): Placement | undefined {
    return this.placed.get(id)?.placement;
  }

  /** A trial keeps its kind unless it is given one. */
  set(id: string, placement: Placement, kind: string = this.placed.get(id)?.kind ?? ""): void {
    const kinds = this.groups.get(placement) ?? new Map<string, Group>();
    const group = kinds.get(kind) ?? { placement, kind, ids: new Set() };
    if (this.placed.get(id) === group) return;
    this.forget(id);
    this.groups.set(placement, kinds.set(kind, group));
    this.placed.set(id, group);
    group.ids.add(id);
  }

  forget(id: string): void {
    this.placed.get(id)?.ids.delete(id);
    this.placed.delete(id);
  }

  moveAll(from: Placement, to: Placement): void {
    for (const id of this.list(from)) this.set(id, to);
  }

  kinds(placement: Placement): string[] {
    return this.groupsOf(placement).flatMap(({ kind, ids }) => (ids.size > 0 ? [kind] : []));
  }

  count(placement: Placement, kind?: string): number {
    return this.groupsOf(placement, kind).reduce((sum, { ids }) => sum + ids.size, 0);
  }

  /** Those that have stood there longest come first, up to `most` of each kind. */
  list(placement: Placement, most: number = Number.POSITIVE_INFINITY, kind?: string): string[] {
    return this.groupsOf(placement, kind).flatMap(({ ids }) => {
      const some: string[] = [];
      for (const id of ids) if (some.push(id) >= most) break;
      return some;
    });
  }

  private groupsOf(placement: Placement, kind?: string): Group[] {
    return [...(this.groups.get(placement)?.values() ?? [])].filter((group) => (kind ?? group.kind) === group.kind);
  }
}

interface Group {
  placement: Placement;
  kind: string;
  ids: Set<string>;
}
