// These tests mostly wait for Slurm, so they run side by side, each with a sweep of its own name.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, type TestContext, test, vi } from "vitest";
import { sha256 } from "../../src/support/hash.js";
import { findProgram } from "../../src/support/machine/programs.js";
import { MAIN } from "../support/cli.js";
import { canRunSlurm, startSlurm } from "./slurm-cluster.js";

const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 200_000, interval: 250 });

/** Saves and notes each of its three steps, and waits for the gate after the first. */
const TRAIN = `
x=\${1#--x=}
done=$(cat "$SWEEP_CHECKPOINT_DIR/done" 2>/dev/null || echo 0)
echo "$x $done $SLURM_JOB_ID \${CUDA_VISIBLE_DEVICES:-none} $GREETING" >> "$NOTES/starts"
for step in $(seq $((done + 1)) 3); do
  until [ $step = 1 ] || [ -e "$NOTES/gate" ]; do sleep 0.2; done
  echo $step > "$SWEEP_CHECKPOINT_DIR/done"
  echo "{\\"step\\": $step, \\"loss\\": $((x * 10 - step))}"
done
echo "model $x" > "$SWEEP_OUTPUT_DIR/model"
`;

describe.skipIf(!canRunSlurm()).concurrent("on a real Slurm", { timeout: 300_000 }, () => {
  let slurm: Awaited<ReturnType<typeof startSlurm>>;
  beforeAll(async () => {
    slurm = await startSlurm();
  });
  afterAll(() => slurm.stop());

  function project({ onTestFinished }: TestContext, name: string, rest = "parameters: {x: [1, 2]}") {
    const notes = mkdtempSync(join(tmpdir(), "sweep-test-"));
    const folder = join(notes, `it's 100%j "a" $(folder)`);
    const head = `name: ${name}\nmethod: grid\nretries: 0\nmetric: {name: loss, goal: minimize}`;
    mkdirSync(folder);
    writeFileSync(join(folder, "s.yaml"), `${head}\ncommand: [sh, train.sh, "\${args}"]\n${rest}\n`);
    writeFileSync(join(folder, "train.sh"), TRAIN);
    writeFileSync(join(notes, "starts"), "");
    const redis = join(folder, ".sweep/slurm/redis");
    const redisPid = () => Number(readFileSync(join(redis, "redis.pid"), "utf8"));
    const children = [];
    onTestFinished(() => {
      for (const child of children) child.kill("SIGKILL");
      if (existsSync(join(redis, "redis.pid"))) process.kill(redisPid(), "SIGKILL");
      rmSync(notes, { recursive: true, force: true, maxRetries: 3 });
    });

    function start(args: string[], more = {}) {
      const env = { ...slurm.env, NOTES: notes, SWEEP_CACHE: join(notes, "cache"), ...more };
      const child = spawn("nsenter", slurm.inside(process.execPath, MAIN, ...args), { cwd: folder, env });
      children.push(child);
      const output = { stdout: "", stderr: "" };
      for (const stream of ["stdout", "stderr"]) child[stream].on("data", (text) => (output[stream] += text));
      return { child, output, done: once(child, "close").then(([status]) => ({ status, ...output })) };
    }
    const starts = () => readFileSync(join(notes, "starts"), "utf8").split("\n").filter(Boolean);
    const jobs = (...flags: string[]) =>
      slurm
        .run(["squeue", "-h", "-o", "%i %j", ...flags])
        .split("\n")
        .filter((line) => line.includes(` ${name}-sweep-`))
        .map((line) => line.split(" ")[0])
        .sort();
    return {
      notes,
      folder,
      redis,
      redisPid,
      start,
      jobs,
      starts: () => starts().map((line) => line.split(" ")),
      run: (...flags: string[]) => start(["run", "s.yaml", "--cluster", "slurm", ...flags]),
      started: (count: number) => eventually(() => expect(starts()).toHaveLength(count)),
      openGate: () => writeFileSync(join(notes, "gate"), ""),
      async results(dir = ".sweep") {
        const trials = JSON.parse((await start(["export", "--format", "json", "--dir", dir]).done).stdout);
        const model = (id: string) => readFileSync(join(folder, dir, "models", id, "model"), "utf8");
        return trials.map(({ id, state, metrics, steps }) => ({ id, state, metrics, steps, model: model(id) }));
      },
      async leavesNothing(run, status = 0) {
        const result = await run.done;
        expect(result.status, result.stderr).toBe(status);
        expect(result.stderr).not.toMatch(/^\s+at /m);
        expect([jobs(), existsSync(join(redis, "redis.pid"))]).toEqual([[], false]);
        return result;
      },
    };
  }

  test("a sweep survives scancel and a time limit, and gives the results of a local run", async (context) => {
    const toy = project(context, "survivor", "parameters: {x: [1, 2, 3, 4]}");
    const run = toy.run("--workers", "2", "--time", "30m");
    await toy.started(2);
    const [cancelled, limited] = toy.jobs();
    // Slurm looks at time limits twice a minute. This one is then near enough for its warning.
    slurm.run(["scontrol", "update", `JobId=${limited}`, "TimeLimit=2"]);
    slurm.run(["scancel", cancelled]);
    await toy.started(4);
    expect(toy.jobs().filter((id) => ![cancelled, limited].includes(id))).toHaveLength(2);
    toy.openGate();
    const { stderr } = await toy.leavesNothing(run);
    expect(stderr).not.toContain("warning");
    expect(existsSync(toy.redis)).toBe(false);
    const resumed = toy.starts().map(([x, done]) => `${x} from ${done}`);
    expect(resumed.sort()).toEqual(["1 from 0", "1 from 1", "2 from 0", "2 from 1", "3 from 0", "4 from 0"]);

    expect((await toy.start(["run", "s.yaml", "--dir", "local"]).done).status).toBe(0);
    const local = await toy.results("local");
    expect(local.map(({ metrics }) => metrics.loss)).toEqual([7, 17, 27, 37]);
    expect(await toy.results()).toEqual(local);
  });

  test("a worker that is pre-empted is replaced, and a trial that outlasts its jobs is pointed out", async (context) => {
    const toy = project(context, "preempted", "parameters: {x: [1]}");
    const run = toy.run("--partition", "spare", "--sbatch=--gres=seat:1");
    for (const count of [1, 2]) {
      await toy.started(count);
      // The coordinator looks at its workers once a second, and counts only the jobs that it has seen at work.
      const busy = { job: toy.starts().at(-1)[2], trials: [expect.any(String)] };
      await eventually(async () => {
        const { workers } = JSON.parse((await toy.start(["status", "--json"]).done).stdout);
        expect(workers).toContainEqual(expect.objectContaining(busy));
      });
      slurm.run(["sbatch", "--gres=seat:1", "--output=/dev/null", "--wrap=true"]);
    }
    await eventually(() => expect(run.output.stderr).toMatch(/Trial \w+ has outlasted 2 Slurm jobs/));
    await toy.started(3);
    toy.openGate();
    expect((await toy.leavesNothing(run)).stderr).not.toContain("warning");
    expect(toy.jobs("--states=PREEMPTED")).toHaveLength(2);
    expect(toy.starts().map(([, done]) => done)).toEqual(["0", "1", "1"]);
  });

  test("without a coordinator, workers finish the trials and exit when they are idle", async (context) => {
    const toy = project(context, "detached");
    toy.openGate();
    const flags = ["--workers", "1", "--idle-exit", "2s"];
    expect((await toy.run(...flags, "--detach").done).status).toBe(0);
    await eventually(() => expect([toy.jobs("--states=COMPLETED").length, toy.starts().length]).toEqual([1, 2]));
    expect((await toy.leavesNothing(toy.run(...flags))).stdout).toContain("2 completed");
    expect(toy.starts()).toHaveLength(2);
  });

  test("a coordinator that comes back adopts its jobs, and no one else can read the password", async (context) => {
    const toy = project(context, "adopter");
    const flags = ["--workers", "2", "--setup", "set -x"];
    const first = toy.run(...flags);
    await toy.started(2);
    const jobs = toy.jobs();

    const { password } = new URL(JSON.parse(readFileSync(join(toy.redis, "server.json"), "utf8")).url);
    expect(password).toMatch(/^[\da-f]{48}$/);
    const [, port] = /Started Redis at rediss:\/\/\S+:(\d+)/.exec(first.output.stderr);
    expect(slurm.run(["ss", "-Hltn", `sport = ${port}`]).match(/\S+:\d+/g)).toEqual([`127.0.0.1:${port}`]);
    expect(() => slurm.run(["redis-cli", "-p", port, "ping"])).toThrow(/reset|closed/);
    const shown = [
      execFileSync("ps", ["-eww", "-o", "args"], { encoding: "utf8" }),
      slurm.run(["squeue", "-o", "%all"]),
      slurm.run(["scontrol", "show", "job", jobs[0]]),
      slurm.run(["scontrol", "write", "batch_script", jobs[0], "-"]),
      first.output.stderr,
    ];
    for (const name of readdirSync(toy.folder, { recursive: true, encoding: "utf8" })) {
      const stats = statSync(join(toy.folder, name));
      if (stats.isFile() && stats.mode & 0o077) shown.push(readFileSync(join(toy.folder, name), "latin1"));
    }
    expect(shown.filter((text) => text.includes(password))).toEqual([]);

    first.child.kill("SIGKILL");
    await first.done;
    const second = toy.run(...flags);
    await eventually(() => expect(second.output.stderr).toContain("Adopted Slurm jobs"));
    const killed = toy.redisPid();
    process.kill(killed, "SIGKILL");
    await eventually(() => expect(toy.redisPid()).not.toBe(killed));
    toy.openGate();
    await toy.leavesNothing(second);
    expect([toy.jobs("--states=all"), toy.starts().length]).toEqual([jobs, 2]);
  });

  test("Ctrl-C leaves no job, and the next run carries on from the checkpoint", async (context) => {
    const toy = project(context, "interrupted", "parameters: {x: [1]}");
    const run = toy.run();
    await eventually(() => expect(toy.starts()).toHaveLength(1));
    expect(toy.jobs()).toHaveLength(1);
    run.child.kill("SIGINT");
    await toy.leavesNothing(run, 130);
    toy.openGate();
    await toy.leavesNothing(toy.run());
    expect(toy.starts().map(([, done]) => done)).toEqual(["0", "1"]);
  });

  test("pending jobs show their reason, and cancel removes them with or without a coordinator", async (context) => {
    const toy = project(context, "pending", "parameters: {x: [1, 2, 3]}\nslurm: {partition: closed, workers: 2}");
    const run = toy.run();
    await eventually(() => expect(run.output.stderr).toContain("Slurm: 2 jobs pending (PartitionDown)"));
    expect((await toy.start(["status"]).done).stdout).toContain("2 jobs pending (PartitionDown)");
    await toy.leavesNothing(toy.start(["cancel", "pending"]));
    await toy.leavesNothing(run, 130);

    expect((await toy.run("--detach").done).status).toBe(0);
    const earlier = toy.jobs();
    const other = await toy.run("--set", "name=other", "--set", "x=9", "--partition", "nowhere").done;
    expect(other.stderr).toContain("invalid partition");
    expect((await toy.start(["cancel", "other"]).done).stdout).toBe("other: 1 trial cancelled\n");
    expect((await toy.run("--detach", "--time", "5").done).stderr).toContain("had other settings");
    expect([earlier.length, new Set([...earlier, ...toy.jobs()]).size, toy.jobs().length]).toEqual([2, 4, 2]);
    const { stdout } = await toy.leavesNothing(toy.start(["cancel", "pending"]));
    expect([stdout, existsSync(toy.redis)]).toEqual(["pending: 3 trials cancelled\n", false]);
  });

  test("a refused submission shows sbatch's message", async (context) => {
    const toy = project(context, "refused");
    const { stderr } = await toy.leavesNothing(toy.run("--partition", "nowhere"), 2);
    expect(stderr).toMatch(/error: Slurm refused a worker's job:\nsbatch: error: invalid partition specified: nowhere/);
  });

  test("workers that die at start-up are tried three times, and their log is shown", async (context) => {
    const toy = project(context, "stillborn");
    const { stderr } = await toy.leavesNothing(toy.run("--setup", "no-such-module load cuda"), 2);
    expect(stderr).toMatch(/error: .*3 times in a row.*died at start-up.*no-such-module: command not found/s);
    expect(toy.jobs("--states=all")).toHaveLength(2 + 1 + 1);
  });

  test("each experiment's jobs have its resources, and set-up lines reach the trials", async (context) => {
    const toy = project(
      context,
      "resourceful",
      `slurm: {workers: 2, setup: ["export GREETING=hello"]}
experiments:
  large: {parameters: {x: [1]}, resources: {gpus: 2, cpus: 8, memory: 32GB, tags: [a100]}}
  small: {parameters: {x: [2]}, resources: {cpus: 3, tags: []}}`,
    );
    writeFileSync(join(toy.notes, "nvidia-smi"), "#!/bin/sh\necho '0, GPU-00, A100\n1, GPU-11, A100'", { mode: 0o755 });
    const run = toy.start(["run", "s.yaml", "--cluster", "slurm"], { PATH: `${toy.notes}:${slurm.env.PATH}` });
    await toy.started(2);
    const asked = slurm.run(["squeue", "-h", "-j", toy.jobs().join(), "-o", "%C %m %b %f"]).split("\n");
    expect(asked.sort()).toEqual(["3 100M N/A (null)", expect.stringMatching(/^8 32G (gres.)?gpu:2 a100$/)]);
    toy.openGate();
    await toy.leavesNothing(run);
    const [large, small] = toy.starts().sort();
    expect([large[3], large[4], small[3], small[4]]).toEqual(["0,1", "hello", "none", "hello"]);
  });

  test("a job takes no trial that it was not sized for, and makes room for the job that is", async (context) => {
    const experiments = "{large: {parameters: {x: [1]}, resources: {cpus: 4}}, plain: {parameters: {x: [2]}}}";
    const toy = project(context, "sized", `experiments: ${experiments}`);
    toy.openGate();
    await toy.leavesNothing(toy.run("--workers", "1", "--idle-exit", "1h"));
    expect(new Set(toy.starts().map(([, , job]) => job)).size).toBe(2);
  });

  test("two sweeps of one folder keep to their own jobs, and outlast errors of squeue", async (context) => {
    const toy = project(context, "twin", "parameters: {x: [1]}");
    const squeue = `#!/bin/sh\n[ -e "$NOTES/ill" ] || exec ${findProgram("squeue")} "$@"\necho >> "$NOTES/ill"; echo "squeue: error: Invalid user" >&2; exit 1`;
    writeFileSync(join(toy.notes, "squeue"), squeue, { mode: 0o755 });
    const run = (...flags: string[]) =>
      toy.start(["run", "s.yaml", "--cluster", "slurm", "--workers", "1", ...flags], {
        PATH: `${toy.notes}:${slurm.env.PATH}`,
      });
    // Its trial waits for a job that never starts, while the other sweep's job falls idle.
    const held = run("--setup", "export GREETING=held", "--set", "name=held", "--set", "x=2", "--partition", "closed");
    await eventually(() => expect(held.output.stderr).toContain("1 job pending"));
    const first = run("--setup", "export GREETING=first");
    await toy.started(1);
    const jobs = toy.jobs();
    writeFileSync(join(toy.notes, "ill"), "");
    await eventually(() => expect(first.output.stderr).toContain("warning: waiting for Slurm: squeue: error"));
    rmSync(join(toy.notes, "ill"));
    toy.openGate();
    expect([(await first.done).status, toy.jobs("--states=all")]).toEqual([0, jobs]);
    held.child.kill("SIGINT");
    await toy.leavesNothing(held, 130);
    expect(toy.starts().map(([x, , , , greeting]) => `${x} ${greeting}`)).toEqual(["1 first"]);
  });

  test.for([
    ["resources: {gpus: 1}", ["--sbatch=--gres=seat:1"], {}, /TresPerNode=gres.gpu:1,gres.seat:1/],
    ["resources: {gpus: 1, cpus: 2}", ["--sbatch=--cpus-per-gpu=4"], {}, /CpusPerTres=gres.gpu:4/],
    [
      "resources: {gpus: 2, memory: 1GB}",
      [],
      { SBATCH_GPUS: "1", SBATCH_MEM_PER_CPU: "5", SBATCH_ARRAY_INX: "1-3" },
      /^(?!.*(Array|TresPerJob)).*MinMemoryNode=1G.*TresPerNode=gres.gpu:2/s,
    ],
    ["", [], { SBATCH_GRES: "gpu:1", SBATCH_CPUS_PER_GPU: "3" }, /CpusPerTres=gres.gpu:3.*TresPerNode=gres.gpu:1/s],
    ["", ["--partition", "gpu"], {}, /TresPerNode=gres.gpu:1/],
    ["", ["--partition", "gpu", "--device", "cpu"], {}, /^(?!.*gres)/s],
  ])("sbatch accepts and heeds %j", async ([resources, flags, env, asked], context) => {
    const toy = project(context, `asks${sha256(`${asked}`).slice(0, 6)}`, `parameters: {x: [1]}\n${resources}`);
    const { status, stderr } = await toy.start(
      ["run", "s.yaml", "--cluster", "slurm", "--detach", "--sbatch=--hold", ...flags],
      env,
    ).done;
    expect(status, stderr).toBe(0);
    const [job] = toy.jobs();
    expect(slurm.run(["scontrol", "show", "job", job])).toMatch(asked);
    slurm.run(["scancel", job]);
  });

  test("the script of --dry-run can be submitted as it is, and the user's text stays text", async (context) => {
    const toy = project(context, "quoted");
    const comment = `it's "a" # $(touch pwned) \\ ; --nodes=9`;
    const flags = ["--dry-run", "--partition", "closed", "--sbatch", `--comment=${comment}`, "--time", "90s"];
    const { stdout } = await toy.run(...flags).done;
    expect([toy.jobs(), existsSync(join(toy.folder, ".sweep/slurm"))]).toEqual([[], false]);
    const id = slurm.run(["sbatch", "--parsable"], /^#!.*^exec .*?\n/ms.exec(stdout)?.[0]);
    expect(slurm.run(["squeue", "-h", "-j", id, "-o", "%k|%l|%P|%D"])).toBe(`${comment}|2:00|closed|1`);
    slurm.run(["scancel", id]);
  });
});
