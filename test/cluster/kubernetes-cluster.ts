// A real Kubernetes control plane on loopback, from the PATH or from conda-forge. It has no node, so pods stay pending.
import { execFile, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished, vi } from "vitest";
import { scratch } from "../support/cli.js";
import { freePort, provideProgram } from "../support/redis-server.mjs";

const METRICS_API = "external.metrics.k8s.io/v1beta1";

export const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 200_000, interval: 500 });

export async function startKubernetes() {
  const server = await provideProgram("kube-apiserver", ["kubernetes-server", "kubernetes-client", "etcd"]);
  const dir = scratch();
  const options = {
    cwd: dir,
    env: { HOME: dir, PATH: `${dirname(server)}:${process.env.PATH}`, KUBECONFIG: "config" },
  };
  function start(program: string, flags: object) {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn(program, args, { ...options, stdio: "ignore" });
    onTestFinished(async () => void (child.kill("SIGKILL") && (await once(child, "exit"))));
  }
  const kubectl = (...args: string[]) => promisify(execFile)("kubectl", args, options);

  const [etcd, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const [port, token] = [await freePort(), randomUUID()];
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const config = {
    clusters: [{ name: "test", cluster: { server: `https://127.0.0.1:${port}`, "insecure-skip-tls-verify": true } }],
    users: [{ name: "test", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  writeFileSync(join(dir, "config"), JSON.stringify(config));
  writeFileSync(join(dir, "tokens.csv"), `${token},admin,admin,system:masters\n`);
  writeFileSync(join(dir, "accounts.key"), privateKey.export({ type: "sec1", format: "pem" }));

  start("etcd", {
    ...{ "listen-client-urls": etcd, "advertise-client-urls": etcd, "listen-peer-urls": peers },
    ...{ "initial-advertise-peer-urls": peers, "initial-cluster": `default=${peers}` },
  });
  start("kube-apiserver", {
    ...{ "etcd-servers": etcd, "cert-dir": dir, "token-auth-file": "tokens.csv", "secure-port": port },
    ...{ "bind-address": "127.0.0.1", "advertise-address": "127.0.0.1", "endpoint-reconciler-type": "none" },
    ...{ "service-account-key-file": "accounts.key", "service-account-signing-key-file": "accounts.key" },
    ...{ "service-account-issuer": "test", "service-cluster-ip-range": "10.0.0.0/24" },
  });
  await eventually(() => kubectl("get", "--raw", "/readyz"));

  return {
    kubectl,
    get: async (kinds: string) => JSON.parse((await kubectl("get", kinds, "--output=json")).stdout),

    /** `read` stands where Prometheus and its adapter would: it gives the autoscaler the metric that it names. */
    async startControllers(read: (metric: string) => Promise<string>) {
      const [cert, key] = ["crt", "key"].map((ending) => readFileSync(join(dir, `apiserver.${ending}`)));
      const adapter = createServer({ cert, key }, async ({ url = "" }, response) => {
        const metricName = /\/namespaces\/default\/(\w+)/.exec(url)?.[1];
        const items = metricName && [{ metricName, timestamp: new Date(), value: await read(metricName) }];
        const reply = items
          ? { kind: "ExternalMetricValueList", apiVersion: METRICS_API, items }
          : { kind: "APIResourceList", groupVersion: METRICS_API, resources: [] };
        response.setHeader("Content-Type", "application/json").end(JSON.stringify(reply));
      });
      await once(adapter.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => void adapter.close());
      const [group, version] = METRICS_API.split("/");
      const service = { name: "adapter", namespace: "kube-system" };
      const items = [
        {
          apiVersion: "v1",
          kind: "Service",
          metadata: service,
          spec: { type: "ExternalName", externalName: "127.0.0.1" },
        },
        {
          ...{ apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", metadata: { name: `${version}.${group}` } },
          spec: {
            ...{ group, version, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true },
            service: { ...service, port: adapter.address().port },
          },
        },
      ];
      writeFileSync(join(dir, "adapter.json"), JSON.stringify({ apiVersion: "v1", kind: "List", items }));
      await kubectl("create", "--filename=adapter.json");
      start("kube-controller-manager", {
        ...{ kubeconfig: "config", "secure-port": 0, "leader-elect": false },
        controllers: "deployment,replicaset,statefulset,job,serviceaccount,horizontalpodautoscaling",
        "horizontal-pod-autoscaler-sync-period": "1s",
        "horizontal-pod-autoscaler-downscale-stabilization": "1s",
      });
    },
  };
}
