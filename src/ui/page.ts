// The dashboard's skeleton, which client/main.ts fills in.
export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sweep</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/style.css">
<script type="module" src="/js/ui/client/main.js"></script>
</head>
<body>
<header>
  <h1>sweep</h1>
  <select id="sweep" aria-label="Sweep"></select>
  <span id="headline"></span>
  <a id="report" href="/report" target="_blank">Report</a>
</header>
<p id="problem" role="alert" hidden></p>
<main hidden>
  <section class="half"><h2>Progress</h2><div id="progress"></div></section>
  <section class="half"><h2>Workers</h2><div id="workers" class="scroll"></div></section>
  <div class="controls">
    <label>Metric <select id="metric"></select></label>
    <label class="wide">Filter <input id="filter" type="search" placeholder="failed    lr&lt;0.01    seed=1"></label>
    <button id="clear" type="button">Clear</button>
  </div>
  <section class="half">
    <h2>Learning curves <small id="curves-note"></small></h2>
    <div id="curves"></div>
  </section>
  <section class="half">
    <h2>Parallel coordinates <small id="parallel-note"></small></h2>
    <div id="parallel"><canvas></canvas><svg role="img" aria-label="Each trial's parameters and metric"></svg></div>
  </section>
  <section>
    <h2>Trials <small id="shown" role="status"></small>
      <span class="pager">
        <button id="previous" type="button">Previous</button><button id="next" type="button">Next</button>
      </span>
    </h2>
    <div class="scroll"><table id="trials"></table></div>
  </section>
</main>
<dialog id="trial" aria-labelledby="trial-title">
  <h2><span id="trial-title"></span><button id="close" type="button">Close</button></h2>
  <dl id="trial-facts"></dl>
  <pre id="log" tabindex="0"></pre>
</dialog>
</body>
</html>
`;
