// The entry of a process that prints what the driver and NVRTC say, as JSON: see src/support/machine/nvidia-driver.ts.
import { messageOf } from "../../../../support/errors.js";
import type { CudaFacts } from "../../../../support/machine/nvidia-driver.js";
import { Driver, requireRecentCard, versionText } from "./driver.js";
import { findNvrtc } from "./nvrtc.js";

const survey: CudaFacts = { cards: [] };
try {
  const driver = new Driver();
  survey.driver = versionText(driver.version);
  const cards = driver.cards();
  survey.cards = cards.map(({ name, uuid, exclusive, architecture }) => ({ name, uuid, exclusive, architecture }));
  // A machine may have an old card for its display. That one fails its own self-check, and the others train.
  const newest = cards.reduce((best, card) => (card.architecture > best.architecture ? card : best));
  requireRecentCard(newest);
  survey.needsNvrtc = true;
  const { path, version } = findNvrtc({ driver: driver.version, architecture: newest.architecture });
  survey.nvrtc = { path, version: versionText(version) };
} catch (error) {
  survey.problem = messageOf(error);
}
console.log(JSON.stringify(survey));
