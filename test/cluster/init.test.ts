import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startWorker } from "../queue/harness.js";
import { scratch, sweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";

async function init(cwd: string, ...flags: string[]) {
  const result = await sweep(["init", ...flags], { cwd });
  return { ...result, env: readFileSync(join(cwd, ".env"), "utf8") };
}

test("init writes a random password that others cannot read, shows it nowhere, and keeps it", async () => {
  const cwd = scratch();
  const [first, other] = await Promise.all([init(cwd), init(scratch())]);
  expect(first.env).toMatch(/^REDIS_PASSWORD=[\da-f]{48}\n$/);
  expect(other.env).not.toBe(first.env);
  expect(first.stdout + first.stderr).not.toMatch(/[\da-f]{48}/);
  expect(statSync(join(cwd, ".env")).mode & 0o077).toBe(0);
  expect((await init(cwd)).env).toBe(first.env);
});

test("init adds to a .env that has no password", async () => {
  const cwd = scratch({ ".env": "REDIS_PORT=7000" });
  const { env } = await init(cwd);
  expect(env).toMatch(/^REDIS_PORT=7000\nREDIS_PASSWORD=[\da-f]{48}\n$/);
  expect(statSync(join(cwd, ".env")).mode & 0o077).toBe(0);
});

test("init, run, worker and doctor warn of the password change-me", async () => {
  const cwd = scratch({
    ".env": 'REDIS_PASSWORD="change-me"\r\n',
    "s.yaml": "{method: grid, command: [echo, '${args}'], parameters: {x: [1]}}",
  });
  const { url } = await startRedis({ password: "change-me" });
  const inProject = { cwd, env: { REDIS_URL: url } };
  const printed = await Promise.all([
    init(cwd).then(({ stderr }) => stderr),
    sweep(["run", "s.yaml", "--detach"], inProject).then(({ stderr }) => stderr),
    startWorker(url, []).then(({ output }) => output.stderr),
    sweep(["doctor", "--dir", "other"], inProject).then(({ stdout }) => stdout),
  ]);
  for (const text of printed) expect(text).toMatch(/warning.*is change-me, which anyone can guess/);
});
