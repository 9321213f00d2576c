// Small parts that every panel uses.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunCommand } from "../api.js";
import { type Row, shortId } from "../view/rows.js";
import { go } from "./address.js";

const COPIED_MILLISECONDS = 1500;

interface MenuProps<T> {
  id: string;
  label: string;
  /** Whether the label is printed, and not only read out. */
  isLabelled?: boolean;
  value: T;
  options: (T | [value: T, text: string])[];
  onChoose(value: T): void;
}

export function Menu<T extends string>({ id, label, isLabelled, value, options, onChoose }: MenuProps<T>): JSX.Element {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  return (
    <label>
      {isLabelled && label}
      <select id={id} aria-label={label} value={value} onChange={(event) => onChoose(event.currentTarget.value as T)}>
        {pairs.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export interface PanelProps {
  id: string;
  title: string;
  /** What stands beside the title. */
  tools?: ComponentChildren;
  children?: ComponentChildren;
}

export function Panel({ id, title, tools, children }: PanelProps): JSX.Element {
  return (
    <section id={id}>
      <div class="heading">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

export function open({ kind, id }: Pick<Row, "kind" | "id">): void {
  go(kind === "trial" ? { trial: id } : { configuration: id, trial: "" });
}

/** An id that opens its trial or configuration. */
export function IdButton({ kind = "trial", id }: { kind?: Row["kind"]; id: string }): JSX.Element {
  return (
    <button type="button" class="id" data-id={id} title={`Open this ${kind}`} onClick={() => open({ kind, id })}>
      {shortId(id)}
    </button>
  );
}

export function Command({ line, caveat }: RunCommand): JSX.Element {
  const [outcome, setOutcome] = useState("");
  const copy = async (): Promise<void> => {
    const copying = navigator.clipboard.writeText(line).then(() => "Copied");
    setOutcome(await copying.catch(() => "Not copied"));
    setTimeout(setOutcome, COPIED_MILLISECONDS, "");
  };
  return (
    <>
      <div class="command">
        <code>{line}</code>
        <button type="button" title={[line, caveat].join("\n")} onClick={copy}>
          {outcome || "Copy command"}
        </button>
      </div>
      {caveat && <p class="notes caveat">{caveat}</p>}
    </>
  );
}
