// The report page's look: a paper's, with rules above and below a table and none between its columns.
import { DARK_FIGURES } from "../figures/style.js";

export const STYLE = `
:root { --ink: #1c1c1c; --soft: #5c5c5c; --rule: #d4d4d4; --paper: #fff; --shade: #f5f5f5; --warm: #fff4ec; }
body { margin: 0 auto; padding: 3rem 1.5rem 5rem; max-width: 66rem; background: var(--paper); color: var(--ink);
  font: 16px/1.5 Charter, "Bitstream Charter", Georgia, "Liberation Serif", serif; }
h1 { margin: 0 0 .4rem; font-size: 2rem; line-height: 1.2; overflow-wrap: anywhere; }
h2 { margin: 3rem 0 1rem; padding-bottom: .3rem; border-bottom: 1px solid var(--rule); font-size: 1.25rem; }
.summary { margin: 0; color: var(--soft); }
.notice { margin: 1.2rem 0 0; padding: .6rem 1rem; border-left: 4px solid #c2410c; background: var(--warm); font-weight: 600; }
figure { margin: 0 0 2.6rem; min-width: 0; break-inside: avoid; }
figcaption { margin-bottom: .6rem; overflow-wrap: anywhere; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; border-block: 2px solid var(--ink); font-size: .9rem;
  font-variant-numeric: lining-nums tabular-nums; }
th, td { padding: .24rem .6rem; white-space: nowrap; font-weight: normal; text-align: left; }
thead th { font-weight: 600; }
thead tr:last-child th { border-bottom: 1px solid var(--ink); }
th[colspan] { padding-bottom: 0; text-align: center; }
th[colspan] span { display: block; padding-bottom: .15rem; border-bottom: 1px solid var(--ink); }
tbody tr:hover { background: var(--shade); }
.right { text-align: right; }
.ruled > * { border-top: 1px solid var(--rule); }
.indented > :first-child { padding-left: 1.5rem; }
.absent { color: var(--soft); font-style: italic; }
.spread { color: var(--soft); font-size: .85em; }
.notes { margin: .5rem 0 0; padding: 0; list-style: none; color: var(--soft); font-size: .82rem; overflow-wrap: anywhere; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(25rem, 100%), 1fr)); column-gap: 3rem; }
.figures figcaption { font-weight: 600; }
svg { max-width: 100%; height: auto; }
dl { display: grid; grid-template-columns: fit-content(12rem) 1fr; gap: .3rem 1.5rem; font-size: .9rem; }
dt { color: var(--soft); }
dd { margin: 0; overflow-wrap: anywhere; }
code { font: .85em ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
@media screen and (prefers-color-scheme: dark) {
:root { --ink: #e4e7ec; --soft: #a3abb8; --rule: #363d49; --paper: #14181f; --shade: #1d232c; --warm: #3a2413; color-scheme: dark; }
${DARK_FIGURES}
}
@media screen and (max-width: 48rem) {
body { padding: 1.5rem 1rem 3rem; }
table, tbody { display: block; }
thead { display: none; }
tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(8.5rem, 1fr)); gap: .3rem .8rem; padding: .6rem 0; }
tbody tr + tr { border-top: 1px solid var(--rule); }
tbody tr > th, tbody tr > td, tbody .right, tbody .indented > th, tbody .ruled > * { padding: 0; border: 0; white-space: normal; text-align: left; overflow-wrap: anywhere; }
tbody th { grid-column: 1 / -1; font-weight: 600; }
td::before { content: attr(data-label); display: block; color: var(--soft); font-size: .75rem; font-style: normal; }
dl { grid-template-columns: 1fr; }
}
@media print { body { padding: 0; font-size: 10pt; } table { font-size: 7.5pt; } th, td { padding: .15rem .3rem; } }
`;
