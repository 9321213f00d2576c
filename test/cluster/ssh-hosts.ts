// Hosts with a real sshd each, in namespaces of their own, wired to one more for the coordinator. It needs root.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { packageRoot } from "../../src/support/machine/package.js";
import { findProgram } from "../../src/support/machine/programs.js";
import { until } from "../queue/harness.js";
import { optionalProgram } from "../support/programs.js";
import { provideProgram } from "../support/redis-server.mjs";

const NAMESPACES = ["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"];
const SSHD = "/usr/sbin/sshd";

export function canRunSsh() {
  if (![SSHD, "ssh", "ip"].every((name) => optionalProgram(name))) return false;
  if (spawnSync("unshare", [...NAMESPACES, "true"]).status === 0) return true;
  console.warn("Skipping the tests that need hosts, since this user cannot make namespaces.");
  return false;
}

// A host has a home of its own, whose profile prints and reads, and has neither Node nor this package.
const START = `
set -e
hostname "$1"
ip link set lo up
mount -t tmpfs none /run && mkdir /run/sshd
mount --bind /dev/null "$2"
mount -t tmpfs none "$3"
mount --bind "$1" "$4"
touch "$1/up"
${SSHD} -D -f "$PWD/sshd_config" &
wait
`;

export async function startHosts(names: string[]) {
  const dir = mkdtempSync(join(tmpdir(), "sweep-ssh-"));
  const write = (name: string, text: string) => writeFileSync(join(dir, name), text, { mode: 0o700 });
  for (const key of ["host", "user"])
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(dir, key)]);
  const server = [`HostKey ${dir}/host`, `AuthorizedKeysFile ${dir}/user.pub`, "StrictModes no", "PidFile none"];
  write("sshd_config", [...server, "DisableForwarding yes"].join("\n"));
  write("known_hosts", `* ${readFileSync(join(dir, "host.pub"), "utf8")}`);
  const entries = [...names, "absent"].map((name, index) => `Host ${name}\nHostName 10.77.${index}.2`);
  const habits = ["RequestTTY force", "LocalForward 1 localhost:1", "ExitOnForwardFailure yes", "IdentityAgent none"];
  write(
    "config",
    [`IdentityFile ${dir}/user`, `UserKnownHostsFile ${dir}/known_hosts`, ...habits, ...entries].join("\n"),
  );
  mkdirSync(join(dir, "bin"));
  write("bin/ssh", `#!/bin/sh\nexec ${findProgram("ssh")} -F ${dir}/config "$@"\n`);

  const hub = spawn("unshare", ["--net", "sh", "-c", "ip link set lo up; echo; exec cat"]);
  await once(hub.stdout, "data");
  const inNetwork = (pid: number, ...command: string[]) => ["--target", `${pid}`, "--net", ...command];
  const ip = (pid: number, commands: string) =>
    execFileSync("nsenter", inNetwork(pid, "ip", "-batch", "-"), { input: commands });
  const holders = new Map();
  for (const [index, name] of names.entries()) {
    mkdirSync(join(dir, name));
    write(`${name}/.bashrc`, "echo Welcome");
    write(`${name}/.profile`, "echo Welcome; read -r answer; export FROM_PROFILE=yes");
    const hidden = [realpathSync(process.execPath), packageRoot, userInfo().homedir];
    const holder = spawn("unshare", [...NAMESPACES, "bash", "-c", START, "host", name, ...hidden], {
      cwd: dir,
      stdio: "ignore",
    });
    holders.set(name, holder);
    await until(() => existsSync(join(dir, name, "up")));
    const wire = `to-${name}`;
    ip(
      hub.pid,
      `link add ${wire} type veth peer eth0 netns ${holder.pid}\naddress add 10.77.${index}.1/24 dev ${wire}\nlink set ${wire} up\n`,
    );
    ip(holder.pid, `address add 10.77.${index}.2/24 dev eth0\nlink set eth0 up\n`);
  }

  /** The command lines of the processes that share this one's network, less those that the test itself has put there. */
  function processesBeside(pid: number) {
    const table = execFileSync("ps", ["-eww", "-o", "netns=,stat=,args="], { encoding: "utf8" }).split("\n");
    const network = execFileSync("ps", ["-o", "netns=", "-p", `${pid}`], { encoding: "utf8" }).trim();
    const commands = table.flatMap((line) => new RegExp(`^ *${network} +[^Z ]+ +(.*)`).exec(line)?.[1] ?? []);
    return commands.filter((command) => !/^(cat$|unshare |bash -c .*hostname|sshd: )/.test(command));
  }

  const { REDIS_URL: _redis, SWEEP_DIR: _dir, SWEEP_FILES: _files, ...inherited } = process.env;
  const PATH = `${dir}/bin:${process.env.PATH}:${dirname(await provideProgram("redis-server"))}`;
  return {
    env: { ...inherited, PATH, SWEEP_CACHE: join(dir, "cache") },
    /** The arguments of `nsenter` that run a command on the coordinator's machine. */
    inside: (...command: string[]) => inNetwork(hub.pid, ...command),
    home: (name: string) => join(dir, name),
    setWire: (name: string, state: "up" | "down") => ip(hub.pid, `link set to-${name} ${state}\n`),
    processesOn: (name: string) => processesBeside(holders.get(name).pid),
    allProcesses: () => [hub, ...holders.values()].flatMap(({ pid }) => processesBeside(pid)),
    async stop() {
      const all = [hub, ...holders.values()];
      await Promise.all(all.map((holder) => holder.kill("SIGKILL") && once(holder, "exit")));
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
