// A parameter's value is in every table and export, so it cannot be a secret.
import { leavesOf } from "../../search/space.js";
import type { Experiment } from "../../spec/spec.js";
import { InputError } from "../../support/errors.js";
import { SecretFilter, secretsInOption } from "../../support/secrets.js";

type Text = [name: string, text: string];

function textsIn(name: string, value: unknown): Text[] {
  if (typeof value === "string") return [[name, value]];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    textsIn(Array.isArray(value) ? name : `${name}.${key}`, inner),
  );
}

export function refuseSecretParameters({ space, locate }: Experiment): void {
  const texts = leavesOf(space).flatMap(({ name, dimension }) =>
    "values" in dimension ? textsIn(name, dimension.values) : [],
  );
  for (const [name, text] of texts) {
    const secrets = secretsInOption(name, text);
    if (secrets.length === 0) continue;
    const variable = name.toUpperCase().replace(/\W/g, "_");
    const location = locate(name);
    throw new InputError(
      `the parameter ${name} holds a secret, and parameters are stored and exported. Remove it, and set ${variable} where you run sweep. The program can read that variable, or get "--${name}=\${envvar:${variable}}" in its "command".`,
      { ...location, file: new SecretFilter(secrets).hide(location.file) },
    );
  }
}
