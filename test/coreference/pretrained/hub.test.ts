// The download, against a small server on loopback that answers as the hub does.
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { provideModel } from "../../../src/coreference/pretrained/source.js";
import { sha256 } from "../../../src/support/hash.js";
import { scratch } from "../../support/cli.js";
import { tinyEncoder } from "./tiny-encoder.mjs";

const COMMIT = "c0ffee".padEnd(40, "0");
const WEIGHTS = "model.safetensors";

/** `behaviour.weights` may answer a request for the weights in its own way. */
async function startHub(files = tinyEncoder()) {
  const requests = [];
  const behaviour = { weights: undefined, token: undefined };
  const server = createServer((request, response) => {
    const path = request.url.split("?")[0];
    requests.push({ path, range: request.headers.range });
    const allowed = !behaviour.token || request.headers.authorization === `Bearer ${behaviour.token}`;
    if (!path.includes("/tiny/") || !allowed) return response.writeHead(401).end();
    if (path.includes("/revision/")) return response.end(JSON.stringify({ id: "lab/tiny", sha: COMMIT }));
    if (path.includes("/tree/")) {
      const listing = Object.entries(files).map(([name, content]) => {
        const [size, oid] = [Buffer.byteLength(content), sha256(content)];
        return {
          type: "file",
          path: name,
          size,
          oid: oid.slice(0, 40),
          lfs: name === WEIGHTS ? { oid, size } : undefined,
        };
      });
      return response.end(JSON.stringify(listing));
    }
    const content = Buffer.from(files[path.split("/").pop()]);
    const from = Number(request.headers.range?.match(/\d+/)[0] ?? 0);
    if (path.endsWith(WEIGHTS) && behaviour.weights) return behaviour.weights(response, content, from);
    response.writeHead(from > 0 ? 206 : 200).end(content.subarray(from));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const home = scratch();
  const unset = ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"];
  for (const name of unset) vi.stubEnv(name, undefined);
  vi.stubEnv("HF_HOME", home);
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return { requests, behaviour, server, files, repository: join(home, "hub/models--tiny") };
}

const provide = (source = "tiny", progress = undefined) =>
  provideModel(source, scratch(), { notify: () => {}, progress });

test("a model lands in the hub's own cache, is the same as its folder, and is not asked for again", async () => {
  const { requests, repository, files } = await startHub();
  const progress = vi.fn();
  const model = await provide("tiny", progress);
  expect(model).toMatchObject({
    folder: join(repository, "snapshots", COMMIT),
    name: "tiny",
    source: `tiny@${COMMIT}`,
  });
  expect(readFileSync(join(repository, "refs/main"), "utf8")).toBe(COMMIT);
  expect(readdirSync(join(repository, "blobs"))).toContain(sha256(files[WEIGHTS]));
  expect(progress).toHaveBeenLastCalledWith("Downloading tiny", files[WEIGHTS].length, files[WEIGHTS].length);
  expect((await provide(scratch(files))).sha256).toBe(model.sha256);

  requests.length = 0;
  expect([await provide(), await provide(model.source), requests]).toEqual([model, model, []]);
});

test("a download that breaks off is resumed, by the same command and by the next", async () => {
  const { requests, behaviour, files } = await startHub();
  behaviour.weights = (response, content, from) =>
    from >= 2000
      ? response.writeHead(503).end()
      : response.writeHead(from ? 206 : 200).end(content.subarray(from, from + 1000));
  await expect(provide()).rejects.toThrow(/HTTP 503. Run the command again to resume/);
  behaviour.weights = undefined;
  requests.length = 0;
  expect(readFileSync(join((await provide()).folder, WEIGHTS))).toEqual(files[WEIGHTS]);
  expect(requests.filter(({ path }) => path.includes("/resolve/")).map(({ range }) => range)).toEqual(["bytes=2000-"]);
});

test("a server that ignores the range starts the file again", async () => {
  const { behaviour, files } = await startHub();
  behaviour.weights = (response, content, from) => response.end(from > 0 ? content : content.subarray(0, 1000));
  expect(readFileSync(join((await provide()).folder, WEIGHTS))).toEqual(files[WEIGHTS]);
});

test("weights with the wrong checksum are not kept", async () => {
  const { behaviour, repository, files } = await startHub();
  behaviour.weights = (response, content) => response.end(Buffer.alloc(content.length));
  await expect(provide()).rejects.toThrow(/wrong checksum/);
  expect(existsSync(join(repository, "blobs", sha256(files[WEIGHTS])))).toBe(false);
  behaviour.weights = undefined;
  await expect(provide()).resolves.toMatchObject({ name: "tiny" });
});

test("a private model needs HF_TOKEN, and an unknown one is named", async () => {
  const { behaviour } = await startHub();
  behaviour.token = "hf_made_up";
  await expect(provide()).rejects.toThrow(/"tiny" is no folder here.*HTTP 401.*set HF_TOKEN/);
  vi.stubEnv("HF_TOKEN", behaviour.token);
  await expect(provide()).resolves.toMatchObject({ name: "tiny" });
  await expect(provide("lab/tyni")).rejects.toThrow(/"lab\/tyni" is no folder here/);
});

test("offline, the error says what to do", async () => {
  const { requests, server } = await startHub();
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  await expect(provide()).rejects.toThrow(/HF_HUB_OFFLINE is set.*copy its folder here/);
  expect(requests).toEqual([]);
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  server.on("connection", (socket) => socket.destroy());
  await expect(provide()).rejects.toThrow(/cannot download the encoder "tiny".*If this machine is offline/);
});

test("another architecture is refused before its weights are fetched", async () => {
  const { requests } = await startHub(tinyEncoder("bert", { config: { model_type: "gpt2" } }));
  await expect(provide()).rejects.toThrow(/type "gpt2". It runs BERT, RoBERTa, XLM-RoBERTa, ELECTRA/);
  expect(requests.filter(({ path }) => path.endsWith(WEIGHTS))).toEqual([]);
});

test("a model without safetensors is told how to get them", async () => {
  const { [WEIGHTS]: _, ...others } = tinyEncoder();
  await startHub(others);
  await expect(provide()).rejects.toThrow(/has no model.safetensors.*save_pretrained/);
});
