// One socket to Redis, which is replaced whenever it closes, goes silent or leads to a replica.
import { Redis, type RedisOptions } from "ioredis";
import { InputError, messageOf } from "../../support/errors.js";
import { parseRedisUrl } from "./url.js";

const CONNECT_MS = 5000;
const SENTINEL_MS = 1500;
/** A link is given up after this many looks that found nothing new. By default that is before its locks run out. */
const SILENT_LOOKS = 4;
const SHORTEST_LOOK_MS = 750;
const LONGEST_LOOK_MS = 15_000;

/** How long a silent worker keeps its trials and cards. */
export function lockMs(): number {
  const seconds = Number(process.env.SWEEP_LOCK_SECONDS || 15);
  if (!(seconds >= 0.5 && seconds <= 86_400)) throw new InputError("SWEEP_LOCK_SECONDS must be from 0.5 to 86400.");
  return Math.round(seconds * 1000);
}

function fixFor(cause: string, { sentinels }: RedisOptions): string {
  if (/certificate/i.test(cause)) return "For a private authority, name its certificate in NODE_EXTRA_CA_CERTS.";
  if (/sentinels/.test(cause)) {
    return "Check their addresses and the master's name. If they have a password, end the URL in ?sentinelPassword=PASSWORD.";
  }
  if (/WRONGPASS|NOAUTH|AUTH/.test(cause)) return "Put the right password in the URL: redis://:PASSWORD@HOST:PORT.";
  if (sentinels) return "Check that this machine can reach the address that the sentinels give for the master.";
  return "Check the URL (rediss:// is for TLS), or start Redis: docker compose up -d redis.";
}

/** Looks are counted, not timed, so that a process which was itself busy or suspended does not blame the link. */
export function watchForSilence(client: Redis): NodeJS.Timeout {
  let [stream, heard, silentLooks]: [Redis["stream"] | undefined, number, number] = [undefined, 0, 0];
  const look = (): void => {
    const isOpen = client.status === "ready" || client.status === "connect";
    silentLooks = isOpen && client.stream === stream && stream.bytesRead === heard ? silentLooks + 1 : 0;
    [stream, heard] = [client.stream, client.stream?.bytesRead];
    if (silentLooks === 1 && client.status === "ready") client.ping().catch(() => {});
    if (silentLooks === SILENT_LOOKS) stream.destroy();
  };
  return setInterval(look, Math.min(Math.max(lockMs() / 6, SHORTEST_LOOK_MS), LONGEST_LOOK_MS)).unref();
}

/** Fails if Redis cannot be reached now. Once it has been, the client tries again for ever. */
export async function connect(url: string, foundReplica: () => void): Promise<Redis> {
  const { description, options: own } = parseRedisUrl(url);
  let connected = false;
  const retryStrategy = (tries: number): number | null => (connected ? Math.min(100 * tries, 1000) : null);
  const options: RedisOptions = {
    ...own,
    lazyConnect: true,
    connectTimeout: CONNECT_MS,
    disconnectTimeout: 200,
    maxRetriesPerRequest: null,
    retryStrategy,
    sentinelRetryStrategy: retryStrategy,
    sentinelCommandTimeout: SENTINEL_MS,
    // After a failover the same name may lead to the new master.
    reconnectOnError: ({ message }) => {
      const isReplica = /\bREADONLY\b/.test(message);
      if (isReplica) foundReplica();
      return isReplica;
    },
  };
  const client = own.sentinels ? new Redis(options) : new Redis(url, options);
  // Every BullMQ queue listens on the shared client. BullMQ adds to this limit, so 0 would not lift it.
  client.setMaxListeners(10_000);
  const ms = CONNECT_MS + SENTINEL_MS * (own.sentinels?.length ?? 0);
  let timer: NodeJS.Timeout | undefined;
  try {
    await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${ms / 1000} s`)), ms);
      client.on("error", reject).connect().then(resolve, reject);
    });
  } catch (error) {
    client.disconnect();
    const cause = (messageOf(error) || String((error as NodeJS.ErrnoException).code))
      .replace("All sentinels are unreachable and retry is disabled", "none of the sentinels names a master")
      .replace(/\.$/, "");
    throw new InputError(`cannot reach Redis at ${description}: ${cause}. ${fixFor(cause, own)}`);
  } finally {
    clearTimeout(timer);
  }
  connected = true;
  return client;
}
