import { randomBytes } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { type Command, InvalidArgumentError, Option } from "commander";
import { InputError, messageOf } from "../support/errors.js";
import { readText } from "../support/files/text.js";
import { packageRoot } from "../support/machine/package.js";
import { warning } from "../support/messages.js";
import { notify } from "./options.js";

const PRIVATE = 0o600;

function newPassword(): string {
  return randomBytes(24).toString("hex");
}

function append(path: string, content: string | Buffer, mode?: number): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, content, { mode });
  } catch (error) {
    throw new InputError(`it cannot be written: ${messageOf(error)}`, { file: path });
  }
  console.log(path);
}

function create(path: string, content: string | Buffer, mode?: number): void {
  if (existsSync(path)) notify(`Kept ${path}, which is already there.`);
  else append(path, content, mode);
}

function shippedFiles(folder: string): [name: string, content: Buffer][] {
  const shipped = join(packageRoot, folder);
  return readdirSync(shipped, { recursive: true, encoding: "utf8" })
    .sort()
    .filter((name) => statSync(join(shipped, name)).isFile())
    .map((name) => [name, readFileSync(join(shipped, name))]);
}

/** A password that is there stays, since a running Redis may have it. */
function providePassword(path: string): void {
  const text = existsSync(path) ? readText(path) : "";
  const { REDIS_PASSWORD: password } = parseEnv(text) as NodeJS.Dict<string>;
  if (password === "change-me") {
    notify(warning(`Redis's password in ${path} is change-me, which anyone can guess. Delete it and run this again.`));
  } else if (password) notify(`Kept the Redis password in ${path}.`);
  else {
    if (existsSync(path)) chmodSync(path, PRIVATE);
    append(path, `${/[^\n]$/.test(text) ? "\n" : ""}REDIS_PASSWORD=${newPassword()}\n`, PRIVATE);
  }
}

function writeManifests(folder: string, image: string): void {
  const password = newPassword();
  for (const [name, template] of shippedFiles("deploy/kubernetes")) {
    const text = `${template}`.replaceAll("${image}", image).replaceAll("${password}", password);
    create(join(folder, name), text, text.includes(password) ? PRIVATE : undefined);
  }
  create(join(folder, ".gitignore"), "secret.yaml\n");
}

function repository(text: string): string {
  if (/^([\w.-]+(:\d+)?\/)?[a-z\d][a-z\d._/-]*$/.test(text)) return text;
  throw new InvalidArgumentError("It must be an image's name without a tag, such as registry.example.org/lab/sweep.");
}

export function registerInit(program: Command): void {
  program
    .command("init")
    .description("copy the shipped sweep files to sweeps/ and write a Redis password to .env, keeping what is there")
    .argument("[folder]", "where to put them", ".")
    .option("--kubernetes", "also write manifests for Redis, GPU workers and a coordinator to kubernetes/")
    .addOption(
      new Option("--image <name>", "the manifests' images, which have the tags cpu and gpu (default: sweep)")
        .argParser(repository)
        .implies({ kubernetes: true }),
    )
    .action((folder: string, { kubernetes, image = "sweep" }: { kubernetes?: boolean; image?: string }) => {
      for (const [name, content] of shippedFiles("sweeps")) create(join(folder, "sweeps", name), content);
      providePassword(join(folder, ".env"));
      if (kubernetes) {
        writeManifests(join(folder, "kubernetes"), image);
        notify(
          `Next: push the images ${image}:cpu and ${image}:gpu, then kubectl apply -f ${join(folder, "kubernetes")}`,
        );
      } else notify("Next: sweep run sweeps/soft-target.yaml && sweep report");
    });
}
