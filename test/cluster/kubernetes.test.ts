// The manifests go to a real API server. No pod can start there, so their commands and probes run as local processes.
import { spawn, spawnSync } from "node:child_process";
import { statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fakeCards } from "../queue/harness.js";
import { scratch, startSweep, sweep } from "../support/cli.js";
import { freePort, provideProgram } from "../support/redis-server.mjs";
import { eventually, startKubernetes } from "./kubernetes-cluster.js";

const PROJECT = {
  "s.yaml": "{method: grid, retries: 1, command: [sh, t.sh, '${args}'], parameters: {x: [1, 2, 3]}}",
  "t.sh": '[ $1 != --x=3 ] && echo "{\\"x\\": ${1#--x=}}"',
};

test("the manifests are admitted, run a sweep, and scale with its queue", { timeout: 400_000 }, async () => {
  const cwd = scratch(PROJECT);
  expect((await sweep(["init", "--image", "registry.example.org:5000/lab/sweep"], { cwd })).status).toBe(0);
  expect(statSync(join(cwd, "kubernetes/secret.yaml")).mode & 0o077).toBe(0);
  const { kubectl, get, startControllers } = await startKubernetes();
  const strictest = ["enforce", "warn"].map((mode) => `pod-security.kubernetes.io/${mode}=restricted`);
  await kubectl("label", "namespace", "default", ...strictest);
  await kubectl("apply", "--validate=strict", "--warnings-as-errors", "--filename", join(cwd, "kubernetes"));

  const secret = (await get("secret/sweep")).data;
  const workloads = (await get("deployments,statefulsets,jobs")).items;
  const [redisPort, metricsPort, uiPort] = [await freePort(), await freePort(), await freePort()];
  const program = await provideProgram("redis-server");
  const PATH = `${fakeCards(1)}:${dirname(program)}`;
  // What the cluster's network, its volumes and the image would do.
  const localize = (text: string) =>
    text
      .replace("@sweep-redis:6379", `@127.0.0.1:${redisPort}`)
      .replace(/^0\.0\.0\.0$/, "127.0.0.1")
      .replace(/^9464$/, `${metricsPort}`)
      .replace(/(^|:)7337\b/, `$1${uiPort}`)
      .replace("/tmp/alive", join(cwd, "alive"))
      .replace(/^\/app\/sweeps\/.*/, "s.yaml");
  function container(name: string) {
    const [spec] = workloads.find(({ metadata }) => metadata.name === `sweep-${name}`).spec.template.spec.containers;
    const env = { PATH, SWEEP_CACHE: scratch(), CUDA_VISIBLE_DEVICES: undefined };
    for (const { name, value, valueFrom } of spec.env ?? []) {
      env[name] = localize(value ?? atob(secret[valueFrom.secretKeyRef.key]));
    }
    const args = spec.args.map((word) => localize(word).replace(/\$\((\w+)\)/, (_, name) => env[name]));
    function passes(probe: string) {
      const [command, ...words] = spec[`${probe}Probe`].exec.command.map(localize);
      const address = command === "redis-cli" ? ["-p", `${redisPort}`] : [];
      return spawnSync(command, [...address, ...words], { env }).status === 0;
    }
    return { ...spec, args, passes, start: () => startSweep(args, { cwd, env }) };
  }
  const [redis, metrics, dashboard, worker] = ["redis", "metrics", "dashboard", "worker"].map(container);
  expect(worker.image).toBe("registry.example.org:5000/lab/sweep:gpu");
  const policies = ["coordinator", "metrics", "dashboard", "worker"].map((name) => container(name).imagePullPolicy);
  expect(new Set(policies)).toEqual(new Set(["Always"]));
  expect((await get("deployment/sweep-worker")).spec.strategy.rollingUpdate.maxSurge).toBe(0);

  const flags = [...redis.args, "--bind", "127.0.0.1", "--port", `${redisPort}`];
  const server = spawn(program, flags, { cwd: scratch(), stdio: "ignore" });
  onTestFinished(() => void server.kill("SIGKILL"));
  await eventually(() => expect(redis.passes("readiness")).toBe(true));
  metrics.start();
  dashboard.start();
  const page = (path: string) => fetch(`http://127.0.0.1:${metricsPort}${path}`);
  const scrape = async () => (await page("/metrics")).text();
  await eventually(async () => expect((await page(metrics.readinessProbe.httpGet.path)).ok).toBe(true));
  await eventually(() => expect(dashboard.passes("liveness")).toBe(true));

  await startControllers(async (name) => new RegExp(`^${name} (.*)`, "m").exec(await scrape().catch(() => ""))?.[1]);
  const hasPods = (workers: number) =>
    eventually(async () => {
      const names = (await get("pods")).items.map(({ spec }) => spec.containers[0].name);
      expect(names.sort()).toEqual(["coordinator", "dashboard", "metrics", "redis", ...Array(workers).fill("worker")]);
    });
  const coordinator = container("coordinator").start();
  await hasPods(3);
  expect(await scrape()).toMatch(/^sweep_trials\{state="waiting".*\} 3$/m);

  expect(worker.passes("startup")).toBe(false);
  const { child } = worker.start();
  const { status, stderr } = await coordinator.done;
  expect([status, stderr]).toEqual([1, expect.not.stringContaining("warning")]);
  await hasPods(1);
  await eventually(async () => {
    const counts = (await scrape()).replace(/worker="[^"]*",?/g, "").split("\n");
    expect(counts).toEqual(
      expect.arrayContaining([
        ...["sweep_queue_length 0", "sweep_workers 1", 'sweep_slots{state="busy"} 0', "sweep_retries_total{} 1"],
        ...['sweep_trials_ended_total{state="completed"} 2', 'sweep_trials_ended_total{state="failed"} 1'],
      ]),
    );
  });
  const probes = () => ["startup", "readiness", "liveness"].map(worker.passes);
  expect(probes()).toEqual([true, true, true]);

  server.kill("SIGKILL");
  await eventually(async () => expect((await scrape()).match(/^sweep.*/gm)).toEqual(["sweep_redis_up 0"]));
  const fiveMinutesAgo = Date.now() / 1000 - 300;
  await eventually(() => {
    utimesSync(join(cwd, "alive"), fiveMinutesAgo, fiveMinutesAgo);
    expect(probes()).toEqual([true, false, true]);
  });
  expect(child.exitCode).toBe(null);
});
