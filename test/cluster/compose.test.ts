// No Docker engine is needed: Compose resolves the files, and their commands then run as local processes.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { fakeCards, until } from "../queue/harness.js";
import { MAIN, scratch, sweep } from "../support/cli.js";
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
  expect(redis.command.join(" ")).toMatch(/--appendonly yes .*--maxmemory-policy noeviction/);
  expect(redis.ports).toMatchObject([{ host_ip: "127.0.0.1" }]);
  expect([worker.command, redis.user, coordinator.user]).toEqual([["worker"], "redis", "1000:1000"]);
  const gpu = (await services(["docker-compose.yml", "docker-compose.gpu.yml"])).worker;
  expect(gpu.deploy.resources.reservations.devices).toMatchObject([{ driver: "nvidia", capabilities: ["gpu"] }]);
  expect(JSON.stringify([redis, worker, coordinator])).not.toContain("change-me");
  for (const { build } of [worker, gpu]) {
    const stages = readFileSync(join(build.context, build.dockerfile), "utf8").split(/^FROM /m);
    expect(stages.find((stage) => stage.includes(` AS ${build.target}\n`))).toMatch(
      /^USER 1000:1000$.*^ENTRYPOINT \["sweep"\]$/ms,
    );
  }
});

test("the GPU image finds GKE's driver, has none of its own, and both have Python's headers", () => {
  const text = readFileSync(join(packageRoot, "workers/Dockerfile"), "utf8");
  const gpu = text.split(/^FROM /m).find((stage) => stage.includes(" AS gpu\n"));
  expect(gpu).toMatch(/^ENV PATH=\S*\/usr\/local\/nvidia\/bin LD_LIBRARY_PATH=\/usr\/local\/nvidia\/lib64/m);
  expect(gpu).toMatch(/rm -rf .*cuda\*\/compat/);
  expect(text).toMatch(/^ARG PACKAGES=.* python3-dev /m);
});

test("the images are given all that the npm package holds", () => {
  const read = (name: string) => readFileSync(join(packageRoot, name), "utf8");
  const given = read(".dockerignore").match(/(?<=^!).*/gm);
  const packed = JSON.parse(read("package.json")).files.filter((path) => !path.startsWith("!"));
  expect(packed.filter((path) => !["dist", ...given].includes(path.split("/")[0]))).toEqual([]);
});

test("the services' own commands make a password on first use, and run a sweep on two cards", async () => {
  const files = ["docker-compose.yml", "docker-compose.gpu.yml"];
  const { password, redis, worker, coordinator } = await services(files, { SWEEP_WORKER_FLAGS: "--allow-commands" });
  const port = `${await freePort()}`;
  const project = scratch({
    "s.yaml": "{method: grid, command: [sh, t.sh, '${args}'], parameters: {x: [1, 2, 3]}}",
    "t.sh": 'echo "{\\"x\\": ${1#--x=}, \\"cards\\": ${#CUDA_VISIBLE_DEVICES}}"',
  });
  const volume = scratch({ sweep: `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"` });
  chmodSync(join(volume, "sweep"), 0o755);
  const PATH = `${volume}:${dirname(await provideProgram("redis-server"))}:${fakeCards(2)}`;
  // What Docker, the container network and the mounts would do.
  const localize = (text: string) =>
    text
      .replaceAll("$$", "$")
      .replace("@redis:6379", `@127.0.0.1:${port}`)
      .replaceAll("/run/sweep", volume)
      .replace("/project", project)
      .replace("redis-cli", `redis-cli -p ${port}`);
  function start({ entrypoint, command, environment = {} }, more = [], cwd = scratch()) {
    const [program, ...args] = [...entrypoint, ...(command ?? []), ...more].map(localize);
    const child = spawn(program, args, {
      cwd,
      env: { PATH, HOME: scratch(), ...JSON.parse(localize(JSON.stringify(environment))) },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    let stderr = "";
    child.stderr.on("data", (text) => (stderr += text));
    return once(child, "close").then(([status]) => [status, stderr]);
  }
  const providePassword = async (environment = password.environment) => {
    expect(await start({ ...password, environment })).toEqual([0, ""]);
    return readFileSync(join(volume, "password"), "utf8");
  };

  const made = await providePassword();
  expect([made, await providePassword()]).toEqual([expect.stringMatching(/^[\da-f]{48}$/), made]);
  void start(redis, ["--bind", "127.0.0.1", "--port", port]);
  const passes = (script: string) => spawnSync("sh", ["-c", localize(script)], { env: { PATH } }).status === 0;
  await until(() => passes(redis.healthcheck.test[1]));
  expect(passes("redis-cli -e ping")).toBe(false);

  for (const _replica of [1, 2]) void start(worker);
  expect(await start(coordinator, ["run", "s.yaml"], project)).toEqual([
    0,
    expect.not.stringMatching(`${made}|warning`),
  ]);
  const trials = JSON.parse((await sweep(["export", "--format", "json"], { cwd: project })).stdout);
  expect(trials.map(({ metrics }) => metrics)).toEqual([1, 2, 3].map((x) => ({ x, cards: 1 })));
  expect(await providePassword({ REDIS_PASSWORD: "sesame" })).toBe("sesame");
});
