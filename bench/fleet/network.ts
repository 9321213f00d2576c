// Hosts for the fault run: network namespaces with names of their own, joined by a router that can drop their packets.
// The router is this process's own namespace, which has no way out.
import { execFileSync, spawnSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { type Started, start, until, type Variables } from "./support.js";

export const ROUTER = "10.0.0.1";

const RULES = `table ip faults {
  set hosts { type ipv4_addr; }
  set links { type ipv4_addr . inet_service; timeout 60s; }
  chain cut {
    type filter hook prerouting priority 0;
    ip saddr @hosts drop; ip daddr @hosts drop;
    ip saddr . tcp sport @links drop; ip daddr . tcp dport @links drop;
  }
}`;

function run([program, ...args]: string[], input?: string): string {
  return execFileSync(program, args, { input, encoding: "utf8" });
}

/** Runs this script again in namespaces of its own, where it sees only its own processes, and exits as that does. */
export function isolate(): void {
  if (process.env.FAULTS_ISOLATED) return;
  const asRoot = process.getuid?.() === 0 ? [] : ["--user", "--map-root-user"];
  const spaces = [...asRoot, "--net", "--mount", "--pid", "--kill-child", "--mount-proc"];
  // The shell stays as the first process, which has to collect orphans.
  const command = ["sh", "-c", '"$@"; exit', "sh", ...process.argv];
  const env = { ...process.env, FAULTS_ISOLATED: "1", PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  process.exit(spawnSync("unshare", [...spaces, ...command], { env, stdio: "inherit" }).status ?? 1);
}

export async function startRouter(): Promise<void> {
  run(["ip", "-batch", "-"], `link set lo up\naddress add ${ROUTER}/32 dev lo`);
  await writeFile("/proc/sys/net/ipv4/ip_forward", "1");
  run(["nft", "-f", "-"], RULES);
}

export interface Host {
  name: string;
  address: string;
  /** The process that keeps its namespaces. */
  keeper: Started;
  start(command: string[], cwd: string, env?: Variables): Started;
  cutOff(): void;
  join(): void;
  /** The ports of its open connections. */
  ports(): string[];
  /** Those connections go silent, as when a NAT forgets them. New ones work. */
  silence(ports: string[]): void;
}

let hosts = 0;

export async function addHost(name: string): Promise<Host> {
  const [link, gateway, address] = [`link${++hosts}`, `10.0.${hosts}.1`, `10.0.${hosts}.2`];
  const keeper = start("unshare", ["--net", "--uts", "sleep", "infinity"]);
  const { pid } = keeper.child;
  await until(`the host ${name}`, () => readlinkSync(`/proc/${pid}/ns/net`) !== readlinkSync("/proc/self/ns/net"));
  const enter = ["nsenter", "--target", `${pid}`, "--net", "--uts"];
  const outside = [`link add ${link} type veth peer name eth0 netns ${pid}`, `address add ${gateway}/24 dev ${link}`];
  const inside = [`address add ${address}/24 dev eth0`, "link set eth0 up", `route add default via ${gateway}`];
  run(["ip", "-batch", "-"], [...outside, `link set ${link} up`].join("\n"));
  run([...enter, "ip", "-batch", "-"], inside.join("\n"));
  run([...enter, "hostname", name]);
  return {
    name,
    address,
    keeper,
    start: (command, cwd, env) => start(enter[0], [...enter.slice(1), ...command], cwd, env),
    cutOff: () => run(["nft", `add element ip faults hosts { ${address} }`]),
    join: () => run(["nft", `delete element ip faults hosts { ${address} }`]),
    ports: () =>
      [...run([...enter, "ss", "-Htn", "state", "established"]).matchAll(/^\d+\s+\d+\s+\S+:(\d+)/gm)].map(
        ([, port]) => port,
      ),
    silence: (ports) => run(["nft", `add element ip faults links { ${ports.map((port) => `${address} . ${port}`)} }`]),
  };
}

export function mountSmallDisk(folder: string, megabytes: number): void {
  run(["mount", "-t", "tmpfs", "-o", `size=${megabytes}m`, "tmpfs", folder]);
  process.prependListener("exit", () => run(["umount", "--lazy", folder]));
}
