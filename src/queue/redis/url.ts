// Reads a Redis URL. No error quotes it, since it may hold a password.
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { RedisOptions } from "ioredis";
import { InputError } from "../../support/errors.js";

const SENTINEL_PORT = 26379;
/** A URL has one host, so a list of them is taken out before it is parsed. */
const SENTINELS = /^(?<scheme>rediss?)\+sentinel:\/\/(?<login>[^/?#]*@)?(?<hosts>[^/?#@]+)(?<rest>\/.*)$/;

export interface RedisAddress {
  /** Without its user and password, fit to print. */
  description: string;
  hosts: string[];
  password: string;
  /** What ioredis needs beyond the URL. For Sentinel, which it has no URL for, that is everything. */
  options: RedisOptions;
}

function parse(text: string, path: RegExp): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  try {
    decodeURIComponent(`${url?.username}:${url?.password}${url?.pathname}`);
    const isWellFormed = url && /^rediss?:$/.test(url.protocol) && url.hostname && path.test(url.pathname);
    if (isWellFormed && !/[#@]/.test(url.search + url.hash)) return url;
  } catch {}
  throw new InputError(
    "the Redis URL is not of the form redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or " +
      "redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT],HOST[:PORT]/MASTER[/DB], with rediss for TLS. " +
      "In a password, write / as %2F, # as %23, ? as %3F, @ as %40 and % as %25.",
  );
}

function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

/** Node sends no name unless it is told to, and a hosted Redis behind a shared address is chosen by it. */
function serverName(host: string): { servername?: string } {
  return isIP(host) ? {} : { servername: host };
}

/** `?ca=FILE` names the only authority to trust. */
function authorityOf({ searchParams }: URL): { ca?: Buffer } {
  const file = searchParams.get("ca");
  return file ? { ca: readFileSync(file) } : {};
}

function parseSentinels({ scheme, login = "", hosts: list, rest }: Record<string, string>): RedisAddress {
  const urls = list.split(",").map((host) => parse(`${scheme}://${login}${host}${rest}`, /^\/[^/]+(\/\d*)?$/));
  const [{ username, password, pathname, searchParams }] = urls;
  const [, name, db] = pathname.split("/");
  const hosts = urls.map(hostOf);
  const options: RedisOptions = {
    sentinels: urls.map((url) => ({ host: hostOf(url), port: Number(url.port || SENTINEL_PORT) })),
    name: decodeURIComponent(name),
    db: Number(db || 0),
    username: decodeURIComponent(username),
    password: decodeURIComponent(password),
    sentinelUsername: searchParams.get("sentinelUsername") ?? undefined,
    sentinelPassword: searchParams.get("sentinelPassword") ?? undefined,
    failoverDetector: true,
    ...(scheme === "rediss" && {
      enableTLSForSentinelMode: true,
      tls: {},
      // All sentinels share these options, and a name that is sent is also the one that a certificate must have.
      sentinelTLS: new Set(hosts).size === 1 ? serverName(hosts[0]) : {},
      natMap: (address: string) => {
        const host = address.slice(0, address.lastIndexOf(":"));
        return { host, port: Number(address.slice(host.length + 1)), ...serverName(host) };
      },
    }),
  };
  const description = `${scheme}+sentinel://${list}${pathname}`;
  return { description, hosts, password: decodeURIComponent(password), options };
}

export function parseRedisUrl(text: string): RedisAddress {
  const sentinels = SENTINELS.exec(text)?.groups;
  if (sentinels) return parseSentinels(sentinels);
  const url = parse(text, /^(\/\d*)?$/);
  return {
    description: `${url.protocol}//${url.host}${url.pathname}`,
    hosts: [hostOf(url)],
    password: decodeURIComponent(url.password),
    options: url.protocol === "rediss:" ? { tls: { ...serverName(hostOf(url)), ...authorityOf(url) } } : {},
  };
}

export function describeRedis(text: string): string {
  return parseRedisUrl(text).description;
}
