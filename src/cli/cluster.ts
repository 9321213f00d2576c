// The flags of `sweep run` that concern clusters. Each of Slurm's stands for a key under `slurm:` in the sweep file.
import { Option } from "commander";
import { duration, repeated } from "./options.js";

export function clusterOptions(): Option[] {
  return [
    new Option("--cluster <kind>", "start and stop the workers there").choices(["ssh", "slurm"]),
    new Option("--hosts <a,b>", "the hosts, as ssh takes them")
      .argParser((text, earlier: string[] = []) => [...earlier, ...text.split(",").map((host) => host.trim())])
      .implies({ cluster: "ssh" }),
    new Option("--partition <name>", "the jobs' partition"),
    new Option("--account <name>", "the account that the jobs are charged to"),
    new Option("--time <limit>", "each job's time limit, such as 4h or 4:00:00"),
    new Option("--sbatch <option>", "a further option of sbatch (repeatable)").argParser(repeated),
    new Option("--setup <line>", "a shell line to run before each worker (repeatable)").argParser(repeated),
    new Option("--idle-exit <time>", "end a job that has had no trial for this long (default: 1m)").argParser(duration),
    new Option("--host <name>", "the name under which the nodes reach this machine (default: its host name)"),
  ].map((option) => option.helpGroup("Clusters:"));
}
