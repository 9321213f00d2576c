// The real TensorBoard writers, MLflow, and the trainers that log through them or through wandb.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { scratch } from "../support/cli.js";
import { lacks, runPython, runSweep } from "./support.js";

vi.setConfig({ testTimeout: 300_000 });

describe("TensorBoard", () => {
  test.skipIf(lacks("tensorboardX"))("trials that write to one folder at once get only their own scalars", async () => {
    const common = scratch();
    const folder = scratch({
      "s.yaml": "program: train.py\nmetric: {name: loss}\nparameters: {rate: [1, 8]}",
      "train.py": `
import os, sys, time, tensorboardX
rate = int(sys.argv[1][7:])
os.chdir(${JSON.stringify(common)})
with tensorboardX.SummaryWriter("runs") as writer:
    open(f"{rate}.started", "w")
    while not os.path.exists(f"{9 - rate}.started"): time.sleep(0.05)
    for epoch in (1, 2, 4): writer.add_scalar("loss", rate / epoch, epoch)`,
    });
    const { trials } = await runSweep(folder, "s.yaml", "--workers", "2");
    expect(trials.map(({ steps }) => steps.map(({ step, metrics }) => `${step}: ${metrics.loss}`))).toEqual([
      ["1: 1", "2: 0.5", "4: 0.25"],
      ["1: 8", "2: 4", "4: 2"],
    ]);
    expect(readdirSync(join(common, "runs"))).not.toEqual([]);
  });

  test.skipIf(lacks("tensorboardX"))(
    "the metric is the validation's, though the training wrote its tag first",
    async () => {
      const { metrics } = await runPython(`
    from tensorboardX import SummaryWriter
    train, val = SummaryWriter("runs/train"), SummaryWriter("runs/val")
    for step in (1, 2): train.add_scalar("loss", 2 / step, step); val.add_scalar("loss", 8 / step, step)`);
      expect(metrics).toEqual({ loss: 4, train_loss: 1 });
    },
  );

  test.skipIf(lacks("tensorboardX"))("folds that each have a folder for validation are runs", async () => {
    const script = `
    from tensorboardX import SummaryWriter
    for fold in (1, 3): SummaryWriter(f"fold{fold}/val").add_scalar("loss", fold, 0)`;
    expect((await runPython(script, { summary: "mean" })).metrics).toEqual({ loss: 2 });
  });

  test.skipIf(lacks("tensorflow", "tensorboard"))("from Keras, with its CSV logger, and tf.summary", async () => {
    const script = `
    import json, keras, numpy as np, tensorflow as tf
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    x = np.ones((4, 1))
    fit = model.fit(x, 9 * x, validation_data=(x, 8 * x), epochs=3, callbacks=[keras.callbacks.TensorBoard("logs"), keras.callbacks.CSVLogger("training.log")])
    json.dump(fit.history, open("history.json", "w"))
    writer = tf.summary.create_file_writer("logs/own")
    @tf.function
    def log(value, step):
        with writer.as_default(): tf.summary.scalar("compiled", value, step=step)
    for step in (5, 6): log(tf.constant(step / 2), tf.constant(step, tf.int64))`;
    const { curve, metrics, file } = await runPython(script, { metric: "validation/epoch_loss" });
    const { loss, val_loss } = JSON.parse(file("models", "a", "history.json"));
    expect([curve("epoch_loss"), curve("validation/epoch_loss")]).toEqual([{ ...loss }, { ...val_loss }]);
    expect(metrics.val_loss).toBe(val_loss[2]);
    expect(curve("compiled")).toEqual({ 5: 2.5, 6: 3 });
  });
});

describe.skipIf(lacks("mlflow"))("MLflow", () => {
  test("logs to the trial's output, in place of a server that the script names", async () => {
    const { curve, metrics, settings } = await runPython(`
    import mlflow
    mlflow.set_tracking_uri("http://127.0.0.1:5000")
    mlflow.set_experiment("mine")
    with mlflow.start_run():
        for epoch, loss in enumerate([3, 1, 2]):
            mlflow.log_metric("loss", loss, step=epoch)
            mlflow.log_metrics({"f1": 10 * loss, "epoch": epoch}, step=epoch)
        with mlflow.start_run(nested=True): mlflow.log_metric("loss", 0.5)
        mlflow.log_metric("test", 5)`);
    expect([curve("loss"), metrics]).toEqual([
      { 0: 3, 1: 1, 2: 2 },
      { loss: 2, f1: 20, epoch: 2, test: 5 },
    ]);
    expect(existsSync(join(settings.dir, "models/a/mlruns"))).toBe(true);
  });

  test("logs where the user's environment says, and keeps each value though the program closes its files", async () => {
    const script = `
    import mlflow, os
    for loss in (3, 1, 2):
        mlflow.log_metric("loss", loss)
        os.closerange(3, 5000)`;
    const env = { MLFLOW_TRACKING_URI: "mine", MLFLOW_ALLOW_FILE_STORE: "true" };
    const { curve, settings } = await runPython(script, { env });
    expect([curve("loss"), existsSync(join(settings.dir, "models/a/mine"))]).toEqual([{ 0: 3, 1: 1, 2: 2 }, true]);
  });
});

describe("trainers", () => {
  test.skipIf(lacks("lightning", "wandb", "tensorboard"))("Lightning, to several loggers at once", async () => {
    const script = `
    import lightning as L, torch
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger, WandbLogger
    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)
        def training_step(self, batch):
            self.log("train", float(self.current_epoch), on_step=False, on_epoch=True)
            return self.layer(batch).sum()
        def validation_step(self, batch):
            self.log("loss", torch.tensor([3.0, 1.0, 2.0])[self.current_epoch] * logger.experiment.config.scale)
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)
    logger = WandbLogger(config={"scale": 1})
    board = TensorBoardLogger("logs")
    data = torch.utils.data.DataLoader(torch.ones(4, 1))
    L.Trainer(max_epochs=3, logger=[logger, board], accelerator="cpu", enable_checkpointing=False).fit(Model(), data, data)
    table = CSVLogger("logs")
    for step, value in enumerate((7, 8, 9)): table.log_metrics({"in_table": value}, step)
    board.log_hyperparams({"scale": 2}, {"made_up": 0})
    for step, value in enumerate((4, 5, 6), 1): board.log_metrics({"made_up": value}, step)
    board.experiment.add_scalar("on_board", torch.tensor(6), 1)
    board.experiment.add_scalars("size", {"a": 7}, 1)`;
    const { curve, metrics } = await runPython(script, { params: { scale: 2 }, summary: "best" });
    expect(curve("loss")).toEqual({ 3: 6, 7: 2, 11: 4 });
    expect(metrics).toMatchObject({ loss: 2, train: 1, epoch: 1, on_board: 6, "size/a": 7, in_table: 8, made_up: 5 });
    expect(metrics).not.toHaveProperty("hp_metric");
  });

  test.skipIf(lacks("transformers", "accelerate", "wandb"))("Transformers, to wandb and in print", async () => {
    const script = `
    import sys, torch
    from transformers import Trainer, TrainingArguments
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.tensor(1.0))
        def forward(self, x, labels):
            return {"loss": self.weight ** 2}
    data = [{"x": 1.0, "labels": 1.0}] * 16
    args = TrainingArguments("out", report_to=sys.argv[1], use_cpu=True, num_train_epochs=2, eval_strategy="epoch",
        save_strategy="no", logging_steps=1, optim="sgd", lr_scheduler_type="constant", learning_rate=0.9, max_grad_norm=0)
    Trainer(Model(), args, train_dataset=data, eval_dataset=data).train()`;
    const run = (to: string, metric: string) => runPython(script, { metric, command: ["python", "train.py", to] });
    // A step multiplies the weight by -0.8, and an epoch has two.
    const [first, second] = [4, 8].map((power) => expect.closeTo(0.8 ** power, 3));
    const logged = await run("wandb", "eval/loss");
    expect(logged.curve("eval/loss")).toEqual({ 2: first, 4: second });
    const printed = await run("none", "eval_loss");
    expect(Object.values(printed.curve("eval_loss"))).toEqual([first, second]);
    expect(printed.metrics).toMatchObject({ eval_loss: second, epoch: 2 });
  });

  test.skipIf(lacks("torch"))("ranks that a program starts itself, and that all print, are not one curve", async () => {
    const script = `
    import json, os, torch.distributed as distributed
    child = os.fork()
    distributed.init_process_group("gloo", init_method=f"file://{os.environ['SWEEP_OUTPUT_DIR']}/meet", rank=int(not child), world_size=2)
    for loss in (3, 2): print(json.dumps({"loss": loss - distributed.get_rank()}))
    distributed.barrier()
    os.wait() if child else os._exit(0)`;
    expect((await runPython(script, { env: { GLOO_SOCKET_IFNAME: "lo" } })).curve("loss")).toEqual({ 1: 3, 2: 2 });
  });

  test.skipIf(lacks("torch", "wandb"))("torchrun, whose ranks all log, counts each step once", async () => {
    const script = `
    import os, torch, wandb
    wandb.init()
    for loss in (3, 2, 1): wandb.log({"loss": torch.tensor(loss * wandb.config.scale + float(os.environ["RANK"]))})`;
    const command = ["torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", "train.py"];
    expect((await runPython(script, { command, params: { scale: 10 } })).curve("loss")).toEqual({
      0: 30,
      1: 20,
      2: 10,
    });
  });
});
