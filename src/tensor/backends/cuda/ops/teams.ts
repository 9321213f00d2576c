// Shares sequences out among teams of blocks that keep an LSTM's recurrent weights in registers: kernels/cuda/team.h.
import type { Arguments } from "../card/launcher.js";
import type { Values } from "../card/stream.js";
import { card, kernelFor } from "../kernel.js";
import { withScratch, withUploaded } from "../tensors.js";
import { type TeamPlan, teamPlan } from "./team-plan.js";

/** Nothing where the weights are too many for this card's registers. */
export function planTeams(hidden: number, directions: number): TeamPlan | undefined {
  const plan = teamPlan(hidden);
  const { cooperates, processors } = card.facts;
  return plan && (plan.TEAM === 1 || (cooperates && plan.TEAM * directions <= processors)) ? plan : undefined;
}

/**
 * A `Job` for each team in each round, and one of no length where a team has none. The longest sequences come first,
 * and every other round runs the other way, so that the team with the longest gets the least besides.
 */
export function jobsOf(lengths: number[], teams: number): Int32Array {
  const firsts = [0];
  for (const length of lengths) firsts.push(firsts[firsts.length - 1] + length);
  const jobs = new Int32Array(3 * teams * Math.ceil(lengths.length / teams));
  for (const [rank, sequence] of [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a]).entries()) {
    const [round, turn] = [Math.floor(rank / teams), rank % teams];
    const at = 3 * (round * teams + (round % 2 === 0 ? turn : teams - 1 - turn));
    jobs[at] = sequence;
    jobs[at + 1] = firsts[sequence];
    jobs[at + 2] = lengths[sequence];
  }
  return jobs;
}

export interface TeamWork {
  file: string;
  /** The plan, and whatever else the kernel is compiled for. */
  sizes: TeamPlan & Record<string, number>;
  lengths: number[];
  directions: number;
  /** How many a team exchanges at each step. */
  vectors: number;
  /** Uploaded along with the jobs. */
  arrays?: Values[];
}

export function launchTeams(work: TeamWork, argumentsWith: (arrays: number[]) => Arguments): void {
  const { file, sizes, lengths, directions, vectors, arrays = [] } = work;
  const cooperative = sizes.TEAM > 1;
  // A processor is sure to have room for one block.
  const room = cooperative ? Math.floor(card.facts.processors / (sizes.TEAM * directions)) : Infinity;
  const teams = Math.min(lengths.length, room);
  const jobs = jobsOf(lengths, teams);
  // Two buffers of letters that are two words each.
  const mailWords = cooperative ? 4 * vectors * sizes.HIDDEN * teams * directions : 0;
  withUploaded([jobs, ...arrays], ([at, ...others]) =>
    withScratch(mailWords, (mail) => {
      card.stream.fill(mail, 0, mailWords);
      kernelFor(file, sizes).launch(
        { x: teams * sizes.TEAM, y: directions, cooperative },
        { jobs: at, jobCount: jobs.length / 3, mail, ...argumentsWith(others) },
      );
    }),
  );
}
