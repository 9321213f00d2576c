import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { runProgram } from "../../src/support/machine/programs.js";

const asRoot = process.getuid?.() === 0 ? [] : ["--user", "--map-root-user"];
const probe = "PATH=$PATH:/usr/sbin:/sbin; ip link add name left type veth peer name right && nft add table probe";
const hasNamespaces = spawnSync("unshare", [...asRoot, "--net", "--mount", "sh", "-c", probe]).status === 0;
if (!hasNamespaces) console.warn("Skipping the fault run, which needs network namespaces, iproute2 and nftables.");

test.skipIf(!hasNamespaces)("one fault of each kind changes nothing that is stored", { timeout: 400_000 }, async () => {
  const args = ["dist/bench/fleet/faults.js", "--faults", "18", "--json"];
  const figures = JSON.parse(await runProgram(process.execPath, args, { cwd: packageRoot }));
  expect(Object.values(figures.faults)).toEqual(Array(18).fill(1));
  expect(figures).toMatchObject({ stored: 18, distinct: 18, completed: 17, equalToFaultFree: 18, database: "ok" });
  expect(figures).toMatchObject({ crashes: [], processesLeft: [], keysLeft: [], filesLeft: [] });
});
