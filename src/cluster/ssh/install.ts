// Puts the worker on a host, which needs only a shell and tar, and writes the script that starts it there.
import { createReadStream } from "node:fs";
import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { shellWord } from "../files.js";
import { type Bundle, KEPT_DAYS, type NodeBundle, officialNode, ownNode } from "./bundles.js";
import { RemoteScript } from "./shell.js";

const ENTER = `bundles=\${SWEEP_CACHE:-\${XDG_CACHE_HOME:-$HOME/.cache}/sweep}/workers; mkdir -p "$bundles" && cd "$bundles" || exit`;
const PROCESSORS: Record<string, string> = { x86_64: "x64", aarch64: "arm64" };
/** The coordinator's settings that its workers must share. */
const PASSED_ON = ["SWEEP_LOCK_SECONDS", "SWEEP_GRACE_SECONDS"];

export interface Installation {
  node: NodeBundle;
  sweep: Bundle & { root: string };
}

/** It is unpacked aside, since hosts that share a home folder do this at the same time. */
async function send(host: string, bundle: Bundle, signal: AbortSignal): Promise<void> {
  const file = await bundle.provide();
  const script = `${ENTER}
    part=$(mktemp -d partial-XXXXXX) || exit; trap 'rm -rf "$part"' EXIT
    mkdir "$part/${bundle.name}" && ready && tar -xzmof - -C "$part/${bundle.name}" || exit
    mv "$part/${bundle.name}" . 2>/dev/null || [ -d ${bundle.name} ]`;
  const remote = new RemoteScript(host, script, signal);
  await remote.ready;
  // When the host stops reading, what it printed says why.
  await pipeline(createReadStream(file), remote.child.stdin).catch(() => {});
  await remote.ended;
}

async function ask(host: string, script: string, signal: AbortSignal): Promise<string[]> {
  const remote = new RemoteScript(host, `${ENTER}\n${script}`, signal);
  const [answer] = await Promise.all([remote.ready, remote.ended]);
  return answer.split(" ");
}

export async function install(
  host: string,
  sweep: Installation["sweep"],
  signal: AbortSignal,
  announce: () => void,
): Promise<Installation> {
  const [system, processor, ...present] = await ask(host, "ready $(uname -sm) *", signal);
  const platform = `${system.toLowerCase()}-${PROCESSORS[processor] ?? processor}`;
  const provide = async (bundle: Bundle): Promise<void> => {
    if (present.includes(bundle.name)) return;
    announce();
    await send(host, bundle, signal);
  };
  await provide(sweep);
  if (platform === `${process.platform}-${process.arch}`) {
    // A Node from a distribution or from conda needs libraries that the host may lack.
    const node = ownNode();
    await provide(node);
    const [status] = await ask(host, `${shellWord(`./${node.name}/${node.program}`)} -e 0; ready $?`, signal);
    if (status === "0") return { node, sweep };
  }
  const node = officialNode(platform);
  await provide(node);
  return { node, sweep };
}

/** `directory` is the sweep file's, and `setup` is the user's shell code. */
export function startScript({ node, sweep }: Installation, directory: string, setup: string[]): string {
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const environment = VIRTUAL_ENV || CONDA_PREFIX;
  const main = posix.join(sweep.name, sweep.root, "dist/src/cluster/ssh/remote.js");
  const inLoginShell = [
    `cd ${shellWord(directory)} 2>/dev/null || cd`,
    ...PASSED_ON.flatMap((name) => (process.env[name] ? `export ${name}=${shellWord(process.env[name])}` : [])),
    ...(environment ? [`[ -x ${shellWord(environment)}/bin/python ] && PATH=${shellWord(environment)}/bin:$PATH`] : []),
    "set -e",
    ...setup,
    'echo "$SWEEP_READY" >&4',
    `exec "$SWEEP_BUNDLES"/${shellWord(`${node.name}/${node.program}`)} "$SWEEP_BUNDLES"/${shellWord(main)} <&3 >&4 3<&- 4>&-`,
  ].join("\n");
  // The user's profile and set-up lines must neither read the tunnel nor write to it.
  return `${ENTER}
touch ${node.name} ${sweep.name}
find "$bundles"/sweep-* "$bundles"/node-* "$bundles"/partial-* -maxdepth 0 -mtime +${KEPT_DAYS} -exec rm -rf {} + 2>/dev/null
cd; SWEEP_BUNDLES=$bundles SWEEP_READY=$(ready); export SWEEP_BUNDLES SWEEP_READY
exec "$(command -v bash || echo sh)" -l -c ${shellWord(inLoginShell)} 3<&0 4>&1 </dev/null >&2`;
}
