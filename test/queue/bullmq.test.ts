// lua/shared/bullmq.lua reads and writes BullMQ's private keys. These tests hold it to what BullMQ itself does with them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { startRedis } from "../support/redis.js";
import { until } from "./harness.js";

const read = (...path: string[]) => readFileSync(join(packageRoot, ...path), "utf8");
const LUA = "src/queue/redis/lua/shared/bullmq.lua";

async function bull() {
  const redis = await startRedis();
  const connection = new Redis(redis.url, { maxRetriesPerRequest: null }).on("error", () => {});
  const queue = new Queue("q", { connection, skipMetasUpdate: true });
  const worker = new Worker("q", null, { connection, stalledInterval: 20, maxStalledCount: 100 });
  onTestFinished(async () => {
    await Promise.all([queue.close(), worker.close(true)]);
    connection.disconnect();
  });
  await queue.addBulk(
    ["a", "b", "c"].map((jobId) => ({ name: "trial", data: {}, opts: { jobId, removeOnComplete: true } })),
  );
  const lua = (code: string) =>
    connection.eval(`local call = redis.call\n${read(LUA)}\nlocal a = jobOf('q', 'a')\n${code}`, 0);
  return { redis, queue, worker, lua, take: (token: string) => worker.getNextJob(token, { block: false }) };
}

test("BullMQ's version is exact, and one file alone names its keys", () => {
  expect(JSON.parse(read("package.json")).dependencies.bullmq).toBe(
    JSON.parse(read("node_modules/bullmq/package.json")).version,
  );
  const sources = ["src", "workers"].flatMap((folder) =>
    readdirSync(join(packageRoot, folder), { recursive: true }).map((name) => join(folder, `${name}`)),
  );
  const naming = sources.filter((path) => /\.(ts|lua)$/.test(path) && /bull:\S|:lock\b|\.toKey\(/.test(read(path)));
  // The ACL has to name their prefix.
  expect(naming.sort()).toEqual([LUA, "src/queue/redis/permissions.ts"]);
});

test("jobs, their lists and their locks are where the scripts look", async () => {
  const { lua, take, queue } = await bull();
  const job = await take("mine");
  expect(await lua("return {jobExists(a), holderOf(a), countJobs('q')}")).toEqual([1, "mine", 2, 1]);
  expect(await lua("return holdJob(a, 'yours', 9000)")).toBe(null);

  await lua("setJobAside(a)");
  expect([await job.getState(), (await take("other")).id]).toEqual(["unknown", "b"]);
  await lua("holdJob(a, 'yours', 9000); deleteJob(jobOf('q', 'c'))");
  expect([await job.getState(), await queue.getJob("c"), await take("other")]).toEqual([
    "active",
    undefined,
    undefined,
  ]);
  await expect(job.moveToCompleted(null, "mine", false)).rejects.toThrow();
  await job.moveToCompleted(null, "yours", false);
  expect(await lua("return jobExists(a)")).toBe(null);
});

test("a job that BullMQ took for stalled can be taken back, and a deleted queue leaves no key", async () => {
  const { redis, lua, take, worker, queue } = await bull();
  const job = await take("mine");
  await lua("holdJob(a, 'mine', 1)");
  await worker.startStalledCheckTimer();
  await until(async () => (await job.getState()) === "waiting");
  await lua("holdJob(a, 'mine', 60000)");
  expect(await queue.getJobCounts("active", "waiting")).toMatchObject({ active: 1, waiting: 2 });
  await (await take("other")).moveToWait("other");
  await (await take("other")).moveToCompleted(null, "other", false);
  await worker.close(true);
  await lua("deleteQueue('q')");
  expect(await redis.keys()).toEqual([]);
});
