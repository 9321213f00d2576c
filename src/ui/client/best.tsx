// The panel that says what won.
import type { JSX } from "preact";
import type { Outcome, Winner } from "../api.js";
import { Command, IdButton, Panel } from "./controls.js";
import { useAnswer } from "./requests.js";
import { routeOf, useScene } from "./scene.js";

function WinnerCard({ configuration, scores, repeats, settings, trials, command }: Winner): JSX.Element {
  return (
    <div class="winner">
      <div class="scores">
        {scores.map(({ name, mean, sd }) => (
          <span key={name}>
            {name} <b>{mean}</b>
            {sd && ` ± ${sd}`}
          </span>
        ))}
        <span class="soft">
          {repeats}:{" "}
          {trials.length > 1 ? <IdButton kind="configuration" id={configuration} /> : <IdButton id={trials[0]} />}
        </span>
      </div>
      <div class="settings">
        {settings.map(([name, value]) => (
          <span key={name}>
            <span class="soft">{name}</span> {value}
          </span>
        ))}
      </div>
      {command && <Command {...command} />}
    </div>
  );
}

export function Best(): JSX.Element {
  const scene = useScene();
  const { value = [], error, isStale } = useAnswer<Outcome[]>(routeOf(scene, "best"));
  const outcomes = value.filter(({ experiment }) => experiment === (scene.view.experiment || experiment));
  const areMany = outcomes.flatMap(({ winners }) => winners).length > 2;
  return (
    <Panel id="best" title="Best configuration">
      <div class={`scroll ${areMany ? "many" : ""}`} data-scroll="best" aria-busy={isStale}>
        {error}
        {outcomes.map(({ experiment, winners, notes }) => (
          <div class="outcome" key={experiment}>
            {experiment !== "default" && <h3>{experiment}</h3>}
            {winners.length > 1 && <p class="notes">{notes.join(" ")}</p>}
            {winners.map((winner) => (
              <WinnerCard key={winner.configuration} {...winner} />
            ))}
            {winners.length <= 1 && <p class="notes">{notes.join(" ")}</p>}
          </div>
        ))}
      </div>
    </Panel>
  );
}
