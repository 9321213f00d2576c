// Loads the scripts in lua/. Each change of a trial's state is one script, so that no kill leaves it half made, and
// each is safe to run twice, since ioredis sends a command again when its connection breaks before the reply.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../support/machine/package.js";
import { ALIVE, BYTES, NEWS, QUEUES, RETRIES, WORKERS } from "./names.js";

/** A file in lua/, without its ending. */
export type Script = `${"coordinator" | "worker" | "anyone"}/${string}`;

const NAMES = Object.entries({ ALIVE, BYTES, NEWS, QUEUES, RETRIES, WORKERS }).map(
  ([name, key]) => `local ${name} = '${key}'`,
);

/** A line `-- @include NAME` stands for lua/shared/NAME.lua. */
function read(path: string): string {
  const text = readFileSync(join(packageRoot, "src/queue/redis/lua", `${path}.lua`), "utf8");
  return text.replace(/^-- @include (\S+)$/gm, (_line, name) => read(`shared/${name}`));
}

export function sourceOf(script: Script): string {
  return [...NAMES, read("shared/prelude"), read(script)].join("\n");
}
