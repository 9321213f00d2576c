import { randomBytes, randomUUID } from "node:crypto";
import dns from "node:dns";
import { existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { launchS3 } from "../../bench/cluster/s3-server.js";
import { openFileStore } from "../../src/artifacts/store.js";
import { sha256 } from "../../src/support/hash.js";
import { eventually } from "../coordinator/project.js";
import { startWorker } from "../queue/harness.js";
import { scratch, startSweep, sweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { freePort } from "../support/redis-server.mjs";

let s3: Awaited<ReturnType<typeof launchS3>>;
beforeAll(async () => {
  s3 = await launchS3();
});
beforeEach(() => {
  for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
});
afterAll(() => s3.stop());

const opened = (content: Uint8Array | string) => openSync(join(scratch({ file: content }), "file"), "r");

async function open(location: string) {
  const messages: string[] = [];
  const store = await openFileStore(location, (message) => messages.push(message));
  onTestFinished(() => store.close());
  return { store, messages };
}

function useEndpoint(port: number) {
  for (const name of ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"]) vi.stubEnv(name, `http://127.0.0.1:${port}`);
}

test("an endpoint from the user's profile is given the bucket in the path", async () => {
  // With an address, and no name, the SDK would do that by itself.
  const profile = `[default]\nendpoint_url = http://localhost:${s3.port}\n`;
  for (const name of ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"]) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_CONFIG_FILE", join(scratch({ config: profile }), "config"));
  // No other name resolves, so nothing leaves this machine even if the profile is not read.
  const lookup = vi
    .spyOn(dns, "lookup")
    .mockImplementation((name, _options, answer) =>
      name === "localhost"
        ? answer(null, [{ address: "127.0.0.1", family: 4 }])
        : answer(new Error(`asked for ${name}`)),
    );
  onTestFinished(() => lookup.mockRestore());
  const { store } = await open("s3://lab/profile");
  await store.put("a", opened("x"), 1);
  expect(await s3.contents("profile")).toEqual(["profile/a"]);
});

const PLACES = {
  folder() {
    const parent = scratch();
    const location = join(parent, "large files");
    const contents = async () => readdirSync(parent, { recursive: true }).filter((name) => name !== "large files");
    return { location, contents };
  },
  bucket() {
    const prefix = randomUUID();
    return { location: `s3://lab/${prefix}/large files/`, contents: () => s3.contents(prefix) };
  },
};

describe.each(["folder", "bucket"] as const)("in a %s", (kind) => {
  async function checked() {
    const place = PLACES[kind]();
    const { store, messages } = await open(place.location);
    await store.check();
    return { ...place, store, messages, target: join(scratch(), "new/folder/file") };
  }

  test.each([0, 1, 5 * 2 ** 20, 11 * 2 ** 20 + 1])("the first %i bytes of a file come back, and go", async (bytes) => {
    const { store, contents, target } = await checked();
    const content = randomBytes(bytes + 3);
    const hash = await store.put("db/a/0", opened(content), bytes);
    expect(hash).toBe(sha256(content.subarray(0, bytes)));
    expect([await store.has("db/a/0", bytes), await store.has("db/a/0", bytes + 1)]).toEqual([true, false]);
    expect(await store.get("db/a/0", hash, target)).toBe(true);
    expect(sha256(readFileSync(target))).toBe(hash);
    await store.remove("db/a");
    expect([await store.get("db/a/0", hash, target), await store.has("db/a/0", bytes)]).toEqual([false, false]);
    expect(await contents()).toEqual([]);
  });

  test("a key is only text, and removing one spares those that start alike", async () => {
    const { store, contents } = await checked();
    const names = ["..", "a", "a b?#%é", "a.1", "a.10"];
    for (const name of names) await store.put(`db/${name}/../0`, opened("x"), 1);
    expect(await store.list("db")).toEqual(names);
    for (const name of ["..", "a.1", "absent"]) await store.remove(`db/${name}`);
    expect(await store.list("db")).toEqual(["a", "a b?#%é", "a.10"]);
    await store.remove("db");
    expect([await store.list("db"), await contents()]).toEqual([[], []]);
  });

  test("content that does not match its hash is discarded with a warning", async () => {
    const { store, messages, target } = await checked();
    await store.put("db/input", opened("wrong"), 5);
    expect(await store.get("db/input", sha256("right"), target)).toBe(false);
    expect([existsSync(target), await store.has("db/input", 5)]).toEqual([false, false]);
    expect(messages).toEqual([expect.stringMatching(/^warning: .*db\/input does not match its hash/)]);
  });

  test("an upload that is called off leaves nothing", async () => {
    const { store, contents } = await checked();
    const control = new AbortController();
    const upload = store.put("db/a/0", openSync("/dev/zero", "r"), 2 ** 32, control.signal);
    await eventually(async () => expect(await contents()).not.toEqual([]));
    control.abort("lost");
    await expect(upload).rejects.toBe("lost");
    await eventually(async () => expect(await contents()).toEqual([]));
  });
});

test("removing a folder removes the parts that a killed worker left in the bucket", async () => {
  const { store } = await open("s3://lab/killed");
  await s3.client.createMultipartUpload({ Bucket: "lab", Key: "killed/db/a/0" });
  expect(await s3.contents("killed")).toEqual(["killed/db/a/0"]);
  await store.remove("db");
  expect(await s3.contents("killed")).toEqual([]);
});

test("an outage of S3 is an error at start-up, and is waited out after that", async () => {
  const port = await freePort();
  useEndpoint(port);
  const { store, messages } = await open("s3://lab/outage");
  await expect(store.check()).rejects.toThrow(
    /cannot keep files in s3:\/\/lab\/outage: .*ECONNREFUSED.*AWS_ENDPOINT_URL/,
  );
  const upload = store.put("db/0", opened("late"), 4);
  await eventually(() => expect(messages).toHaveLength(1));
  const relay = createServer((socket) => {
    const far = connect(s3.port, "127.0.0.1").on("error", () => {});
    socket
      .on("error", () => {})
      .pipe(far)
      .pipe(socket);
  }).listen(port, "127.0.0.1");
  onTestFinished(() => void relay.close());
  expect(await upload).toBe(sha256("late"));
  expect(messages).toEqual([expect.stringMatching(/^warning: .* is away/), "s3://lab/outage is back"]);
});

test("a place that cannot be used is refused with its fix", async () => {
  const check = async (location: string) => (await open(location)).store.check();
  await expect(check("gs://key:secret@lab")).rejects.toThrow(/^--files takes a folder or s3:\/\/BUCKET\/PREFIX.$/);
  await expect(check(join(scratch({ file: "" }), "file/sub"))).rejects.toThrow(/ENOTDIR.*Choose a folder/);
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "wrong");
  await expect(check("s3://lab")).rejects.toThrow(/Use credentials that may/);
});

test("a worker that lacks the shared folder says so, and does not make one of its own", async () => {
  const location = join(scratch(), "not-mounted");
  const { store } = await open(location);
  await expect(store.put("db/0", opened("x"), 1)).rejects.toThrow(/this machine has no folder .*not-mounted/);
  await expect(store.get("db/0", "", join(scratch(), "x"))).rejects.toThrow(/this machine has no folder/);
  expect(existsSync(location)).toBe(false);
});

/** The first worker's trial saves its input as a checkpoint, and waits. The second's make their models of either. */
const TRAIN = `
saved=$SWEEP_CHECKPOINT_DIR/weights
if [ "$WORKER" = first ]; then
  cp data.bin "$saved"
  echo '{"step": 1, "loss": 9}'
  trap exit TERM
  touch "$NOTES/saved"
  sleep 600 & wait
fi
if [ -e "$saved" ]; then resumed=1; else resumed=0 saved=data.bin; fi
cp "$saved" "$SWEEP_OUTPUT_DIR/model"
echo "{\\"step\\": 2, \\"loss\\": \${1#--x=}, \\"resumed\\": $resumed}"
`;
const SWEEP = `{method: grid, metric: {name: loss}, keep: 2, retries: 0, inputs: [data.bin],
  command: [sh, train.sh, "\${args}"], parameters: {x: [1, 3, 2]}}`;

test.each(["folder", "bucket"])("files that Redis has no room for travel through a %s, and leave it", async (kind) => {
  const data = randomBytes(12 * 2 ** 20);
  const [cwd, notes] = [scratch({ "s.yaml": SWEEP, "train.sh": TRAIN, "data.bin": data }), scratch()];
  const { location, contents } = PLACES[kind]();
  const { url } = await startRedis({ args: ["--maxmemory", "8mb"] });
  const env = { ...s3.env, NOTES: notes };
  const run = startSweep(["run", "s.yaml", "--redis", url, "--files", location], { cwd, env });

  const first = await startWorker(url, ["--allow-commands"], { ...env, WORKER: "first" });
  await eventually(() => expect(existsSync(join(notes, "saved"))).toBe(true));
  first.child.kill("SIGTERM");
  expect((await first.done).status).toBe(0);
  expect(await contents()).not.toEqual([]);
  await startWorker(url, ["--allow-commands"], env);
  expect(await run.done).toMatchObject({ status: 0, stderr: expect.not.stringContaining("warning") });

  const trials = JSON.parse((await sweep(["export", "--format", "json"], { cwd })).stdout).map(({ id, metrics }) => {
    const model = join(cwd, ".sweep/models", id, "model");
    return [metrics.loss, metrics.resumed, existsSync(model) && sha256(readFileSync(model))];
  });
  expect(trials).toEqual([
    [1, 1, sha256(data)],
    [3, 0, false],
    [2, 0, sha256(data)],
  ]);
  expect(await contents()).toEqual([]);
});
