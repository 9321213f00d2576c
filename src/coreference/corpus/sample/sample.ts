// The generated corpus of the first run. It exercises every part, and is no evidence about real text.
import { InputError } from "../../../support/errors.js";
import { Random } from "../../../support/random.js";
import type { Document, Split } from "../document.js";
import { bySplit } from "../folder.js";
import { Story } from "./story.js";

const DEFAULT_SIZE = 68;
const MAX_SIZE = 20_000;

/** The training documents that "sample" or "sample:N" asks for; undefined for any other source. */
export function sampleSize(source: string): number | undefined {
  if (source === "sample") return DEFAULT_SIZE;
  if (!source.startsWith("sample:")) return undefined;
  const size = Number(source.slice("sample:".length));
  if (Number.isInteger(size) && size >= 1 && size <= MAX_SIZE) return size;
  throw new InputError(`"${source}" must give a count of training documents from 1 to ${MAX_SIZE}, as in "sample:20".`);
}

/** Dev and test are each a quarter of the size. Every story has its own seed, so a larger sample extends a smaller. */
export function generateSample(size: number): Record<Split, Document[]> {
  return bySplit((split) =>
    Array.from({ length: split === "train" ? size : Math.max(2, Math.round(size / 4)) }, (_, index) =>
      new Story(new Random("sample", split, index)).tell(`${split}-${String(index + 1).padStart(5, "0")}`),
    ),
  );
}
