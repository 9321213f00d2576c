// The learning curves of some rows, of any metric that steps have.
import type { JSX } from "preact";
import { distinct } from "../../support/collections.js";
import type { Row } from "../view/rows.js";
import { go } from "./address.js";
import { Menu } from "./controls.js";
import { Figure } from "./figure.js";
import { useScene } from "./scene.js";

export function CurveMenu({ id, label }: { id: string; label: string }): JSX.Element {
  const { view, stepMetrics } = useScene();
  const options = distinct([...stepMetrics, view.curve]);
  return (
    <Menu id={id} label={label} isLabelled value={view.curve} options={options} onChoose={(curve) => go({ curve })} />
  );
}

export function Curves({ rows }: { rows: Row[] }): JSX.Element {
  const query = [["metric", useScene().view.curve], ...rows.map(({ kind, id }) => [kind, id])];
  return <Figure name="curves" query={new URLSearchParams(query)} />;
}
