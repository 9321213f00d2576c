// No Docker engine is needed: Compose resolves the files, and their commands then run as local processes.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { fakeCards, until } from "../queue/harness.js";
import { scratch, startSweep, sweep } from "../support/cli.js";
import { freePort, provideProgram } from "../support/redis-server.mjs";

async function services(files: string[], settings = {}) {
  const flags = [...files.flatMap((file) => ["-f", file]), "--env-file", "/dev/null", "--profile", "coordinator"];
  const options = { cwd: packageRoot, env: { HOME: scratch(), ...settings }, encoding: "utf8" as const };
  return JSON.parse(
    execFileSync(await provideProgram("docker-compose"), [...flags, "config", "--format", "json"], options),
  ).services;
}

test("as they come, the files give a durable Redis on loopback, and no image runs as root", async () => {
  const { redis, worker, coordinator } = await services(["docker-compose.yml"]);
  expect(redis.command.join(" ")).toMatch(/--appendonly yes .*--maxmemory-policy noeviction --requirepass \S+/);
  expect(redis.ports).toMatchObject([{ host_ip: "127.0.0.1" }]);
  expect([worker.command, redis.user, coordinator.user]).toEqual([["worker"], "redis", "1000:1000"]);
  const gpu = (await services(["docker-compose.yml", "docker-compose.gpu.yml"])).worker;
  expect(gpu.deploy.resources.reservations.devices).toMatchObject([{ driver: "nvidia", capabilities: ["gpu"] }]);
  for (const { build } of [worker, gpu]) {
    const stages = readFileSync(join(build.context, build.dockerfile), "utf8").split(/^FROM /m);
    expect(stages.find((stage) => stage.includes(` AS ${build.target}\n`))).toMatch(
      /^USER 1000:1000$.*^ENTRYPOINT \["sweep"\]$/ms,
    );
  }
});

test("the images are given all that the npm package holds", () => {
  const read = (name: string) => readFileSync(join(packageRoot, name), "utf8");
  const given = read(".dockerignore").match(/(?<=^!).*/gm);
  const packed = JSON.parse(read("package.json")).files.filter((path) => !path.startsWith("!"));
  expect(packed.filter((path) => !given.includes(path.split("/")[0]))).toEqual(["dist"]);
});

test("the services' own commands and environments run a sweep on two cards", async () => {
  const settings = { REDIS_PASSWORD: "sesame", SWEEP_WORKER_FLAGS: "--allow-commands" };
  const { redis, worker, coordinator } = await services(["docker-compose.yml", "docker-compose.gpu.yml"], settings);
  const port = `${await freePort()}`;
  const project = scratch({
    "s.yaml": "{method: grid, command: [sh, t.sh, '${args}'], parameters: {x: [1, 2, 3]}}",
    "t.sh": 'echo "{\\"x\\": ${1#--x=}, \\"card\\": ${#CUDA_VISIBLE_DEVICES}}"',
  });
  // What the container network and the mount would do.
  const localize = (environment) =>
    JSON.parse(JSON.stringify(environment).replace("@redis:6379", `@127.0.0.1:${port}`).replace("/project", project));

  const program = await provideProgram("redis-server");
  const server = spawn(program, [...redis.command.slice(1), "--bind", "127.0.0.1", "--port", port], {
    cwd: scratch(),
    stdio: "ignore",
  });
  onTestFinished(() => void server.kill("SIGKILL"));
  const [, client, ...ping] = redis.healthcheck.test;
  const isHealthy = (env) => spawnSync(join(dirname(program), client), ["-p", port, ...ping], { env }).status === 0;
  await until(() => isHealthy(redis.environment));
  expect(isHealthy({})).toBe(false);

  const env = { ...localize(worker.environment), PATH: fakeCards(2), CUDA_VISIBLE_DEVICES: undefined };
  for (const _replica of [1, 2]) startSweep(worker.command, { env: { ...env, SWEEP_CACHE: scratch() } });
  const inProject = { cwd: project, env: localize(coordinator.environment) };
  const { status, stderr } = await sweep(["run", "s.yaml"], inProject);
  expect([status, stderr]).toEqual([0, expect.not.stringMatching(/sesame|warning/)]);
  const trials = JSON.parse((await sweep(["export", "--format", "json"], inProject)).stdout);
  expect(trials.map(({ metrics }) => metrics)).toEqual([1, 2, 3].map((x) => ({ x, card: "GPU-0000".length })));
});
