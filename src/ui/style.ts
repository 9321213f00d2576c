// The dashboard's look. A state is always named in words beside its colour.
import { DARK_FIGURES } from "../report/figures/style.js";

export const STYLE = `
/* The font that the server measured the figures' labels in. */
@font-face { font-family: Arimo; src: url(/figures.ttf); font-display: swap; }
:root { --ink: #1c2330; --soft: #5b6575; --rule: #e0e4ea; --edge: #c3c9d3; --link: #0063a0; --page: #f4f5f8;
  --panel: #fff; --shade: #f0f3f8; --warm: #fff4e0; --alarm: #b93c00; --idle: #d3d8e0;
  --ramp: #c9d92a #7ad151 #22a884 #2a788e #414487 #440154;
  --mono: 12.5px/1.5 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
@media (prefers-color-scheme: dark) {
:root { --ink: #e4e7ec; --soft: #9da7b6; --rule: #2a313c; --edge: #465060; --link: #6cb6f0; --page: #0f1319;
  --panel: #181d26; --shade: #222935; --warm: #3a2c14; --alarm: #ff9a62; --idle: #465060;
  --ramp: #4b4a92 #33659a #21918c #35b779 #90d743 #fde725; color-scheme: dark; }
${DARK_FIGURES}
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
html { scroll-padding-top: 7rem; scrollbar-gutter: stable; }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.45 system-ui, Arial, sans-serif; }
h1 { margin: 0; font-size: 1.15rem; }
h2 { display: flex; flex-wrap: wrap; align-items: center; gap: 0 .75rem; min-height: 1.9rem; margin: 0 0 .3rem; font-size: .95rem; }
small, #headline, .soft, .notes, dt, h2 label { color: var(--soft); font-size: 13px; font-weight: normal; }
a { color: var(--link); }
select, input, button { max-width: 100%; min-width: 0; font: inherit; color: var(--ink); }
select, input[type=search], button { padding: .2rem .55rem; border: 1px solid var(--edge); border-radius: 5px; background: var(--panel); }
select { max-width: min(100%, 19rem); text-overflow: ellipsis; }
button { cursor: pointer; font-weight: normal; white-space: nowrap; }
button:disabled { opacity: .5; cursor: default; }
label { display: flex; align-items: center; gap: .4rem; min-width: 0; white-space: nowrap; }

header, .choices, .controls { display: flex; flex-wrap: wrap; align-items: center; gap: .4rem .75rem; min-width: 0; }
header { padding: .5rem 1rem; border-bottom: 1px solid var(--rule); background: var(--panel); }
#report { font-weight: 600; }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: .75rem; padding: .75rem 1rem 2rem; }
.panels { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(25rem, 100%), 1fr)); gap: .75rem; }
section { min-width: 0; padding: .5rem 1rem .7rem; border: 1px solid var(--rule); border-radius: 8px; background: var(--panel); }
.controls { margin: -.4rem 0; padding: .4rem 0; background: var(--page); }
.wide, .wide input { flex: 1; min-width: 11rem; }
#filter-problem { flex-basis: 100%; margin: 0; color: var(--alarm); overflow-wrap: anywhere; }
.scroll { overflow: auto; }
.top .scroll { max-height: 21rem; }
@media (min-width: 1000px) {
  header { position: sticky; top: 0; z-index: 3; flex-wrap: nowrap; height: 3rem; }
  #headline { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
  .choices { flex-wrap: nowrap; margin-left: auto; }
  .controls { position: sticky; top: 3rem; z-index: 2; }
  .top { grid-template-columns: 3fr 2fr; }
}
#problem { inset: auto 0 1rem; width: fit-content; max-width: 94vw; margin: 0 auto; padding: .6rem 1rem; border: 0; border-radius: 8px;
  background: #9a3412; color: #fff; font-weight: 600; box-shadow: 0 4px 18px #0006; }
#tip { inset: auto; max-width: 22rem; margin: 0; padding: .35rem .6rem; border: 1px solid var(--edge); border-radius: 6px;
  background: var(--panel); color: var(--ink); font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere; pointer-events: none; }

.outcome + .outcome, .winner + .winner { margin-top: .4rem; padding-top: .4rem; border-top: 1px solid var(--rule); }
.outcome h3 { margin: 0; font-size: 13px; color: var(--link); overflow-wrap: anywhere; }
.outcome .notes { min-height: 0; margin: .2rem 0; font-size: 13px; }
.scores, .settings, .command { display: flex; align-items: baseline; gap: .25rem .4rem; }
.scores { flex-wrap: wrap; column-gap: 1.2rem; overflow-wrap: anywhere; }
.scores b { font-size: 1.1rem; }
.outcome:only-child .winner:only-of-type .scores > :first-child b { font-size: 1.7rem; }
.settings { flex-wrap: wrap; margin: .3rem 0 .4rem; }
.settings > * { padding: .05rem .55rem; border-radius: 1rem; background: var(--shade); overflow-wrap: anywhere; }
.command code { flex: 1; padding: .25rem .55rem; overflow: hidden; border-radius: 5px; background: var(--shade); font: var(--mono);
  white-space: nowrap; text-overflow: ellipsis; user-select: all; }
.many .winner { position: relative; min-height: 1.9rem; padding-right: 8.5rem; }
.many .command { position: absolute; right: 0; bottom: 0; }
.many code, .settings:empty { display: none; }
.many .settings { margin: .15rem 0 0; }

.completed { --state: #0072b2; } .running { --state: #e69f00; } .queued { --state: var(--idle); }
.pruned { --state: #8fc6e8; } .failed { --state: #d55e00; } .cancelled { --state: #7c8593; }
.state::before { content: ""; display: inline-block; width: .6em; height: .6em; margin-right: .45em;
  border-radius: 50%; background: var(--state); }
.counts { display: flex; flex-wrap: wrap; gap: .2rem 1rem; margin: .4rem 0; }
.bar { display: flex; height: 10px; overflow: hidden; border-radius: 3px; background: var(--shade); }
.bar > * { min-width: 2px; background: var(--state); }
.experiments { display: grid; grid-template-columns: fit-content(45%) 1fr auto; align-items: center; gap: 0 .8rem; font-size: 13px; }
.experiments .bar { height: 6px; }
.waiting { margin: .3rem 0; color: var(--alarm); }

.figure { min-height: 272px; content-visibility: auto; contain-intrinsic-height: auto 272px; }
.figure svg { display: block; max-width: 100%; height: auto; }
.figure .mark-symbol [aria-label]:hover { opacity: 1; cursor: pointer; }
.notes { min-height: 1.45em; margin: .3rem 0 0; font-size: 12px; overflow-wrap: anywhere; }

#parallel { position: relative; width: max-content; min-width: 100%; }
#parallel canvas { position: absolute; inset: 0; width: 100%; height: 100%; }
#axes { position: relative; display: flex; font-size: 11px; user-select: none; }
.axis { display: flex; flex: 1 0 auto; flex-direction: column; justify-content: end; padding-bottom: 34px; }
.axis:last-child { flex-grow: 0; }
.axis .name { width: 0; min-width: 100%; margin-bottom: 14px; padding-right: 10px; font-weight: 600; overflow-wrap: anywhere; }
.track { position: relative; display: grid; height: 220px; min-width: 6.5rem; margin-left: 12px; border-left: 1px solid var(--soft); }
.tick { position: relative; grid-area: 1 / 1; place-self: start; max-width: 30rem; margin: -7px 14px 0 9px; padding: 0 2px; overflow: hidden;
  border-radius: 3px; background: color-mix(in srgb, var(--panel) 80%, transparent); line-height: 14px; white-space: nowrap; text-overflow: ellipsis; }
.grip { position: absolute; inset: -8px auto -8px -13px; width: 26px; cursor: crosshair; touch-action: none; }
.brush { position: absolute; left: -7px; width: 13px; border: 1px solid #a56f00; background: #e69f0066; pointer-events: none; }

table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .22rem .55rem; max-width: 22rem; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; text-align: left; }
thead th { border-bottom: 1px solid var(--edge); color: var(--soft); font-weight: 600; }
tbody tr { border-bottom: 1px solid var(--rule); }
#trials tbody tr:hover { background: var(--shade); }
.number { text-align: right; }
.doubted .metric { color: var(--soft); font-style: italic; }
th button, button.id { padding: 0; border: 0; background: none; color: inherit; font-weight: inherit; }
button.id { color: var(--link); font: var(--mono); text-decoration: underline; }
th[aria-sort] { color: var(--ink); }
th[aria-sort=ascending] button::after { content: " ↑"; }
th[aria-sort=descending] button::after { content: " ↓"; }
.pager { display: flex; gap: .4rem; margin-left: auto; }

dialog { width: min(62rem, 94vw); padding: .75rem 1.25rem 1rem; border: 1px solid var(--rule); border-radius: 8px; background: var(--panel); color: inherit; }
dialog::backdrop { background: #0b0e1499; }
dialog h2 { flex-wrap: nowrap; justify-content: space-between; overflow-wrap: anywhere; }
dialog h2 button { flex: none; }
dl { display: grid; grid-template-columns: auto 1fr; gap: .25rem 1rem; }
dd { margin: 0; max-height: 7.5rem; overflow: auto; overflow-wrap: anywhere; white-space: pre-wrap; }
pre { height: 45vh; margin: 0; padding: .75rem; overflow: auto; border-radius: 6px; background: #0f1319; color: #e3e7ee; font: var(--mono); }
#compared tbody th { font-weight: normal; }
#compared .differs { background: var(--warm); }
#compared .differs th::before { content: "≠ "; color: var(--alarm); font-weight: 600; }
#compared .group th { padding-top: .7rem; font-weight: 600; }
`;
