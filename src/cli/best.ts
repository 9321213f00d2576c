import { isAbsolute, relative } from "node:path";
import type { Command } from "commander";
import { formatNumber, oneLine, plural } from "../coordinator/format.js";
import type { BestConfiguration } from "../coordinator/manage.js";
import type { ExperimentResults } from "../scoring/study.js";
import { atOption, dirOption, notify } from "./options.js";

const MOST_OUTPUTS = 5;

function nearPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith("..") || isAbsolute(near) ? path : near;
}

function formatBest(
  { experiment, params, metrics, trials, lost = [], outputs, ...variant }: BestConfiguration,
  { metric, objectives = metric ? [metric] : [] }: ExperimentResults,
  notes: string[],
): string[] {
  const scores = objectives.map(({ name }) => `${name} ${formatNumber(metrics[name])}`).join(", ");
  const all = plural(trials.length + lost.length, "trial");
  const some = lost.length > 0 ? `${trials.length} of ${all}` : all;
  const over = trials.length + lost.length > 1 ? `the mean of ${some}` : `trial ${trials[0]}`;
  const values = Object.entries({ ...params, ...variant });
  const more = outputs.length > MOST_OUTPUTS ? [`and ${outputs.length - MOST_OUTPUTS} more`] : [];
  const details = [
    values.map(([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`).join(" "),
    ...[...outputs.slice(0, MOST_OUTPUTS).map(nearPath), ...more].map((folder) => `output: ${folder}`),
    ...notes,
  ];
  return [
    oneLine(`Best${experiment === "default" ? "" : ` of ${experiment}`}: ${scores} (${over})`),
    ...details.filter(Boolean).map((line) => `  ${oneLine(line)}`),
  ];
}

/** The lines for each of a sweep's best configurations. */
export async function describeBest(
  name: string | undefined,
  dir: string,
  only: string[] = [],
  at?: number,
): Promise<string[][]> {
  const [{ withStore }, { choicesIn }, { verdictOf }] = await Promise.all([
    import("../store/store.js"),
    import("../coordinator/manage.js"),
    import("../report/verdict.js"),
  ]);
  return withStore(dir, { readOnly: true }, (store) => {
    return choicesIn(store, name, at).flatMap(({ selection, winners }) =>
      winners
        .filter(({ experiment }) => only.length === 0 || only.includes(experiment))
        .map((best, index) =>
          formatBest(best, selection.experiment, index === winners.length - 1 ? verdictOf(selection) : []),
        ),
    );
  });
}

export function registerBest(program: Command): void {
  program
    .command("best")
    .description("print each experiment's best configuration")
    .argument("[name]", "the sweep (default: the latest)")
    .option("--json", "print JSON")
    .addOption(atOption())
    .addOption(dirOption())
    .action(async (name: string | undefined, { dir, json, at }: { dir: string; json?: boolean; at?: number }) => {
      const { readBest } = await import("../coordinator/manage.js");
      if (json) return console.log(JSON.stringify(await readBest(name, { dir, at }), null, 2));
      const lines = (await describeBest(name, dir, [], at)).flat();
      if (lines.length > 0) console.log(lines.join("\n"));
      else
        notify("No experiment has a best configuration yet. That takes a metric, and a completed trial that has it.");
    });
}
