// The time that `sweep run` adds to each trial of an Optuna script that imports PyTorch, with one worker. It is the
// mean time from one trial's result to the next, less that of the same script under plain Python. The first trials,
// which do the imports, are left out and shown on their own.
//   node dist/bench/optuna.js [--trials 60]
// The `python` on the PATH must have optuna and torch.
import { parseArgs } from "node:util";
import { runProgram } from "../src/support/machine/programs.js";
import { CLI, folderWith, printHeader, printRow } from "./support.js";

const WARM_UP = 5;
const { trials } = parseArgs({ options: { trials: { type: "string", default: "60" } } }).values;

const SCRIPT = `
import json, time
began = time.monotonic()
import optuna, torch

torch.set_num_threads(1)
inputs, targets = torch.randn(64, 16), torch.randn(64, 1)

def objective(trial):
    width = trial.suggest_int("width", 4, 64)
    model = torch.nn.Sequential(torch.nn.Linear(16, width), torch.nn.ReLU(), torch.nn.Linear(width, 1))
    optimizer = torch.optim.Adam(model.parameters(), trial.suggest_float("lr", 1e-4, 1e-1, log=True))
    for step in range(20):
        optimizer.zero_grad()
        loss = (model(inputs) - targets).square().mean()
        loss.backward()
        optimizer.step()
        trial.report(loss.item(), step)
    return loss.item()

times = []
optuna.logging.disable_default_handler()
optuna.create_study().optimize(objective, n_trials=${trials}, callbacks=[lambda *_: times.append(time.monotonic() - began)])
print(json.dumps(times))
`;

async function measure(program: string, ...args: string[]): Promise<{ start: number; each: number }> {
  const printed = await runProgram(program, args, { cwd: folderWith({ "tune.py": SCRIPT }) });
  const times: number[] = JSON.parse(printed.split("\n")[0]);
  const start = times[WARM_UP - 1];
  return { start, each: (1000 * (times[times.length - 1] - start)) / (times.length - WARM_UP) };
}

const plain = await measure("python", "tune.py");
const ours = await measure(process.execPath, CLI, "run", "tune.py", "--workers", "1", "--device", "cpu");
printHeader(["run by", `first ${WARM_UP} trials (s)`, "each later trial (ms)", "added (ms)"]);
printRow(["python", plain.start.toFixed(1), plain.each.toFixed(0), ""]);
printRow(["sweep", ours.start.toFixed(1), ours.each.toFixed(0), (ours.each - plain.each).toFixed(0)]);
