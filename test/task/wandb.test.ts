// The real wandb client, in programs that know nothing of sweep.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { scratch } from "../support/cli.js";
import { lacks, runPython, startPython } from "./support.js";

/** A server on the namespace's loopback that answers as much as wandb needs to start a run, and counts its callers. */
const SERVER = `
    import http.server, json, threading
    calls = []
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            bucket = {"id": "1", "name": "1", "project": {"name": "p", "entity": {"name": "e"}}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": {"viewer": {"entity": "e"}, "upsertBucket": {"bucket": bucket}}}).encode())
        do_CONNECT = do_GET = do_POST
    threading.Thread(target=http.server.ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever, daemon=True).start()`;
const SERVER_URL = "http://127.0.0.1:8080";
const ACCOUNT = { WANDB_BASE_URL: SERVER_URL, HTTPS_PROXY: SERVER_URL, WANDB_API_KEY: "a".repeat(40) };

describe.skipIf(lacks("wandb", "numpy"))("wandb", { timeout: 300_000 }, () => {
  test("gets the trial's values over the script's own, and calls no server though the script asks", async () => {
    const params = { lr: 1e-7, share: { $float: 1 }, name: "no", none: null, model: { width: 8 }, "a.b": [1, "é"] };
    const script = `${SERVER}
    import wandb
    wandb.login()
    run = wandb.init(mode="online", config={"lr": 0.5, "kept": 3, "model": {"width": 1, "depth": 2}})
    wandb.config.update({"lr": 0.9}, allow_val_change=True)
    expected = {"lr": 1e-7, "kept": 3, "model": {"width": 8, "depth": 2}, "share": 1.0, "name": "no", "none": None, "a.b": [1, "é"]}
    assert dict(wandb.config) == dict(run.config) == expected, dict(run.config)
    assert type(run.config.share) is float and run.name and run.sweep_id
    wandb.log({"loss": 1})
    wandb.teardown()
    assert not calls, calls`;
    expect((await runPython(script, { params, env: ACCOUNT })).metrics).toEqual({ loss: 1 });
  });

  test("goes to the user's server as well, if their environment asks", async () => {
    const script = `${SERVER}
    import os, wandb
    wandb.init(project="p")
    wandb.log({"loss": wandb.config.lr})
    assert not wandb.run.offline and "/graphql" in calls, calls
    os._exit(0)`;
    const env = { ...ACCOUNT, WANDB_MODE: "online" };
    expect((await runPython(script, { params: { lr: 0.25 }, env })).metrics).toEqual({ loss: 0.25 });
  });

  test("numbers its steps as wandb does, and reads NumPy scalars, nested keys and the summary", async () => {
    const { curve, metrics, best_step, summary } = await runPython(`
    import numpy as np, wandb
    run = wandb.init()
    wandb.log({"loss": np.float32(4), "note": "text", "flag": True, "many": np.zeros(3)})
    run.log({"val": {"f1": np.array([7])}}, commit=False)
    run.log({"loss": 1})
    assert run.step == 2
    wandb.log({"loss": 3}, step=10)
    wandb.log({"val": {"f1": 5}}, step=10)
    wandb.log({"extra": float("nan")})
    wandb.log({"loss": 2})
    assert run.step == 12
    run.summary["test"] = {"f1": 6}
    run.summary["test"]["recall"] = 9
    wandb.summary.update({"size": np.int64(100)})`);
    expect([curve("loss"), curve("val.f1"), curve("extra")]).toEqual([
      { 0: 4, 1: 1, 10: 3, 11: 2 },
      { 1: 7, 10: 5 },
      { 10: null },
    ]);
    expect(metrics).toEqual({ loss: 2, "val.f1": 5, extra: null, "test.f1": 6, "test.recall": 9, size: 100 });
    expect([best_step, summary]).toEqual([11, "last"]);
  });

  test("follows define_metric's axis and summary", async () => {
    const script = `
    import wandb
    wandb.init()
    wandb.define_metric("val/*", step_metric="epoch")
    wandb.define_metric("val/loss", summary="min")
    wandb.define_metric("val/accuracy", summary="max")
    for epoch, (loss, accuracy) in enumerate([(3, 9), (1, 7), (2, 8)], 1):
        for batch in range(5): wandb.log({"train": batch})
        wandb.log({"epoch": epoch, "val/loss": loss, "val/accuracy": accuracy})`;
    const { curve, metrics } = await runPython(script, { metric: "val/loss" });
    expect(curve("val/loss")).toEqual({ 1: 3, 2: 1, 3: 2 });
    expect(metrics).toMatchObject({ "val/loss": 1, epoch: 2, "val/accuracy": 9, "val/accuracy.max": 9 });
  });

  test("takes the sweep's own run, and not those of its folds", async () => {
    const script = `
    import wandb
    wandb.init().finish()
    for loss in (1, 9):
        with wandb.init(group="folds") as run: run.log({"loss": loss, "of_fold": 1})
    with wandb.init() as run: run.log({"loss": 4})`;
    const { metrics, curve } = await runPython(script, { env: { WANDB_MODE: "disabled" } });
    expect([metrics, curve("loss")]).toEqual([{ loss: 4 }, { 0: 4 }]);
  });

  test("works when disabled, in a script that starts its own agent, beside the user's sitecustomize", async () => {
    const script = `
    import sitecustomize, wandb
    def train():
        with wandb.init(config={"lr": 1}) as run:
            wandb.log({"loss": wandb.config.lr})
            run.summary["mine"] = sitecustomize.MINE
    wandb.agent(wandb.sweep({"method": "grid"}), train, count=9)`;
    const env = { WANDB_MODE: "disabled", PYTHONPATH: "site" };
    const files = { "site/sitecustomize.py": "MINE = 5" };
    const { metrics, curve } = await runPython(script, { params: { lr: 0.5 }, env, files });
    expect([metrics, curve("loss")]).toEqual([{ loss: 0.5, mine: 5 }, { 0: 0.5 }]);
  });

  test("hands a step over while the program runs, and names the exception that ends it", async () => {
    const gate = join(scratch(), "go");
    const trial = await startPython(`
    import os, time, wandb
    wandb.init()
    wandb.log({"loss": 2})
    while not os.path.exists("${gate}"): time.sleep(0.05)
    raise ValueError("no such optimizer")`);
    await expect.poll(() => trial.of("step", "a"), { timeout: 200_000 }).toHaveLength(1);
    writeFileSync(gate, "");
    expect((await trial.finished()).error).toBe("the trial exited with status 1: ValueError: no such optimizer");
  });

  test("does not make a pruned trial wait out its time to save", async () => {
    vi.stubEnv("SWEEP_GRACE_SECONDS", "1000");
    onTestFinished(() => void vi.unstubAllEnvs());
    const trial = await startPython("import time, wandb\nwandb.init().log({'loss': 2})\ntime.sleep(1000)");
    await expect.poll(() => trial.of("step", "a"), { timeout: 200_000 }).toHaveLength(1);
    await trial.queue.stop(["a"]);
    expect(await trial.finished()).toMatchObject({ state: "stopped", steps: [{ step: 0, metrics: { loss: 2 } }] });
  });

  test("gets its values even where the hook is shut out, which is said", async () => {
    const script = "import wandb\nassert wandb.init(config={'lr': 1}).config.lr == 1e-7";
    const trial = await startPython(script, { params: { lr: 1e-7 }, command: ["python", "-I", "train.py"] });
    expect((await trial.finished()).error).toContain("It reported no metrics");
    expect(trial.notices).toContainEqual(expect.stringContaining("wandb ran without the hook"));
  });
});
