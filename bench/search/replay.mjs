/**
 * Drives a search with known loss curves, on simulated workers that each take one epoch a tick. Gives the epochs spent
 * and, by configuration, the number of trials that completed.
 */
export function replay(search, curveOf, workers) {
  const queue = [];
  const running = new Map();
  const ended = new Set();
  const completed = new Map();
  const keyOf = ({ configuration, seed, fold }) => `${configuration} ${seed} ${fold}`;
  const isOpen = (trial) => !ended.has(keyOf(trial));
  const end = (trial, state, value) => {
    ended.add(keyOf(trial));
    search.tell(trial, { state, value });
  };
  let epochs = 0;
  for (;;) {
    queue.push(...search.ask(workers));
    for (const trial of running.keys()) if (!isOpen(trial)) running.delete(trial);
    while (running.size < workers && queue.length > 0) {
      const trial = queue.shift();
      if (isOpen(trial)) running.set(trial, 0);
    }
    if (running.size === 0) return { epochs, completed };
    // Every worker has spent the epoch before any verdict on it is known.
    epochs += running.size;
    for (const [trial, done] of running) {
      const curve = curveOf(trial);
      running.set(trial, done + 1);
      for (const loser of search.observe(trial, done + 1, curve[done])) end(loser, "pruned", null);
      if (done + 1 < curve.length || !isOpen(trial)) continue;
      end(trial, "completed", Math.min(...curve));
      completed.set(trial.params, (completed.get(trial.params) ?? 0) + 1);
    }
  }
}
