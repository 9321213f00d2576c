// Cards whose memory and load the tests' processes share, behind a stand-in for `nvidia-smi`.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../support/cli.js";
import { pathWithNvidiaSmi } from "./support.js";

/**
 * Cards of 16,000 MB. A shell script that begins with `prelude` calls `hold MB [BUSY]` to take memory on its card, and
 * fails as PyTorch does if there is too little. With `inContainer` no process is listed, as in a container.
 */
export function standInCards(count: number, { inContainer = false } = {}) {
  const folder = scratch();
  const uuid = `GPU-${randomUUID()}-`;
  // Each file is named after a process, and says its card, megabytes and load.
  const holders = `for file in '${folder}'/[0-9]*; do
    id=\${file##*/}; [ -e "$file" ] && [ -e /proc/$id ] && read -r line < "$file" && echo "$id $line"; done`;
  const eachCard = (print: string) =>
    `${holders} | awk '{used[$2] += $3; busy[$2] += $4} END {for (c = 0; c < ${count}; c++) print ${print}}'`;
  const PATH = pathWithNvidiaSmi(`case $1 in
    --query-gpu=index*) ${eachCard(`c ", ${uuid}" c ", Stand-in, Default"`)};;
    --query-gpu=uuid*) ${eachCard(`"${uuid}" c ", 16000, " 16000 - used[c] ", " (busy[c] > 100 ? 100 : busy[c] + 0)`)};;
    --query-compute-apps*) ${inContainer ? ":" : `${holders} | awk '{print "${uuid}" $2 ", " $1 ", " $3}'`};;
  esac`);
  const prelude = `hold() {
    others=$(${holders} | awk -v c=$CUDA_VISIBLE_DEVICES -v me=$$ '$2 == c && $1 != me {sum += $3} END {print sum + 0}')
    [ $((others + $1)) -le 16000 ] || { echo "torch.OutOfMemoryError: CUDA out of memory." >&2; exit 1; }
    echo "$CUDA_VISIBLE_DEVICES $1 \${2:-0}" > '${folder}'/.$$; mv '${folder}'/.$$ '${folder}'/$$
  }`;
  /** Has a program that is no trial hold this much of a card, in place of what it held before. */
  const occupy = (card: number, megabytes: number) =>
    writeFileSync(join(folder, `${process.pid}`), `${card} ${megabytes} 0\n`);
  return { env: { PATH, CUDA_VISIBLE_DEVICES: undefined }, prelude, occupy };
}
