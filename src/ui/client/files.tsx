// The files that trials wrote: images as pictures, short text as text, and the rest as links.
import type { JSX } from "preact";
import { count } from "../../report/wording.js";
import { distinct, own } from "../../support/collections.js";
import { formatSize } from "../../support/quantities.js";
import type { OutputFile } from "../api.js";
import type { Row } from "../view/rows.js";
import { useAnswer } from "./requests.js";
import { routeOf, useScene } from "./scene.js";

const MOST_FILES = 40;
const KINDS = ["image", "text", "other"];

function Text({ address }: { address: string }): JSX.Element {
  return <pre class="excerpt">{useAnswer<string>(address).value}</pre>;
}

function File({ trial, file: { path, bytes, kind } }: { trial: string; file: OutputFile }): JSX.Element {
  const address = `/api/file?${new URLSearchParams({ trial, path })}`;
  return (
    <>
      {kind === "text" && <Text address={address} />}
      <a href={address} {...(kind === "image" ? { target: "_blank" } : { download: path.split("/").at(-1) })}>
        {kind === "image" ? <img src={address} alt={path} loading="lazy" /> : formatSize(bytes)}
      </a>
    </>
  );
}

/** One line of a table for each path. A configuration shows the files of its first completed trial. */
export function FileLines({ rows }: { rows: Row[] }): JSX.Element | null {
  const scene = useScene();
  const firstOf = ({ id }: Row): string =>
    scene.trials.find((trial) => trial.configuration === id && trial.state === "completed")?.id ?? "";
  const trials = rows.map((row) => (row.kind === "trial" ? row.id : firstOf(row)));
  const query = trials.filter(Boolean).map((id) => ["trial", id]);
  const { value } = useAnswer<Record<string, OutputFile[]>>(routeOf(scene, "files", query));
  const lists = trials.map((id) => own(value, id) ?? []);
  const files = lists.flat().sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  const paths = distinct(files.map(({ path }) => path));
  if (paths.length === 0) return null;
  return (
    <>
      <tr class="group">
        <th>Files{rows[0].kind === "configuration" && <small> of each one's first trial</small>}</th>
      </tr>
      {paths.slice(0, MOST_FILES).map((path) => (
        <tr key={path} class="file">
          <th scope="row">{path}</th>
          {lists.map((list, at) => {
            const file = list.find((each) => each.path === path);
            return (
              <td key={rows[at].id}>{file ? <File trial={trials[at]} file={file} /> : <span class="soft">–</span>}</td>
            );
          })}
        </tr>
      ))}
      {paths.length > MOST_FILES && (
        <tr>
          <th class="soft">and {count(paths.length - MOST_FILES, "other file")}</th>
        </tr>
      )}
    </>
  );
}
