import { expect, test } from "vitest";
import { readBest } from "../../src/index.js";
import { script, shellProject } from "../coordinator/shell-project.js";

test("a stage and keep take the winner that sweep best names, when it lost a seed", async () => {
  const toy = shellProject(
    `metric: loss
keep: 1
experiments:
  first: {seeds: [1, 2, 3], parameters: {x: [1, 9]}}
  next: {program: next.sh, after: first, parameters: {init: "\${best:first}"}}`,
    '[ $x$SWEEP_SEED = 13 ] && exit 1; echo $x > "$SWEEP_OUTPUT_DIR/x"; say $x.$SWEEP_SEED',
    { "next.sh": script('say $(cat "$init/x")') },
  );
  await toy.run();
  expect(await readBest(undefined, toy)).toMatchObject([
    { params: { x: 1 }, lost: [expect.any(String)], outputs: [expect.any(String), expect.any(String)] },
    { metrics: { loss: 1 } },
  ]);
  expect((await toy.run({ only: ["next"] })).planned).toMatchObject({ reused: 1, new: 0 });
});
