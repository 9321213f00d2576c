// The dashboard's skeleton, which client/main.ts fills in. A control with `data-view` sets that part of the view.
export const IMPORT_MAP = JSON.stringify({ imports: { "fastest-levenshtein": "/js/levenshtein.js" } });

const figure = (id: string): string => `<div class="figure" id="${id}"></div><p class="notes" id="${id}-notes"></p>`;

/** `scripts` are fetched at once, and not as each import is found. */
export function pageWith(scripts: string[]): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sweep</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/style.css">
<script type="importmap">${IMPORT_MAP}</script>
${scripts.map((path) => `<link rel="modulepreload" href="${path}">`).join("\n")}
<script type="module" src="/js/ui/client/main.js"></script>
</head>
<body>
<header>
  <h1>sweep</h1>
  <select id="sweep" aria-label="Sweep" data-needs-sweep hidden></select>
  <span id="headline"></span>
  <div class="choices" data-needs-sweep hidden>
    <select id="experiment" data-view="experiment" aria-label="Experiment" hidden></select>
    <label>Metric <select id="metric" data-view="metric"></select></label>
    <select id="goal" data-view="goal" aria-label="Which values are better"></select>
    <a id="report" href="/report" target="_blank">Report</a>
  </div>
</header>
<p id="problem" role="alert" popover="manual"></p>
<div id="tip" popover="manual"></div>
<main data-needs-sweep hidden>
  <div class="panels top">
    <section><h2>Best configuration</h2><div id="best" class="scroll"></div></section>
    <section><h2>Progress</h2><div class="scroll"><div id="progress"></div><div id="workers"></div></div></section>
  </div>
  <div class="panels">
    <section hidden><h2>Pareto front</h2>${figure("pareto")}</section>
    <section hidden><h2>Ancestry</h2>${figure("lineage")}</section>
    <section>
      <h2>Best so far <label>against <select id="against" data-view="against">
        <option value="">trials</option><option value="time">compute time</option>
      </select></label></h2>
      ${figure("history")}
    </section>
    <section><h2>Parameter importance</h2>${figure("importance")}</section>
  </div>
  <div class="controls">
    <label>Show <select id="rows" data-view="rows">
      <option value="trials">each trial</option><option value="configurations">each configuration</option>
    </select></label>
    <label class="wide">Filter <input id="filter" type="search" spellcheck="false" placeholder="failed    lr&lt;0.01    seed=1"></label>
    <button id="clear" type="button">Clear</button>
    <button id="compare" type="button"></button>
    <p id="filter-problem" role="status" hidden></p>
  </div>
  <div class="panels">
    <section><h2>Learning curves <small id="curves-note"></small></h2>${figure("curves")}</section>
    <section><h2>Scatter <label>against <select id="x" data-view="x"></select></label></h2>${figure("scatter")}</section>
  </div>
  <section>
    <h2>Parallel coordinates <small id="parallel-note"></small></h2>
    <div class="scroll"><div id="parallel"><canvas></canvas><div id="axes"></div></div></div>
  </section>
  <section>
    <h2><span id="rows-title"></span><small id="shown" role="status"></small>
      <span class="pager">
        <button id="previous" type="button">Previous</button><button id="next" type="button">Next</button>
      </span>
    </h2>
    <div class="scroll"><table id="trials"></table></div>
    <p class="notes" id="trials-notes"></p>
  </section>
</main>
<dialog id="trial" aria-labelledby="trial-title">
  <h2><span id="trial-title"></span><button id="close" type="button" data-close>Close</button></h2>
  <dl id="trial-facts"></dl>
  <pre id="log" tabindex="0"></pre>
</dialog>
<dialog id="comparison" aria-labelledby="comparison-title">
  <h2><span id="comparison-title">Side by side</span><button type="button" data-close>Close</button></h2>
  ${figure("compared-curves")}
  <div class="scroll"><table id="compared"></table></div>
</dialog>
</body>
</html>
`;
}
