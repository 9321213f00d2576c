import { expect, onTestFinished, test, vi } from "vitest";
import { CheckpointSaver } from "../../src/artifacts/checkpoints.js";
import { FileSet } from "../../src/artifacts/file-set.js";
import { scratch } from "../support/cli.js";

test("a checkpoint that cannot be read is reported and not saved, whatever the report returns", async () => {
  const error = new Error("gone");
  const take = vi.spyOn(FileSet, "take").mockRejectedValue(error);
  onTestFinished(() => take.mockRestore());
  const [save, trouble] = [vi.fn(), vi.fn(() => true)];
  const saver = new CheckpointSaver(scratch(), save, trouble);
  saver.lookOnceMore();
  await saver.end(false);
  expect([trouble.mock.calls, save.mock.calls]).toEqual([[[error]], []]);
});
