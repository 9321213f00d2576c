// The dashboard's look. A state is always named in words beside its colour.
export const STYLE = `
:root { --ink: #1c2330; --soft: #5b6575; --rule: #e0e4ea; --link: #0063a0; color-scheme: light; }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: #f4f5f8; color: var(--ink); font: 14px/1.45 system-ui, Arial, sans-serif; }
header { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem 1rem; padding: .6rem 1.25rem;
  border-bottom: 1px solid var(--rule); background: #fff; }
h1 { margin: 0; font-size: 1.15rem; }
h2 { display: flex; align-items: baseline; gap: .75rem; margin: 0 0 .6rem; font-size: .95rem; }
small, #headline, .soft, dt { color: var(--soft); font-weight: normal; }
a { color: var(--link); }
#report { margin-left: auto; font-weight: 600; }
#problem { margin: 1rem 1.25rem 0; padding: .6rem 1rem; border-left: 4px solid #c2410c; background: #fff4ec; }
select, input, button { max-width: 100%; font: inherit; color: inherit; }
select, input[type=search], button { padding: .25rem .6rem; border: 1px solid #c3c9d3; border-radius: 5px; background: #fff; }
button { cursor: pointer; font-weight: normal; }
button:disabled { opacity: .45; cursor: default; }
main { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem; padding: 1rem 1.25rem 2rem; }
main > * { grid-column: 1 / -1; min-width: 0; }
@media (min-width: 1000px) { main > .half { grid-column: auto; } }
section { padding: .8rem 1rem; border: 1px solid var(--rule); border-radius: 8px; background: #fff; }
.controls { display: flex; flex-wrap: wrap; gap: .5rem 1rem; }
label { display: flex; align-items: center; gap: .5rem; min-width: 0; }
.wide, .wide input { flex: 1; min-width: 10rem; }
.scroll { overflow: auto; }
#progress, #workers { max-height: 19rem; overflow: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .55rem; max-width: 22rem; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; text-align: left; }
th { border-bottom: 1px solid #c3c9d3; color: var(--soft); font-weight: 600; }
#trials td, #workers td { border-bottom: 1px solid #eff1f4; }
#trials tbody tr:hover { background: #f3f7fb; }
.number { text-align: right; }
th button, td button { padding: 0; border: 0; background: none; font-weight: inherit; }
td button, pre { font: 12.5px/1.5 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
td button { color: var(--link); text-decoration: underline; }
th[aria-sort] { color: var(--ink); }
th[aria-sort=ascending] button::after { content: " ↑"; }
th[aria-sort=descending] button::after { content: " ↓"; }
.pager { display: flex; gap: .4rem; margin-left: auto; }
.completed { --state: #0072b2; } .running { --state: #e69f00; } .queued { --state: #d3d8e0; }
.pruned { --state: #8fc6e8; } .failed { --state: #b93c00; } .cancelled { --state: #7c8593; }
.state::before { content: ""; display: inline-block; width: .6em; height: .6em; margin-right: .45em;
  border-radius: 50%; background: var(--state); }
.counts { display: flex; flex-wrap: wrap; gap: .2rem 1rem; margin: .5rem 0; }
.bar { display: flex; height: 12px; overflow: hidden; border-radius: 3px; background: #eff1f4; }
.bar > * { min-width: 2px; background: var(--state); }
.experiments { display: grid; grid-template-columns: fit-content(45%) 1fr auto; align-items: center; gap: 0 .8rem; font-size: 13px; }
.experiments .bar { height: 6px; }
#curves { min-height: 280px; }
#curves svg { max-width: 100%; height: auto; }
#parallel { position: relative; height: 280px; }
#parallel > * { position: absolute; inset: 0; width: 100%; height: 100%; user-select: none; touch-action: none; }
#parallel text { fill: var(--ink); font-size: 11px; stroke: #fff; stroke-width: 3px; paint-order: stroke; pointer-events: none; }
#parallel .name { font-weight: 600; text-anchor: middle; }
#parallel line { stroke: #444; }
#parallel .grip { fill: transparent; cursor: crosshair; }
#parallel .brush { fill: #e69f0055; stroke: #a56f00; pointer-events: none; }
dialog { width: min(62rem, 94vw); padding: 1rem 1.25rem; border: 0; border-radius: 8px; color: inherit; }
dialog::backdrop { background: #1c233080; }
dialog h2 { justify-content: space-between; }
dl { display: grid; grid-template-columns: auto 1fr; gap: .25rem 1rem; }
dd { margin: 0; max-height: 7.5rem; overflow: auto; overflow-wrap: anywhere; white-space: pre-wrap; }
pre { height: 45vh; margin: 0; padding: .75rem; overflow: auto; border-radius: 6px; background: #171c26; color: #e3e7ee; }
`;
