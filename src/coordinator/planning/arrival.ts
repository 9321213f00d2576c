// The parameters that a program must take for its results to mean what the tables say.
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import { canonicalJson } from "../../support/json.js";
import { varyingKeys } from "../format.js";
import { probesOf } from "./experiments.js";

/**
 * Those that the experiment varies, that tell it from another with the same program, or that a flag has set. One that
 * is fixed everywhere may be a mere label.
 */
export function decisiveParameters(spec: SweepSpec, experiment: Experiment): string[] {
  const varied = varyingKeys(probesOf(experiment));
  const taskOf = ({ task = spec.task }: Experiment): string => canonicalJson(task);
  const rivals = spec.allExperiments.filter((other) => taskOf(other) === taskOf(experiment));
  return Object.entries(experiment.space).flatMap(([name, dimension]) => {
    const differs = rivals.some(({ space }) => canonicalJson(space[name]) !== canonicalJson(dimension));
    return varied.includes(name) || differs || experiment.locate(name).file.startsWith("--set") ? [name] : [];
  });
}
