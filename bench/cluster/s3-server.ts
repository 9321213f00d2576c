// A real S3 server on loopback: SeaweedFS, from the PATH or from conda-forge. The tests use it too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { S3 } from "@aws-sdk/client-s3";
import { freePort, provideProgram } from "../redis-server.js";

const [accessKeyId, secretAccessKey] = ["tester", "tester-secret"];

export interface S3Server {
  client: S3;
  port: number;
  /** All that the SDK reads, so that it looks nowhere else. */
  env: Record<string, string>;
  /** The objects and unfinished uploads under a prefix. */
  contents(prefix: string): Promise<(string | undefined)[]>;
  stop(): Promise<void>;
}

export async function launchS3(): Promise<S3Server> {
  const program = await provideProgram("weed", ["seaweedfs"]);
  const dir = mkdtempSync(join(tmpdir(), "sweep-s3-"));
  const identity = { name: "tester", credentials: [{ accessKey: accessKeyId, secretKey: secretAccessKey }] };
  writeFileSync(join(dir, "s3.json"), JSON.stringify({ identities: [{ ...identity, actions: ["Admin"] }] }));
  const ports: Record<string, number> = {};
  for (const part of ["master", "volume", "filer", "s3"]) {
    for (const flag of [`${part}.port`, `${part}.port.grpc`]) ports[flag] = await freePort();
  }
  const flags = {
    ...{ ...ports, dir, ip: "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": false },
    ...{ "master.electionTimeout": "200ms", "master.volumeSizeLimitMB": 8000, "volume.max": 100 },
    ...{ s3: true, "s3.config": join(dir, "s3.json"), "s3.port.iceberg": 0 },
    ...{ "s3.localSocket": join(dir, "s3.sock"), "filer.localSocket": join(dir, "filer.sock") },
  };
  const args = ["server", ...Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`)];
  const server = spawn(program, args, { cwd: dir, stdio: "ignore", env: { HOME: dir, TMPDIR: dir } });
  const kill = (): boolean => server.kill("SIGKILL");
  process.on("exit", kill);

  const endpoint = `http://127.0.0.1:${ports["s3.port"]}`;
  const credentials = { accessKeyId, secretAccessKey };
  const client = new S3({ endpoint, region: "us-east-1", forcePathStyle: true, credentials });
  const Bucket = "lab";
  const isReady = async (): Promise<unknown> => {
    await client.createBucket({ Bucket }).catch(() => {});
    await client.putObject({ Bucket, Key: "ready", Body: Buffer.alloc(2 ** 16) });
    return client.deleteObject({ Bucket, Key: "ready" });
  };
  while (!(await isReady().catch(() => false))) {
    if (server.exitCode !== null) throw new Error("SeaweedFS did not start");
    await sleep(200);
  }
  return {
    client,
    port: ports["s3.port"],
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ENDPOINT_URL_S3: endpoint,
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_CONFIG_FILE: "/dev/null",
      AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
      AWS_PROFILE: "",
    },
    async contents(Prefix) {
      const { Contents = [] } = await client.listObjectsV2({ Bucket, Prefix });
      const { Uploads = [] } = await client.listMultipartUploads({ Bucket, Prefix });
      return [...Contents, ...Uploads].map(({ Key }) => Key);
    },
    async stop() {
      client.destroy();
      process.off("exit", kill);
      if (kill()) await once(server, "exit");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
