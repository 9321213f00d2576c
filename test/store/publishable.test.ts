import { homedir } from "node:os";
import { expect, test } from "vitest";
import { reportFiles } from "../../src/report/files.js";
import { csvChunks, curveTable, trialTable } from "../../src/store/export-table.js";
import { publishable } from "../../src/store/publishable.js";
import { resultsOf, trial } from "../report/samples.js";

test("no report or export names a host or a home folder, and what differed still differs", async () => {
  const results = resultsOf(
    ["/home/alice", "/Users/bob", homedir()].map((home, at) =>
      trial({
        params: { flags: `--data=${home}/data`, route: "/api/home/list" },
        metrics: { dev: at },
        steps: [{ step: 1, metrics: { dev: at } }],
        worker: `gpubox${at}.lab.example-77`,
        error: "NCCL failed on GPUBOX1.lab.example and gpubox2",
        runtime: { backend: "torch", device: "gpubox0:0", versions: { python: "C:\\Users\\carol\\python" } },
      }),
    ),
    { figures: [] },
  );
  results.sweep.command.push("--set", "cache=file:///home/alice/cache");
  const tables = [trialTable, curveTable].flatMap((tableOf) => [...csvChunks(tableOf(results))]);
  const text = [...(await reportFiles(results)).values(), ...tables].join();
  expect(text).not.toMatch(/alice|bob|carol|gpubox|lab\.example/i);
  expect(text).not.toContain(`${homedir()}/data`);

  const shown = publishable(results);
  expect(new Set(shown.trials.map(({ params }) => params.flags)).size).toBe(3);
  expect(shown.trials[0]).toMatchObject({
    worker: "worker-1",
    params: { flags: "--data=~/data", route: "/api/home/list" },
  });
  expect(publishable(shown)).toEqual(shown);
});
