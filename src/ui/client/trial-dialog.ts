// One trial's settings, scores and log, which follows the trial while the dialog is open.
import type { TrialSummary } from "../api.js";
import { byId, html } from "./dom.js";
import { Feed } from "./fetching.js";
import { type Field, metricField, namesIn, parameterField, show } from "./fields.js";

export class TrialDialog {
  private readonly dialog = byId<HTMLDialogElement>("trial");
  private readonly log = new Feed("/api/log");
  private id = "";

  constructor() {
    byId("close").onclick = () => this.dialog.close();
  }

  open(id: string): void {
    this.id = id;
    this.log.reset();
    byId("log").textContent = "";
    this.dialog.showModal();
  }

  async refresh(trials: TrialSummary[]): Promise<void> {
    const trial = this.dialog.open && trials.find(({ id }) => id === this.id);
    if (!trial) return;
    const listOf = (fields: Field[]): string => fields.map(({ name, of }) => `${name}=${show(of(trial))}`).join(",  ");
    const facts = Object.entries({
      State: `${trial.state}${trial.attempts > 1 ? `, attempt ${trial.attempts}` : ""}`,
      Error: trial.error,
      Parameters: listOf(namesIn([trial], "params").map(parameterField)),
      Metrics: listOf(namesIn([trial], "metrics").map(metricField)),
    }).flatMap(([term, text]) => (text ? [html("dt", {}, term), html("dd", {}, text)] : []));
    byId("trial-title").textContent = `${trial.experiment}, seed ${trial.seed}: ${trial.id}`;
    // Drawing the same text again would lose what the reader has selected.
    const list = byId("trial-facts");
    if (list.textContent !== facts.map(({ textContent }) => textContent).join("")) list.replaceChildren(...facts);

    const text = await this.log.next([["trial", trial.id]]);
    if (text === undefined) return;
    const pane = byId("log");
    const following = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 20;
    pane.textContent = text || "This trial has no log here.";
    if (following) pane.scrollTop = pane.scrollHeight;
  }
}
