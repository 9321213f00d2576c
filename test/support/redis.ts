// A real Redis for tests and benchmarks, on a free loopback port.
import { onTestFinished } from "vitest";
import { launchRedis } from "./redis-server.mjs";

/**
 * Gives `{url, port, keys(), kill(), restart(), stop()}`. Started inside a test, the server stops when the test ends;
 * started in `beforeAll`, it needs `stop()`. `args` are further flags for redis-server.
 */
export async function startRedis(options: { password?: string; args?: string[] } = {}) {
  const starting = launchRedis(options);
  try {
    onTestFinished(async () => (await starting).stop());
  } catch {
    // Not inside a test.
  }
  return starting;
}
