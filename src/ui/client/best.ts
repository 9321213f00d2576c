// The panel that says what won.
import type { Outcome, Winner } from "../api.js";
import { byId, fill, html, trialButton } from "./dom.js";

const MOST_TRIALS = 3;
const COPIED_MILLISECONDS = 1500;

function drawWinner({ scores, repeats, settings, trials, command }: Winner): HTMLElement {
  const numbers = scores.map(({ name, mean, sd }) =>
    html("span", {}, `${name} `, html("b", {}, mean), sd === undefined ? "" : ` ± ${sd}`),
  );
  const links = trials.slice(0, MOST_TRIALS).flatMap((id) => [" ", trialButton(id)]);
  const chips = settings.map(([name, value]) => html("span", {}, html("span", { class: "soft" }, `${name} `), value));
  return html(
    "div",
    { class: "winner" },
    html(
      "div",
      { class: "scores" },
      ...numbers,
      html("span", { class: "soft" }, `${repeats}:`, ...links, trials.length > MOST_TRIALS ? " …" : ""),
    ),
    html("div", { class: "settings" }, ...chips),
    html(
      "div",
      { class: "command" },
      html("code", {}, command),
      html("button", { type: "button", "data-copy": command, title: command }, "Copy command"),
    ),
  );
}

export function drawBest(outcomes: Outcome[]): void {
  const parts = outcomes.map(({ experiment, winners, notes }) => {
    const title = experiment === "default" ? [] : [html("h3", {}, experiment)];
    const note = html("p", { class: "notes" }, notes.join(" "));
    const body = winners.length > 1 ? [note, ...winners.map(drawWinner)] : [...winners.map(drawWinner), note];
    return html("div", { class: "outcome" }, ...title, ...body);
  });
  byId("best").classList.toggle("many", outcomes.flatMap(({ winners }) => winners).length > 2);
  fill(byId("best"), ...parts);
}

export async function copyCommand(button: HTMLElement, command: string): Promise<void> {
  await navigator.clipboard.writeText(command);
  button.textContent = "Copied";
  setTimeout(() => button.replaceChildren("Copy command"), COPIED_MILLISECONDS);
}
