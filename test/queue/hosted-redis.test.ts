// Redis as others run it: behind TLS, Sentinel and an ACL, with failovers and links that go silent.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { Redis } from "ioredis";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { LEAST_RULES } from "../../src/queue/redis/permissions.js";
import { parseRedisUrl } from "../../src/queue/redis/url.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { scratch, sweep } from "../support/cli.js";
import { optionalProgram } from "../support/programs.js";
import { startRedis } from "../support/redis.js";
import { freePort, provideProgram } from "../support/redis-server.mjs";
import { board, COMMANDS, coordinate, fleet, jobFor, SHORT_LOCK, startWorker, until } from "./harness.js";

afterEach(() => void vi.unstubAllEnvs());

/** Passes connections on to `route.port`. `silence` closes the chosen ones towards Redis alone. */
async function proxy(port: number, create = createServer) {
  const route = { port };
  const links = new Map<Socket, { server: Socket; subscribes: boolean }>();
  const listener = create((client: Socket) => {
    const link = { server: connect(route.port, "127.0.0.1"), subscribes: false };
    links.set(client, link);
    client.on("data", (data) => {
      link.subscribes ||= data.includes("subscribe");
    });
    for (const [from, to] of [
      [client, link.server],
      [link.server, client],
    ]) {
      from.on("data", (data) => links.has(client) && to.write(data));
      from.on("error", () => {}).on("close", () => links.delete(client) && to.destroy());
    }
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close());
  const silence = (chosen = (_link: { subscribes: boolean }) => true) => {
    for (const [client, link] of links) if (chosen(link) && links.delete(client)) link.server.destroy();
  };
  return { port: listener.address().port, route, silence, listener };
}

async function replicaOf(master: { port: number }, password = "") {
  const replica = await startRedis({
    password,
    args: ["--replicaof", "127.0.0.1", `${master.port}`, "--masterauth", password],
  });
  await until(async () => (await replica.call("INFO", "replication")).includes("master_link_status:up"));
  return replica;
}
const QUICK_SYNC = ["--repl-diskless-sync-delay", "0"];

test("a worker and a coordinator replace links that have gone silent, even one that only listens", async () => {
  vi.stubEnv("SWEEP_LOCK_SECONDS", "4");
  const redis = await startRedis();
  const [near, far] = [await proxy(redis.port), await proxy(redis.port)];
  const { queue, run } = await coordinate({ redis: `redis://127.0.0.1:${near.port}`, localWorkers: 0 });
  await startWorker(`redis://127.0.0.1:${far.port}`);
  near.silence();
  far.silence(({ subscribes }) => subscribes);
  expect((await run(board().job("a", "say 1 1"))).state).toBe("completed");
  await until(async () => (await queue.workers()).length === 1);
  await until(async () => (await redis.call("PUBSUB", "CHANNELS", "sweep:alive:*")).length === 2);
});

test("when the master becomes a replica, all links follow its name to the new one", async () => {
  const old = await startRedis({ args: QUICK_SYNC });
  const [next, name] = [await replicaOf(old), await proxy(old.port)];
  const url = `redis://127.0.0.1:${name.port}`;
  const { queue, outcome, of, notices } = await coordinate({ redis: url, localWorkers: 0 });
  await startWorker(url);
  const { job, signal } = board();
  await queue.enqueue([await job("a", "say 1 2; await moved; say 2 1")]);
  await until(async () => of("step", "a").length > 0 && (await next.keys()).some((key) => key.endsWith("steps:a")));
  await next.call("REPLICAOF", "NO", "ONE");
  await old.call("REPLICAOF", "127.0.0.1", next.port);
  const enqueued = queue.enqueue([await job("b", "say 1 1")]);
  await until(() => notices.join().includes("READONLY"));
  name.route.port = next.port;
  signal("moved");
  await enqueued;
  expect([await outcome("a"), await outcome("b")]).toMatchObject([
    { attempts: 1, result: { best_step: 2 } },
    { attempts: 1 },
  ]);
  await until(async () => (await next.call("PUBSUB", "CHANNELS", "sweep:alive:*")).length === 2);
  const { stdout } = await sweep(["doctor", "--redis", old.url], { cwd: scratch() });
  expect(stdout).toContain("is a replica");
});

test("Sentinel leads to the master, and to its successor", async () => {
  const master = await startRedis({ password: "p@ss", args: QUICK_SYNC });
  const [replica, port] = [await replicaOf(master, "p@ss"), await freePort()];
  const watching = [
    `monitor main 127.0.0.1 ${master.port} 1`,
    "auth-pass main p@ss",
    "down-after-milliseconds main 1000",
  ];
  const lines = ["bind 127.0.0.1", `port ${port}`, "requirepass watch", ...watching.map((line) => `sentinel ${line}`)];
  const cwd = scratch({ "sentinel.conf": lines.join("\n") });
  const sentinel = spawn(await provideProgram("redis-server"), ["./sentinel.conf", "--sentinel"], {
    cwd,
    stdio: "ignore",
  });
  onTestFinished(() => void sentinel.kill("SIGKILL"));
  const client = new Redis({ host: "127.0.0.1", port, password: "watch", maxRetriesPerRequest: null }).on(
    "error",
    () => {},
  );
  onTestFinished(() => client.disconnect());
  await until(async () => JSON.stringify(await client.call("SENTINEL", "replicas", "main")).includes('"ok"'));

  const address = `redis+sentinel://:p%40ss@127.0.0.1:${await freePort()},127.0.0.1:${port}`;
  const url = `${address}/main/2?sentinelPassword=watch`;
  const { run, file } = await coordinate({ redis: url, localWorkers: 0 });
  await startWorker(url, COMMANDS, { BROKER: url });
  await run(board().job("a", "env; say 1 1"));
  expect(file("logs", "a.log")).not.toContain("sentinelPassword");
  await master.kill();
  expect((await run(board().job("b", "say 1 1"))).state).toBe("completed");
  expect(await replica.call("INFO", "keyspace")).toContain("db2:");
  await expect(coordinate({ redis: `${address}/other?sentinelPassword=watch` })).rejects.toThrow("the master's name");
});

test.skipIf(!optionalProgram("openssl"))("TLS sends the server's name, and checks its certificate", async () => {
  const folder = scratch();
  const [key, cert] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  const subject = ["-subj", "/CN=sweep", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert];
  execFileSync("openssl", [...request, ...subject], { stdio: "ignore" });
  const { redis, run } = await fleet({ password: "sesame" });
  const { port, listener } = await proxy(redis.port, (accept) =>
    createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, accept),
  );
  const names = new Set();
  listener.on("secureConnection", ({ servername }) => names.add(servername));
  for (const host of ["localhost", "127.0.0.1"]) {
    await startWorker(`rediss://:sesame@${host}:${port}`, COMMANDS, { NODE_EXTRA_CA_CERTS: cert });
  }
  expect(names).toEqual(new Set(["localhost", false]));
  expect((await run(board().job("a", "say 1 1"))).state).toBe("completed");
  await expect(coordinate({ redis: `rediss://:sesame@localhost:${port}` })).rejects.toThrow("NODE_EXTRA_CA_CERTS");
});

test("the ACL in the docs is enough for all that a fleet does, and doctor names what one lacks", async () => {
  const docs = readFileSync(join(packageRoot, "docs/fleet.md"), "utf8");
  expect(/ACL SETUSER sweep on >PASSWORD ([^`]*)/.exec(docs)?.[1].trim().split(/\s+/)).toEqual(LEAST_RULES);
  const redis = await startRedis({ args: ["--maxmemory", "100mb"] });
  await redis.call("ACL", "SETUSER", "sweep", "on", ">sesame", ...LEAST_RULES);
  const url = `redis://sweep:sesame@127.0.0.1:${redis.port}/1`;
  const { queue, run, of, outcome } = await coordinate({ redis: url, localWorkers: 0 });
  const { job, signal } = board();
  await queue.enqueue([await job("a", 'touch "$SWEEP_CHECKPOINT_DIR/c"; say 1 1; await go')]);
  for (const ending of ["SIGKILL", "SIGTERM"] as const) {
    const before = of("started", "a").length;
    const { child, done } = await startWorker(url, COMMANDS, SHORT_LOCK);
    await until(() => of("started", "a").length > before && of("step", "a").length > 0);
    child.kill(ending);
    await done;
  }
  await Promise.all([startWorker(url, COMMANDS, SHORT_LOCK), startWorker(url, COMMANDS, SHORT_LOCK)]);
  signal("go");
  await outcome("a");
  await run(job("b", "exit 1"));
  await run(jobFor("c", scratch({ "t.sh": `echo m > "$SWEEP_OUTPUT_DIR/m"; echo '{"loss": 1}'` }), ["sh", "t.sh"]));
  await queue.enqueue([await job("d", "await never")]);
  await queue.stop(["d"]);
  await outcome("d");
  await queue.close();
  // The client library introduces itself, and does not mind being refused.
  expect((await redis.call("ACL", "LOG")).filter((entry) => !/client\|/.test(JSON.stringify(entry)))).toEqual([]);

  const acl = async () => {
    const { stdout } = await sweep(["doctor", "--json", "--redis", url], { cwd: scratch() });
    return JSON.parse(stdout).checks.find(({ name }) => name === "acl");
  };
  expect((await acl()).status).toBe("ok");
  await redis.call("ACL", "SETUSER", "sweep", "-xadd", "resetkeys", "~sweep:*");
  expect(await acl()).toMatchObject({ status: "error", detail: expect.stringMatching(/ACL: ~bull:sweep-\* \+xadd$/) });
});

test.each([
  "redis+sentinel://:sesame@a,b",
  "redis+sentinel://:sesame@a,,b/main",
  "redis+sentinel://:open/sesame@a/main",
  "redis+sentinel://a:port/main",
  "redis://:sesame%ff@a",
  "http://:sesame@a",
])("%s is refused without being quoted", (url) => {
  expect(() => parseRedisUrl(url)).toThrow(/^the Redis URL is not of the form(?!.*sesame)/);
});

test("a Redis Cluster is refused", async () => {
  const { url } = await startRedis({ args: ["--cluster-enabled", "yes", "--cluster-port", `${await freePort()}`] });
  await expect(coordinate({ redis: url })).rejects.toThrow("is a Redis Cluster, which sweep cannot use");
});
