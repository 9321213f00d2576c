// The parameters that say by their names that they are seeds or folds.

/** Of a name's last part, in snake case. `use_seed` is a switch, and `n_seed` and `k_fold` are counts. */
const SEED_NAME =
  /^(?!(use|fix|set|no|n|num)_)(\w+_)?(seed|random_state)$|^(rand|random|rng)seed$|^seed_(everything|value|val|id|idx|index)$/;
const FOLD_NAME = /^((cv|val|valid|test)_?)?fold(_?(id|idx|index))?$/;

function lastPart(name: string): string {
  const last = name.slice(name.lastIndexOf(".") + 1);
  return last.replace(/(?<=[a-z])(?=[A-Z])|-/g, "_").toLowerCase();
}

export function isSeedName(name: string): boolean {
  return SEED_NAME.test(lastPart(name));
}

export function isFoldName(name: string): boolean {
  return FOLD_NAME.test(lastPart(name));
}
