// One trial's settings, scores and log, which follows the trial while the dialog is open.
import type { Row } from "../api.js";
import { type Field, metricField, namesIn, parameterField } from "../view/fields.js";
import { byId, fill, html, trialButton } from "./dom.js";
import { Feed } from "./fetching.js";

function ancestorsOf(trial: Row, trials: Row[]): Row[] {
  const parent = trials.find(
    ({ id, generation }) => id === trial.parent && Number(generation) < Number(trial.generation),
  );
  return parent ? [...ancestorsOf(parent, trials), parent] : [];
}

export class TrialDialog {
  private readonly log = new Feed("/api/log");
  private id: string | undefined;

  draw(trial: Row, trials: Row[]): void {
    if (trial.id !== this.id) {
      this.id = trial.id;
      this.log.reset();
      byId("log").textContent = "";
    }
    const listOf = (fields: Field[]): string => fields.map(({ name, of }) => `${name}=${of(trial)}`).join(",  ");
    const ancestry = ancestorsOf(trial, trials).flatMap(({ id }) => [trialButton(id), " → "]);
    const facts = Object.entries({
      State: [`${trial.state}${Number(trial.attempts) > 1 ? `, attempt ${trial.attempts}` : ""}`],
      Error: [trial.error ?? ""],
      Ancestry:
        trial.member === undefined ? [] : [...ancestry, `member ${trial.member} in generation ${trial.generation}`],
      Parameters: [listOf(namesIn([trial], "params").map(parameterField))],
      Metrics: [listOf(namesIn([trial], "metrics").map(metricField))],
    }).flatMap(([term, parts]) => (parts[0] ? [html("dt", {}, term), html("dd", {}, ...parts)] : []));
    const fold = trial.fold === undefined ? "" : `, fold ${trial.fold}`;
    fill(byId("trial-title"), new Text(`${trial.experiment}, seed ${trial.seed}${fold}: ${trial.id}`));
    fill(byId("trial-facts"), ...facts);
  }

  async followLog(): Promise<void> {
    if (!this.id || !byId<HTMLDialogElement>("trial").open) return;
    const text = await this.log.next({ trial: this.id });
    if (text === undefined) return;
    const pane = byId("log");
    const following = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 20;
    pane.textContent = text || "This trial has no log here.";
    if (following) pane.scrollTop = pane.scrollHeight;
  }
}
