// Checks the whole of a sweep file, including the profiles and experiments that this run does not use.
import { z } from "zod";
import { suggestion } from "../support/errors.js";
import { check, slipFor } from "./check.js";
import { layerOf, mapOf, readSpace } from "./layers.js";
import type { Reading } from "./parameters.js";
import { experimentsNamed, type ReportSpec } from "./report.js";
import { ANCHOR_HOLDER, fileSchema, SERVICE_KEYS, sweepSettings, WANDB_KEYS } from "./schema.js";
import { child, entriesOf, fail, isNull, type Node, nearestNode } from "./tree.js";

const MAX_EXPERIMENTS = 1000;
const schema = fileSchema(z.unknown());

/** The file, its experiments, its profiles and their overlays of experiments: all that may hold `parameters`. */
export function sectionsOf(root: Node): Node[] {
  const wholes = [root, ...entriesOf(child(root, "profiles")).values()];
  return wholes.flatMap((whole) => [whole, ...entriesOf(child(whole, "experiments")).values()]);
}

export function experimentNames(root: Node): string[] {
  return [...entriesOf(child(root, "experiments")).keys()];
}

export function unknownName(kind: "experiment" | "profile", name: string, known: string[]): string {
  return `there is no ${kind} "${name}". ${suggestion(name, known) || `The file has no ${kind}s.`}`;
}

function holdsAnchors([key, node]: [string, Node]): boolean {
  return ANCHOR_HOLDER.test(key) || (node.anchored === true && !slipFor(key, Object.keys(schema.shape)));
}

function misplaced(key: string, value: Node, root: Node): string | undefined {
  if (Object.hasOwn(sweepSettings, key)) return "It belongs at the top of the file, or of a profile.";
  if (["goal", "target", "summary"].includes(key) && value === child(root, key)) return 'Put it under "metric".';
  const isParameter =
    ["value", "values", "min", "distribution"].some((inner) => child(value, inner)) ||
    sectionsOf(root).some((section) => child(child(section, "parameters"), key));
  return isParameter ? 'If it is a parameter, put it under "parameters".' : undefined;
}

function refuseCommandAsText(section: Node): void {
  const command = child(section, "command");
  if (command?.kind !== "scalar" || isNull(command)) return;
  const words = command.text.trim().split(/\s+/);
  fail(
    command,
    `command must be a list, since no shell splits it: [${words.map((word) => JSON.stringify(word)).join(", ")}].`,
  );
}

function warnOfServiceKeys(root: Node, warn: Reading["warn"]): void {
  const found = Object.entries(SERVICE_KEYS).flatMap(([holder, keys]) =>
    [...entriesOf(holder === "file" ? root : child(root, holder))]
      .filter(([key]) => keys.includes(key))
      .map(([key, node]) => ({ name: holder === "file" ? key : `${holder}.${key}`, node })),
  );
  if (found.length === 0) return;
  warn(found[0].node, `ignoring what only the W&B service uses: ${found.map(({ name }) => name).join(", ")}.`);
}

/** A file that uses nothing of ours is W&B's, where an unknown top-level key is only a warning. */
function strayWandbKeys(root: Node): [string, Node][] {
  const known = Object.keys(schema.shape);
  const keys = [...entriesOf(root)].filter((entry) => !holdsAnchors(entry));
  const theirs = [...WANDB_KEYS, ...SERVICE_KEYS.file, "$schema"];
  const parameters = [...entriesOf(child(root, "parameters")).values()];
  const usesOurs = keys.some(([key]) => known.includes(key) && !theirs.includes(key));
  if (usesOurs || parameters.length === 0 || parameters.some(({ kind }) => kind !== "map")) return [];
  return keys.filter(([key, node]) => !known.includes(key) && !slipFor(key, known) && !misplaced(key, node, root));
}

type Reported = { report?: ReportSpec | null };

/** Gives the `report` of each section that has the key: the file, and its profiles. */
export function validateFile(root: Node, reading: Reading): Map<Node | undefined, ReportSpec | undefined> {
  if (isNull(root)) fail(root, "the file is empty. A sweep needs parameters, and a command, program or task.");
  const stray = new Map(strayWandbKeys(root));
  for (const [key, node] of stray) {
    reading.warn(node, `ignoring the unknown key "${key}", as W&B does.`);
  }
  const kept = [...entriesOf(root)].filter((entry) => !holdsAnchors(entry) && !stray.has(entry[0]));
  const keys = root.kind === "map" ? mapOf(kept, root) : root;
  for (const section of sectionsOf(root)) refuseCommandAsText(section);
  const file = check(schema, keys, [], (key, value) => misplaced(key, value, root));
  for (const section of sectionsOf(root)) {
    readSpace(layerOf(section).parameters, { ...reading, grid: false, warn: () => {} });
  }

  const experiments = experimentNames(root);
  if (experiments.length > MAX_EXPERIMENTS) {
    const reason = `there are ${experiments.length} experiments; the limit is ${MAX_EXPERIMENTS}. Make what differs a parameter.`;
    fail(nearestNode(root, ["experiments"]), reason);
  }
  for (const profile of entriesOf(child(root, "profiles")).values()) {
    for (const [name, overlay] of entriesOf(child(profile, "experiments"))) {
      if (!experiments.includes(name)) fail(overlay, unknownName("experiment", name, experiments));
    }
  }
  const reportable = experiments.length > 0 ? experiments : ["default"];
  const reports = new Map<Node | undefined, ReportSpec | undefined>();
  const addReport = (section: Node, { report }: Reported): void => {
    for (const { name, path } of report ? experimentsNamed(report) : []) {
      if (!reportable.includes(name))
        fail(nearestNode(section, ["report", ...path]), unknownName("experiment", name, reportable));
    }
    if (report !== undefined) reports.set(section, report ?? undefined);
  };
  addReport(root, file as Reported);
  for (const [name, profile] of entriesOf(child(root, "profiles"))) {
    addReport(profile, (file.profiles as Record<string, Reported | null>)[name] ?? {});
  }
  warnOfServiceKeys(root, reading.warn);
  return reports;
}
