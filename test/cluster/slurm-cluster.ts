// A real Slurm with one node, in namespaces of its own that have loopback alone. It needs root.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { eventually } from "../coordinator/project.js";
import { optionalProgram } from "../support/programs.js";
import { provideProgram } from "../support/redis-server.mjs";

const NAMESPACES = ["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"];

export function canRunSlurm() {
  if (!["slurmctld", "slurmd", "munged", "ip"].every((name) => optionalProgram(name))) return false;
  if (spawnSync("unshare", [...NAMESPACES, "true"]).status === 0) return true;
  console.warn("Skipping the tests that need Slurm, since this user cannot make namespaces.");
  return false;
}

const configuration = (dir: string) => `
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=${dir}/munge.socket
StateSaveLocation=${dir}/state
SlurmdSpoolDir=${dir}/spool
SlurmctldPidFile=${dir}/slurmctld.pid
SlurmdPidFile=${dir}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_interval=1
EnforcePartLimits=ALL
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu,seat
NodeName=localhost CPUs=64 RealMemory=64000 Gres=gpu:2,seat:1 Features=a100
PartitionName=main Nodes=localhost Default=YES MaxTime=60 PriorityTier=2 PreemptMode=OFF
PartitionName=spare Nodes=localhost PriorityTier=1
PartitionName=gpu Nodes=localhost
PartitionName=closed Nodes=localhost State=DOWN
`;

// Slurm resolves no name on a machine whose only address is 127.0.0.1.
const START = `
set -e
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
munged --foreground --force --key-file=munge.key --socket="$PWD/munge.socket" --pid-file=munge.pid --seed-file=munge.seed &
until [ -S munge.socket ]; do sleep 0.05; done
slurmctld -D &
slurmd -D &
wait
`;

export async function startSlurm() {
  const dir = mkdtempSync(join(tmpdir(), "sweep-slurm-"));
  chmodSync(dir, 0o755);
  for (const name of ["state", "spool"]) mkdirSync(join(dir, name));
  writeFileSync(join(dir, "munge.key"), randomBytes(64), { mode: 0o600 });
  writeFileSync(join(dir, "slurm.conf"), configuration(dir));
  for (const card of [0, 1]) execFileSync("mknod", [join(dir, `card${card}`), "c", "1", "3"]);
  writeFileSync(join(dir, "gres.conf"), `Name=gpu File=${dir}/card[0-1]\nName=seat Count=1\n`);
  const { REDIS_URL: _redis, SWEEP_DIR: _dir, SWEEP_FILES: _files, ...inherited } = process.env;
  const PATH = `${process.env.PATH}:${dirname(await provideProgram("redis-server"))}`;
  const env = { ...inherited, PATH, SLURM_CONF: join(dir, "slurm.conf") };
  const holder = spawn("unshare", [...NAMESPACES, "bash", "-c", START], { cwd: dir, env, stdio: "ignore" });

  /** The arguments of `nsenter` that run a command on the login node. */
  const inside = (...command: string[]) => ["--target", `${holder.pid}`, "--net", "--uts", ...command];
  const run = (command: string[], input = "") =>
    execFileSync("nsenter", inside(...command), { env, input, encoding: "utf8", stdio: "pipe" }).trim();
  await eventually(() => {
    execFileSync("test", ["-S", join(dir, "munge.socket")]);
    if (run(["sinfo", "-h", "-p", "main", "-o", "%T"]) !== "idle") throw new Error("the node is not up");
  });
  return {
    env,
    inside,
    run,
    async stop() {
      holder.kill("SIGKILL");
      await once(holder, "exit");
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
