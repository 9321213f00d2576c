// `sweep metrics`: what one Redis knows of its queues and workers, in Prometheus's format. It is read at each scrape.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Counter, Gauge, Registry } from "prom-client";
import { Connection } from "../queue/redis/connection.js";
import { type FleetStatus, fleetStatus } from "../queue/redis/fleet-status.js";
import { InputError, messageOf } from "../support/errors.js";
import { warning } from "../support/messages.js";
import { unlessAborted } from "../support/waiting.js";

const ANSWER_MS = 5000;

function total<T>(items: T[], count: (item: T) => number): number {
  return items.reduce((sum, item) => sum + count(item), 0);
}

/** Without a status the other metrics are absent: a zero would tell an autoscaler to remove the workers. */
function measure(found: FleetStatus | undefined): Promise<string> {
  const registry = new Registry();
  const named = (name: string, help: string, labelNames: string[] = []) => {
    return { name: `sweep_${name}`, help, labelNames, registers: [registry] };
  };
  new Gauge(named("redis_up", "Whether Redis answered")).set(found ? 1 : 0);
  if (!found) return registry.metrics();
  const { queues, workers } = found;

  new Gauge(named("queue_length", "Trials that are waiting or running")).set(
    total(queues, ({ waiting, running }) => waiting + running),
  );
  const trials = new Gauge(named("trials", "Trials in the queue", ["state", "folder", "task", "gpus", "tags"]));
  for (const { database: folder, task, resources, ...counts } of queues) {
    const labels = { folder, task, gpus: resources?.gpus ?? "", tags: resources?.tags?.join() ?? "" };
    for (const state of ["waiting", "running"] as const) trials.inc({ state, ...labels }, counts[state]);
  }

  new Gauge(named("workers", "Connected worker processes")).set(workers.length);
  new Gauge(named("workers_in_trouble", "Workers that report a fault of their own")).set(
    workers.filter(({ trouble }) => trouble).length,
  );
  const slots = new Gauge(named("slots", "Places where a trial can run", ["state"]));
  const busy = total(workers, (worker) => worker.busy);
  slots.set({ state: "busy" }, busy);
  slots.set({ state: "idle" }, total(workers, (worker) => worker.slots) - busy);

  const ended = new Counter(named("trials_ended_total", "Trials that a worker has ended", ["worker", "state"]));
  const retries = new Counter(named("retries_total", "Attempts that crashed and were followed by another", ["worker"]));
  for (const { name: worker, retried, ...counts } of workers) {
    for (const state of ["completed", "failed"] as const) ended.inc({ worker, state }, counts[state]);
    retries.inc({ worker }, retried);
  }
  return registry.metrics();
}

async function look(redis: Connection): Promise<FleetStatus | undefined> {
  // Commands would pile up while Redis is away.
  if (redis.client.status !== "ready") return undefined;
  return unlessAborted(fleetStatus(redis), AbortSignal.timeout(ANSWER_MS)).catch(() => undefined);
}

/** Gives the address of the metrics. */
export async function serveMetrics(
  { redis: url, host, port }: { redis: string; host: string; port: number },
  notify: (message: string) => void,
): Promise<string> {
  const redis = await Connection.open(url, notify);
  for (const risk of redis.server.risks) notify(warning(risk));
  const server = createServer(async (request, response) => {
    const [path] = (request.url ?? "").split("?");
    if (path === "/healthz") response.end("ok\n");
    else if (path !== "/metrics") response.writeHead(404).end("The metrics are at /metrics.\n");
    else response.setHeader("Content-Type", Registry.PROMETHEUS_CONTENT_TYPE).end(await measure(await look(redis)));
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    redis.close();
    throw new InputError(`cannot listen on ${host}, port ${port}: ${messageOf(error)}. Change --host or --port.`);
  }
  return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/metrics`;
}
