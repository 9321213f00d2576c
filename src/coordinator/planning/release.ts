// Trials that an earlier release stored. Their ids were made from guessed inputs, and what they read is not known.
import { ancestorsOf, pathBelow } from "../../project/names.js";
import type { Project } from "../../project/project.js";
import { ASK, LOGGERS_FOLDERS, type Reads } from "../../project/reads.js";
import type { Params, PreparedTrial, Task } from "../../task/task.js";

/** Such a trial counts as having read every file but these. */
const PROSE =
  /\.(md|rst|ipynb|tex|bib|pdf|log|out)$|(^|\/)(README|LICENSE|CHANGELOG|NOTES)[^/]*$|(^|\/)\.git(ignore|attributes)$/i;
/** The release added any of these to what identified a trial. */
const MARKS = ["wandb_config", "hydra_values", "macros"];

export function taskAsReleased(task: Pick<Task, "kind" | "version">): Pick<Task, "kind" | "version"> {
  return task.kind === "command" ? { kind: task.kind, version: 1 } : task;
}

/** The forms in which the release may have prepared this trial. */
export async function trialAsReleased(prepared: PreparedTrial): Promise<PreparedTrial[]> {
  if (!prepared.guess) return [prepared];
  const inputs = [...(await prepared.guess.inputs()), ...prepared.inputs.filter(({ derived }) => !derived)];
  const marked = MARKS.reduce<Params[]>(
    (all, mark) => all.flatMap((marks) => [marks, { ...marks, [mark]: true }]),
    [{}],
  );
  return marked.map((marks) => ({ ...prepared, inputs, training: { ...prepared.training, ...marks } }));
}

export async function readsOfWholeProject(project: Project): Promise<Reads> {
  const { snapshot, view } = await project.taken();
  // A file that a variable names is where trials keep a common log.
  const named = Object.values(process.env).flatMap((value = "") => pathBelow(value, project.origin) ?? []);
  const reads: Reads = { [ASK.rest]: await view.answer(ASK.rest) };
  for (const [path, { kind }] of snapshot.entries) {
    if (kind !== "file" && kind !== "link") continue;
    const isReport = ancestorsOf(path).some((folder) => snapshot.entries.has(`${folder}/report.md`));
    if (
      PROSE.test(path) ||
      LOGGERS_FOLDERS.test(path) ||
      isReport ||
      path === project.sweepFile ||
      named.includes(path)
    )
      continue;
    const question = (kind === "link" ? ASK.link : path.endsWith(".py") ? ASK.code : ASK.content) + path;
    reads[question] = await view.answer(question);
  }
  return reads;
}
