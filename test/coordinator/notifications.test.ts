import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Notifier } from "../../src/cli/notifications.js";
import { scratch, startSweep, sweep } from "../support/cli.js";

const SECRET = "T0/B0/s3cr3tpath";

/** A webhook on loopback that answers with each of `statuses` in turn, and then with 200. */
async function webhook(...statuses: number[]) {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push({ path: request.url, login: request.headers.authorization, ...((await json(request)) as object) });
    response.writeHead(statuses.shift() ?? 200, { Location: "/elsewhere" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { received, url: `http://127.0.0.1:${server.address().port}/${SECRET}` };
}

test("word of the first failure comes at once, word of the end has the best, and the address is kept nowhere", async () => {
  const gate = join(scratch(), "gate");
  const cwd = scratch({
    "toy.yaml": 'metric: loss\nretries: 0\ncommand: [node, train.js, "${args}"]\nparameters: {x: [1, 2, 3, 4]}\n',
    "train.js": `const x = Number(process.argv[2].split("=")[1]);
      console.error(Object.keys(process.env).filter((name) => /WEBHOOK|NOTIFY/.test(name)).length + " variables");
      if (x === 2 || x === 3) { console.error("no good $(touch ran)"); process.exit(1); }
      console.log(JSON.stringify({ loss: x }));
      if (x === 4) setInterval(() => require("fs").existsSync(${JSON.stringify(gate)}) && process.exit(), 50);`,
  });
  const { received, url } = await webhook(503);
  const command =
    'printf "%s %s\\n" "$SWEEP_EVENT" "$SWEEP_NAME" >> .sweep/events; echo "$SWEEP_MESSAGE" > .sweep/message';
  const run = startSweep(["run", "toy.yaml", "--workers", "1", "--notify-command", command], {
    cwd,
    env: { SWEEP_WEBHOOK: url },
  });
  await expect.poll(() => received.length, { timeout: 60_000 }).toBe(2);
  writeFileSync(gate, "");
  const { status, stdout, stderr } = await run.done;

  expect(status).toBe(1);
  expect(received.slice(1)).toMatchObject([
    { path: `/${SECRET}`, event: "failure", sweep: "toy", text: expect.stringMatching(/trial \w+ failed: .*no good/s) },
    { event: "failed", trials: { completed: 2, failed: 2 }, text: expect.stringMatching(/2 of 4 completed.*loss 1/s) },
  ]);
  expect(readFileSync(join(cwd, ".sweep/events"), "utf8")).toBe("failure toy\nfailed toy\n");
  expect(readFileSync(join(cwd, ".sweep/message"), "utf8")).toBe(`${received[2].text}\n`);
  expect(existsSync(join(cwd, "ran"))).toBe(false);

  const files = readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1")).join();
  expect(stored).toContain("0 variables");
  expect(stored + stdout + stderr).not.toContain("s3cr3t");
});

test("a run that an error ends says so", async () => {
  const { received, url } = await webhook();
  const { status } = await sweep(["run", "absent.yaml", "--webhook", url.replace("//", "//me:p%40ss@")], {
    cwd: scratch(),
  });
  expect(status).toBe(2);
  expect(received).toMatchObject([
    { event: "error", login: `Basic ${btoa("me:p@ss")}`, text: expect.stringContaining("absent.yaml") },
  ]);
});

test("word that cannot be sent is a warning without the address, and a redirect is not followed", async () => {
  const { received, url } = await webhook(307);
  const warnings = [];
  const notifier = new Notifier({ webhook: url, notifyCommand: "exit 3" }, (warning) => warnings.push(warning));
  await notifier.send({ event: "finished", sweep: "toy", text: "done" });
  expect(received).toHaveLength(1);
  expect(warnings.sort()).toEqual([
    expect.stringContaining("--notify-command: sh ended with status 3"),
    "warning: no word went through the webhook: it answered with status 307",
  ]);
  expect(() => new Notifier({ webhook: `hooks.test/${SECRET}` }, () => {})).toThrow(
    /^the webhook must be an address[^/]*\/\/ or http:\/\/\.$/,
  );
});
