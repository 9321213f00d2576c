// Checks the notices that a trial printed, so that whatever is stored also exports, imports and reports.

import { z } from "zod";
import type { Choice } from "../../src/task/choice.js";
import type { Runtime, TrialResult } from "../../src/task/protocol.js";
import { countsSchema, variantShape } from "../../src/task/schemas.js";
import { variantName } from "../../src/task/variants.js";
import { finite } from "./curve.js";
import type { PrintedNotices } from "./readers/json-lines.js";
import { type Listener, numbersIn } from "./readers/reader.js";

const LONGEST_TEXT = 2000;

/** Python's None is how a program says that it has no such value. */
function optional<T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

function textOf(value: unknown): string | undefined {
  return typeof value === "object" || value === undefined ? undefined : String(value).slice(0, LONGEST_TEXT);
}

/** It only describes the trial, so what does not fit is left out and fails nothing. */
function readRuntime({ backend, device, versions }: Record<string, unknown>): Runtime {
  const entries = Object.entries(z.record(z.string(), z.unknown()).safeParse(versions).data ?? {}).slice(0, 1000);
  return {
    backend: textOf(backend) ?? "unknown",
    device: textOf(device) ?? "unknown",
    versions: Object.fromEntries(entries.map(([name, value]) => [name, textOf(value)]).filter(([, text]) => text)),
  };
}

function resultSchema(result: object, listener: Pick<Listener, "warn">): z.ZodType<TrialResult> {
  const metrics = optional(z.record(z.string(), z.unknown())).transform((object) =>
    Object.fromEntries(numbersIn(object, listener).map(([name, value]) => [name, finite(value)])),
  );
  const counts = optional(countsSchema);
  return z.object({
    metrics,
    best_step: optional(z.number()),
    ...variantShape(variantName(result), { metrics, counts }),
    counts,
  });
}

const choiceSchema = z.object({ params: z.record(z.string(), z.json()), pruned: z.boolean(), data: z.json() });

export interface Notices {
  runtime?: Runtime;
  result?: TrialResult;
  choice?: Choice;
  failure?: string;
}

export function readNotices(
  { runtime, result, choice, failure }: PrintedNotices,
  listener: Pick<Listener, "warn">,
): Notices {
  const parsed = result && resultSchema(result, listener).safeParse(result);
  const issue = parsed?.error?.issues[0];
  const refusal = issue && `the trial's "result" line has a wrong "${issue.path.join(".")}". ${issue.message}`;
  return {
    runtime: runtime && readRuntime(runtime),
    result: parsed?.data,
    choice: choiceSchema.safeParse(choice).data,
    failure: failure ? textOf(failure.reason) || "the trial reported a failure, and gave no reason" : textOf(refusal),
  };
}
