import { warning } from "../../support/messages.js";
import { countMentions, withoutCrossings } from "./clusters.js";
import type { Document } from "./document.js";
import { writeConll } from "./formats/conll.js";
import { writeConllu } from "./formats/corefud.js";
import { writeJsonlines } from "./formats/e2e.js";
import { writeBrackets } from "./formats/plain.js";
import type { OutputFormat } from "./output-formats.js";

export { OUTPUT_FORMATS, type OutputFormat } from "./output-formats.js";

/** Only jsonlines can hold two mentions of one chain that cross. The others leave out the later, and `notify` is told. */
export function writeDocuments(
  documents: Document[],
  format: OutputFormat,
  notify?: (message: string) => void,
): string {
  if (format === "jsonlines") return documents.map(writeJsonlines).join("");
  const write = { conll: writeConll, conllu: writeConllu, brackets: writeBrackets }[format];
  let lost = 0;
  let nextEntity = 1;
  const texts = documents.map((document) => {
    const clusters = document.clusters.map(withoutCrossings);
    lost += countMentions(document.clusters) - countMentions(clusters);
    nextEntity += clusters.length;
    return write({ ...document, clusters }, nextEntity - clusters.length);
  });
  if (lost > 0) {
    notify?.(warning(`mentions left out because they cross another of their chain: ${lost}. jsonlines keeps them.`));
  }
  return texts.join("");
}
