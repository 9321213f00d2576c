// The part of docs/reference.md that comes from the sweep file's schema and from the commands.
import type { Command, Option } from "commander";
import { loadProgram } from "../src/cli/program.js";
import { sweepJsonSchema } from "../src/spec/json-schema.js";

export const MARK = "<!-- `npm run schema` writes all below this line. -->\n";

/** Their keys are the file's own again, or have a page to themselves. */
const NOT_OPENED = ["experiments", "profiles", "report"];

interface Schema {
  description?: string;
  properties?: Record<string, Schema>;
  anyOf?: Schema[];
}

function propertiesOf({ properties = {}, anyOf = [] }: Schema): Record<string, Schema> {
  return Object.assign({}, properties, ...anyOf.map(propertiesOf));
}

/** Names that have one description share a line. */
function list(entries: [name: string, description?: string][]): string[] {
  const names = new Map<string, string[]>();
  for (const [name, description = ""] of entries)
    names.set(description, [...(names.get(description) ?? []), `\`${name}\``]);
  return [...names].map(([text, alike]) => `- ${alike.join(", ")}${text && `: ${text.replace(/[<$*]/g, "\\$&")}`}`);
}

function keys(schema: Schema, indent = ""): string[] {
  const properties = Object.entries(propertiesOf(schema));
  return list(properties.map(([key, { description }]) => [key, description])).flatMap((line) => {
    const [key, inner] = properties.find(([name]) => line.startsWith(`- \`${name}\``)) as [string, Schema];
    return [indent + line, ...(indent || NOT_OPENED.includes(key) ? [] : keys(inner, "  "))];
  });
}

function leaves(command: Command, path = "sweep"): [usage: string, command: Command][] {
  const visible = command.createHelp().visibleCommands(command);
  return command.commands.flatMap((inner) => {
    const name = `${path} ${inner.name()}`;
    if (!visible.includes(inner)) return [];
    return inner.commands.length > 0
      ? leaves(inner, name)
      : [[`${name} ${inner.usage().replace("[options]", "").trim()}`.trim(), inner]];
  });
}

export async function generatedReference(): Promise<string> {
  const described = new Set<string>();
  const commands = leaves(await loadProgram()).flatMap(([usage, command]) => {
    const describe = (option: Option): [string, string?] => {
      const text = command.createHelp().optionDescription(option);
      const isRepeated = described.has(option.flags + text);
      described.add(option.flags + text);
      return isRepeated ? [option.long as string, "as above"] : [option.flags, text];
    };
    const flags = list(command.options.filter(({ hidden }) => !hidden).map(describe));
    const does = command.description().replace(/^./, (first) => first.toUpperCase());
    return [`**\`${usage}\`** ${does}.`, ...(flags.length > 0 ? [flags.join("\n")] : [])];
  });
  return `\n${["## Sweep file keys", keys(sweepJsonSchema() as Schema).join("\n"), "## Commands", ...commands].join("\n\n")}\n`;
}
