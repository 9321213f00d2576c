// A task of one's own: it checks the parameters, fills in their defaults, and says which program runs a trial.
const DEFAULTS = { k: 5, points: 100 };

/** An error with a `key` is reported at the line of the sweep file that set that parameter. */
function refuse(key, reason) {
  throw Object.assign(new Error(reason), { key });
}

export function createTask() {
  return {
    check(params) {
      for (const [key, value] of Object.entries(params)) {
        if (!Object.hasOwn(DEFAULTS, key)) refuse(key, `there is no parameter "${key}"`);
        if (!Number.isInteger(value) || value < 1) refuse(key, `${key} must be a whole number above 0`);
      }
    },
    defaultMetric: () => ({ name: "error", goal: "minimize" }),
    prepare: (params) => ({
      // With the defaults filled in, `k: 5` and no `k` at all are the same trial.
      training: { ...DEFAULTS, ...params },
      inputs: [{ name: "fit.mjs", path: "fit.mjs" }],
    }),
  };
}

export const launcher = {
  launch: ({ payload, seed }) => ({
    program: process.execPath,
    args: ["fit.mjs", JSON.stringify({ ...payload, seed })],
  }),
};
