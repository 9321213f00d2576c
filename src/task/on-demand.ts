// The wheel leaves out the packages that only the built-in task needs, and names them in its package.json. They are
// installed into the folder above it, where Node looks next.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { InputError, messageOf } from "../support/errors.js";
import { withLock } from "../support/machine/cache.js";
import { packageRoot } from "../support/machine/package.js";
import { runProgram } from "../support/machine/programs.js";

const { onDemandDependencies: dependencies } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));

export async function provideBuiltinPackages(notify: (message: string) => void): Promise<void> {
  if (!dependencies) return;
  const [above, node] = [dirname(packageRoot), dirname(process.execPath)];
  const [manifest, receipt] = [JSON.stringify({ dependencies }), join(above, "installed.json")];
  const isDone = (): boolean => existsSync(receipt) && readFileSync(receipt, "utf8") === manifest;
  const install = async (): Promise<void> => {
    if (isDone()) return;
    notify(`Installing what the built-in task needs from npm, once: ${Object.keys(dependencies).join(", ")}.`);
    writeFileSync(join(above, "package.json"), manifest);
    const npm = join(node, "../lib/node_modules/npm/bin/npm-cli.js");
    await runProgram(process.execPath, [npm, "install", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd: above,
      env: { ...process.env, PATH: node + delimiter + process.env.PATH },
    });
    writeFileSync(receipt, manifest);
  };
  if (isDone()) return;
  await withLock(receipt, install, notify).catch((error) => {
    const mend = `Run \`sweep setup\` as a user who may write to ${above}, on a machine that reaches npm.`;
    throw new InputError(`cannot install what the built-in task needs. ${mend}\n${messageOf(error)}`);
  });
}
