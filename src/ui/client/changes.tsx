// What changed: a sweep's versions, the difference in code between two, and what it did to the score.
import type { JSX } from "preact";
import { count, scoreFormatter } from "../../report/wording.js";
import { distinct } from "../../support/collections.js";
import type { Difference, Effect, FileDifference, ListedVersion } from "../api.js";
import { go } from "./address.js";
import { Menu, Panel } from "./controls.js";
import { useAnswer } from "./requests.js";
import { routeOf, useScene } from "./scene.js";

const MOST_FILES_NAMED = 6;
const LINE_TAGS: Record<string, "ins" | "del" | "i"> = { "+": "ins", "-": "del", "@": "i", "\\": "i" };

function Change({ pair, format }: { pair: Effect["pairs"][number]; format(value: number): string }): JSX.Element {
  const { difference, low = difference, high = difference } = pair;
  const verdict = difference > 0 === (useScene().view.goal === "maximize") ? "better" : "worse";
  const amount = `${difference > 0 ? "+" : ""}${format(difference)}`;
  if (difference === 0) return <span class="soft">no change</span>;
  if (low <= 0 && high >= 0) return <span class="soft">{amount}, within the noise</span>;
  return <span class={verdict}>{`${amount} ${verdict}`}</span>;
}

function Versions({ versions }: { versions: ListedVersion[] }): JSX.Element {
  const { view } = useScene();
  const all = versions.flatMap(({ best }) => best);
  const names = distinct(all.map(({ experiment }) => experiment)).filter((name) => name === (view.experiment || name));
  const format = scoreFormatter(all.map(({ mean }) => mean));
  return (
    <table>
      <thead>
        <tr>
          <th>Version</th>
          <th>Started</th>
          <th>Changed</th>
          <th class="number">Trials</th>
          {names.map((name) => (
            <th key={name} class="number">
              Best {view.metric}
              {name !== "default" && ` of ${name}`}
            </th>
          ))}
          <td />
        </tr>
      </thead>
      <tbody>
        {versions.map(({ version, startedAt, changed, trials, best }, age) => (
          <tr key={version}>
            <td>
              {version}
              {age === 0 && <span class="soft"> (latest)</span>}
            </td>
            <td>
              {startedAt
                ? new Date(startedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
                : ""}
            </td>
            <td class="wrapping">
              {changed.slice(0, MOST_FILES_NAMED).join(", ")}
              {changed.length > MOST_FILES_NAMED && ` and ${changed.length - MOST_FILES_NAMED} more`}
            </td>
            <td class="number">{trials.toLocaleString("en-US")}</td>
            {names.map((name) => {
              const score = best.find(({ experiment }) => experiment === name);
              return (
                <td key={name} class="number">
                  {score && format(score.mean)}
                  {score?.sd !== undefined && <span class="soft"> ± {format(score.sd)}</span>}
                </td>
              );
            })}
            <td class="number">
              <button
                type="button"
                onClick={() => go({ at: age === 0 ? "" : `${version}`, tab: "results", ticks: [], page: 1 })}
              >
                Show its results
              </button>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function EffectTable({ effect, from, to }: { effect: Effect; from: string; to: string }): JSX.Element {
  const { experiment, metric, shared, rose, fell, pairs } = effect;
  const format = scoreFormatter(pairs.slice(0, 1).flatMap(({ before, after }) => [before, after]));
  const heading = experiment !== "default" && <h3>{experiment}</h3>;
  if (shared === 0) {
    return (
      <div class="outcome">
        {heading}
        <p class="notes">
          No configuration has a {metric} in both versions, so the change cannot be told from the search's luck.
        </p>
      </div>
    );
  }
  return (
    <div class="outcome">
      {heading}
      <p class="notes">
        Of the {count(shared, "configuration")} that both versions ran, {metric} rose in {rose} and fell in {fell}.
        {pairs.length < shared && ` These are the best ${pairs.length}.`}
      </p>
      <table>
        <thead>
          <tr>
            <th>Configuration</th>
            {[`Version ${from}`, `Version ${to}`, "Change", "95% interval"].map((text) => (
              <th key={text} class="number">
                {text}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {pairs.map(({ settings, before, after, low, high }, at) => (
            <tr key={settings}>
              <td class="wrapping">{settings}</td>
              <td class="number">{format(before)}</td>
              <td class="number">{format(after)}</td>
              <td class="number">
                <Change pair={pairs[at]} format={format} />
              </td>
              <td class="number soft">
                {low === undefined || high === undefined ? "unknown" : `${format(low)} to ${format(high)}`}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function FileDiff({ path, note, lines }: FileDifference): JSX.Element {
  return (
    <pre class="diff">
      <b>{path}</b>
      {note && <i>{note}</i>}
      {lines.map((line, at) => {
        const Tag = LINE_TAGS[line[0]] ?? "span";
        return <Tag key={at}>{line}</Tag>;
      })}
    </pre>
  );
}

function Between({ versions }: { versions: string[] }): JSX.Element {
  const scene = useScene();
  const { view } = scene;
  const to = versions.includes(view.to) ? view.to : versions[0];
  const from = versions.includes(view.from) ? view.from : (versions[versions.indexOf(to) + 1] ?? versions[0]);
  const query = new URLSearchParams({ from, to, metric: view.metric });
  const { value, error } = useAnswer<Difference>(routeOf(scene, "difference", query));
  const tools = (
    <>
      <Menu
        id="from"
        label="from version"
        isLabelled
        value={from}
        options={versions}
        onChoose={(from) => go({ from, to })}
      />
      <Menu id="to" label="to" isLabelled value={to} options={versions} onChoose={(to) => go({ from, to })} />
    </>
  );
  const effects = value?.effects.filter(({ experiment }) => experiment === (view.experiment || experiment));
  return (
    <div class="panels">
      <Panel id="code" title="The change" tools={tools}>
        {error}
        {value?.files.length === 0 && <p class="notes">No file differs.</p>}
        {value?.files.map((file) => (
          <FileDiff key={file.path} {...file} />
        ))}
      </Panel>
      <Panel id="effect" title="What it did to the score">
        <div class="scroll" data-scroll="effect">
          {effects?.map((effect) => (
            <EffectTable key={effect.experiment} effect={effect} from={from} to={to} />
          ))}
        </div>
      </Panel>
    </div>
  );
}

export function Changes(): JSX.Element {
  const scene = useScene();
  const { value: versions, error } = useAnswer<ListedVersion[]>(
    routeOf(scene, "versions", [["metric", scene.view.metric]]),
  );
  return (
    <>
      <Panel id="versions" title="Versions">
        <div class="scroll long" data-scroll="versions">
          {versions && versions.length > 0 && <Versions versions={versions} />}
        </div>
        <p class="notes">
          {error ?? "A run starts a new version when the code or the data that its trials read has changed."}
        </p>
      </Panel>
      {versions && versions.length > 1 && <Between versions={versions.map(({ version }) => `${version}`)} />}
    </>
  );
}
