// Edits that meet a sweep which has not ended, or whose trials depend on each other.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { acceptEdits, readResults } from "../../src/index.js";
import { withStore } from "../../src/store/store.js";
import { until } from "../queue/harness.js";
import { startSweep } from "../support/cli.js";
import { project, SHELL } from "./support.js";

/** x=2 saves what it read and waits. A further attempt adds what it reads itself. */
const RESUMING = `${SHELL}folder=data; n=$(cat $folder/n); saved=$SWEEP_CHECKPOINT_DIR/n
  if [ $x = 2 ] && [ ! -e $saved ] && [ $n = 1 ]; then echo 100 > $saved; say $n; sleep 300; fi
  say $((n * x + $(cat $saved 2> /dev/null || echo 0)))`;

/** Runs until x=2 waits and the store has heard what it read. */
async function stoppedBy(signal: string, xs = [1, 2]) {
  const files = { "t.sh": RESUMING, "data/n": "1", "next/n": "5", ".gitignore": "data\nnext" };
  const toy = project(files, `parameters: {x: [${xs}]}`);
  toy.write("s.yaml", toy.read("s.yaml").replace("metric: loss", "metric: {name: loss, summary: last}"));
  toy.shell("git init -q");
  const { child, done } = startSweep(["run", "s.yaml", "--workers", "1"], { cwd: toy.folder });
  await until(async () => {
    const waiting = (await toy.trials().catch(() => [])).find(({ params }) => params.x === 2);
    if (!waiting?.steps.length) return false;
    return withStore(
      toy.dir,
      { readOnly: true },
      (store) => "rdata/n" in (store.provenance.readsOf(waiting.id)[0] ?? {}),
    );
  });
  child.kill(signal);
  await done;
  return toy;
}

test("a killed trial does not carry on over data whose folder has been swapped", async () => {
  const toy = await stoppedBy("SIGKILL", [2]);
  toy.shell("mv data old; mv next data");
  expect((await toy.run()).losses).toEqual([10]);
});

test("an interrupted trial carries on over an edit that is accepted, and stays accepted", async () => {
  const toy = await stoppedBy("SIGINT");
  toy.write("t.sh", `${RESUMING}; true`);
  expect((await acceptEdits(join(toy.folder, "s.yaml"), { dir: toy.dir })).trials).toHaveLength(2);
  expect(await toy.run()).toEqual({ losses: [1, 102], started: 1 });
  expect((await toy.run()).started).toBe(0);
});

test("trials that never began bring no new results into the old version, and a revert finds the checkpoint", async () => {
  const toy = await stoppedBy("SIGINT", [1, 2, 3]);
  toy.write("t.sh", `${SHELL}say -$x`);
  expect((await toy.run()).losses).toEqual([-1, -2, -3]);
  const { trials } = await readResults(undefined, { dir: toy.dir, at: 1 });
  expect(trials.filter(({ state }) => state === "completed").map(({ metrics }) => metrics.loss)).toEqual([1]);
  toy.write("t.sh", RESUMING);
  expect((await toy.run()).losses).toEqual([1, 102, 3]);
});

test("nor into another sweep that planned them", async () => {
  const toy = await stoppedBy("SIGINT", [1, 2, 3]);
  toy.write("t.sh", `${SHELL}say -$x`);
  await toy.run({ name: "other" });
  const { trials } = await readResults("s", { dir: toy.dir });
  expect(trials.filter(({ state }) => state === "completed").map(({ metrics }) => metrics.loss)).toEqual([1]);
});

test("trials that were pruned for a rival go on once that rival is stale", async () => {
  const script = `${SHELL}n=$(cat n$x); for step in 1 2 3; do say $n; test $x = 1 || sleep $PAUSE; done`;
  const search = "early_terminate: {type: asha, min_iter: 1}\nstart: [{x: 1}]\nparameters: {x: [1, 2]}";
  const toy = project({ "t.sh": script, n1: "1", n2: "2" }, search);
  const states = async () => (await toy.trials()).map(({ state }) => state);
  vi.stubEnv("PAUSE", "300");
  await toy.run();
  expect(await states()).toEqual(["completed", "pruned"]);
  toy.write("n1", "9");
  vi.stubEnv("PAUSE", "0");
  await toy.run();
  expect((await states())[1]).toBe("completed");
});

test("a stage leaves the table with the winner that it was built on", async () => {
  const toy = project(
    { "t.sh": `${SHELL}cp n $SWEEP_OUTPUT_DIR; say $(cat n)`, "tune.sh": 'echo "{\\"loss\\": 1$(cat $1/n)}"', n: "1" },
    `experiments:
      first: {}
      tune: {after: first, command: [sh, tune.sh, "\${best:first}"]}
      later: {after: first, command: [sh, -c, "echo '{\\"loss\\": 7}'"]}`,
  );
  expect((await toy.run()).losses).toEqual([1, 11, 7]);
  toy.write("n", "2");
  expect((await toy.run({ only: ["first"] })).losses).toEqual([2, 7]);
});
