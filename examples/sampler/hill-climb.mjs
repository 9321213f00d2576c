// A sampler of your own: a few random draws, and then small steps away from the best configuration so far.
const RANDOM_DRAWS = 4;
const STEP = 0.15;

/** @type {import("sweep").SamplerFactory} */
export default function hillClimb({ space, random }) {
  let best;
  return {
    learn(attempt) {
      if (attempt.state === "completed" && (!best || attempt.losses[0] < best.losses[0])) best = attempt;
    },

    propose(history) {
      // Keyed by the length of the history, so that a resumed run draws what an unbroken one would.
      const uniform = random(history.length);
      const tried = new Set(history.map(({ params }) => JSON.stringify(params)));
      const from = best && history.length >= RANDOM_DRAWS ? space.sharesOf(best.params) : [];
      // The steps widen until one lands on something new that the constraints allow.
      for (let reach = STEP; reach < 100; reach *= 1.05) {
        const shares = space.parameters.map((_, at) =>
          from[at] === undefined ? uniform() : Math.min(1, Math.max(0, from[at] + reach * (2 * uniform() - 1))),
        );
        const params = space.at(shares);
        if (params && !tried.has(JSON.stringify(params))) return params;
      }
      return undefined;
    },
  };
}
