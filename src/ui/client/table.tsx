// The table of trials or configurations, a page at a time.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { count } from "../../report/wording.js";
import { distinct } from "../../support/collections.js";
import type { Field } from "../view/fields.js";
import { type Row, shortId } from "../view/rows.js";
import type { View } from "../view/view.js";
import { go } from "./address.js";
import { cellOf, titleOf } from "./cells.js";
import { Panel } from "./controls.js";
import { goalOf, type Scene, useScene } from "./scene.js";

const PAGE_ROWS = 50;
/** With more rows, the table fills the window and scrolls under its headings. */
const FEW_ROWS = 15;
const LONG_TEXT = 32;

/** The first click on a metric puts the best first, and the next reverses that. */
function orderAfterClick({ view, goals }: Scene, { key, kind, name }: Field): View["order"] {
  if (key === view.sort) return view.order === "ascending" ? "descending" : "ascending";
  const goal = name === view.metric ? view.goal : goalOf(goals, name);
  return kind === "metric" && goal === "maximize" ? "descending" : "ascending";
}

function classOf({ kind, of }: Field, rows: Row[]): string {
  const values = rows.map(of);
  const isLong = values.some((value) => typeof value === "string" && value.length > LONG_TEXT);
  return `${kind} ${isLong ? "long-text" : values.some((value) => typeof value === "number") ? "number" : ""}`;
}

function Table({ rows }: { rows: Row[] }): JSX.Element {
  const scene = useScene();
  const { view, columns } = scene;
  const cells = columns.map((column) => cellOf(column, rows));
  const classes = columns.map((column) => classOf(column, rows));
  const toggle = (id: string): void =>
    go({ ticks: view.ticks.includes(id) ? view.ticks.filter((other) => other !== id) : [...view.ticks, id] });
  return (
    <table id="trials">
      <thead>
        <tr>
          <th aria-label="Compare" />
          {columns.map((column, at) => (
            <th key={column.key} class={classes[at]} aria-sort={(column.key === view.sort && view.order) || undefined}>
              <button
                type="button"
                data-sort={column.key}
                onClick={() => go({ sort: column.key, order: orderAfterClick(scene, column), page: 1 })}
              >
                {column.name}
              </button>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, line) => (
          // Lines keep their elements and change their text, which is much quicker to lay out than new ones.
          <tr key={line} class={row.doubt && "doubted"}>
            <td>
              <input
                type="checkbox"
                data-tick={row.id}
                aria-label={`Compare ${shortId(row.id)}`}
                checked={view.ticks.includes(row.id)}
                onChange={() => toggle(row.id)}
              />
            </td>
            {columns.map((column, at) => (
              <td key={column.key} class={classes[at]} title={titleOf(column, row)}>
                {cells[at](row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function RowsPanel(): JSX.Element {
  const { view, shown, rows: all } = useScene();
  const lastPage = Math.max(1, Math.ceil(shown.length / PAGE_ROWS));
  const page = Math.min(view.page, lastPage);
  const start = (page - 1) * PAGE_ROWS;
  const rows = shown.slice(start, start + PAGE_ROWS);
  const box = useRef<HTMLDivElement>(null);
  const isScrolled = useRef(false);
  useLayoutEffect(() => {
    // Setting it lays the page out, which is too slow to do for nothing.
    if (box.current && isScrolled.current) box.current.scrollTop = 0;
  }, [page, view.sort, view.order, view.filter]);

  const range = lastPage > 1 ? `${start + 1}–${start + rows.length} of ` : "";
  const filtered = shown.length < all.length ? `, filtered from ${all.length.toLocaleString("en-US")}` : "";
  const doubts = distinct(
    rows.flatMap(({ doubt, metrics }) => (doubt && Object.keys(metrics).length > 0 ? doubt : [])),
  );
  const tools = (
    <>
      <small id="shown" role="status">{`${range}${count(shown.length, all[0]?.kind ?? "trial")}${filtered}`}</small>
      <span class="pager">
        <button id="previous" type="button" disabled={page === 1} onClick={() => go({ page: page - 1 })}>
          Previous
        </button>
        <button id="next" type="button" disabled={page === lastPage} onClick={() => go({ page: page + 1 })}>
          Next
        </button>
      </span>
    </>
  );
  const onScroll = (): void => {
    isScrolled.current = Boolean(box.current?.scrollTop);
  };
  return (
    <Panel id="rows" title={view.rows === "trials" ? "Trials" : "Configurations"} tools={tools}>
      <div class={all.length > FEW_ROWS ? "scroll full" : "scroll"} data-scroll="table" ref={box} onScroll={onScroll}>
        <Table rows={rows} />
      </div>
      <p class="notes">{doubts.length > 0 && `Scores in italics rank below their value: ${doubts.join(", or ")}.`}</p>
    </Panel>
  );
}
