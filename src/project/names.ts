// Paths as text, and what a name says of its file. A name that is not UTF-8 keeps each high byte as a private character.
import { isUtf8 } from "node:buffer";
import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";

const FIRST_ESCAPE = 0xf700;
const ESCAPED = /[\uf780-\uf7ff]/;

const CODE =
  /\.(py|pyx|[cm]?[jt]sx?|sh|bash|r|jl|rb|pl|lua|m|c|cc|cpp|cu|h|hpp|rs|go|java|scala|ya?ml|toml|gin|jsonnet|cfg|ini)$/i;
/** What running a program, or opening a folder, leaves behind. */
const LITTER = /^(__pycache__|\.DS_Store|\.ipynb_checkpoints|\.(mypy|ruff|pytest)_cache)$/;
const SECRET_NAME =
  /^(\.env(rc|\..+)?|.+\.(env|pem|key|p12|pfx|jks|keystore|ppk)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|[._]netrc|\.(npmrc|pypirc|pgpass|s3cfg|boto|git-credentials|ssh|aws|gnupg|kube|docker|secrets)|kaggle\.json|(credentials|secrets?|tokens?|(client_secret|service[-_]account).*)\.(json|ya?ml|toml|ini)|credentials)$/i;
const TEMPLATE = /\.(example|sample|template|dist)$/i;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n|[\w-]+:.*)+[\w+/]{40}/;
const LARGEST_KEY_BYTES = 65_536;

function decodeName(bytes: Buffer): string {
  const text = bytes.toString();
  if (isUtf8(bytes) && !ESCAPED.test(text)) return text;
  return String.fromCharCode(...[...bytes].map((byte) => (byte < 0x80 ? byte : FIRST_ESCAPE + byte)));
}

export function fromDisk(path: Buffer): string {
  const text = path.toString();
  if (!/[\ufffd\uf780-\uf7ff]/.test(text)) return text;
  const names = path.toString("latin1").split("/");
  return names.map((name) => decodeName(Buffer.from(name, "latin1"))).join("/");
}

/** The path as `node:fs` needs it. */
export function onDisk(path: string): string | Buffer {
  if (!ESCAPED.test(path)) return path;
  const bytes = (letter: string): Buffer =>
    ESCAPED.test(letter) ? Buffer.of(letter.charCodeAt(0) - FIRST_ESCAPE) : Buffer.from(letter);
  return Buffer.concat([...path].map(bytes));
}

/** Undefined for whatever cannot be reached. */
export function look(path: string, { follow = false }: { follow?: boolean } = {}): Stats | undefined {
  try {
    return (follow ? statSync : lstatSync)(onDisk(path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function targetOf(link: string): string {
  return fromDisk(readlinkSync(onDisk(link), "buffer"));
}

export interface Listed {
  name: string;
  type: Pick<Dirent, "isDirectory" | "isFile" | "isSymbolicLink">;
}

export function list(folder: string): Listed[] {
  return readdirSync(onDisk(folder), { withFileTypes: true, encoding: "buffer" })
    .map((type) => ({ name: fromDisk(type.name as Buffer), type }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** From `root`, all below it that is no folder. */
export function filesIn(root: string, folder = ""): string[] {
  return list(within(root, folder)).flatMap(({ name, type }) =>
    type.isDirectory() ? filesIn(root, within(folder, name)) : [within(folder, name)],
  );
}

/** Paths in a project are relative, and its root is "". */
export function within(folder: string, name: string): string {
  return folder && name ? `${folder}/${name}` : folder || name;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** With its dot. A number after a dot is none. */
export function endingOf(path: string): string {
  return /\.[a-z]\w*$/i.exec(path)?.[0] ?? "";
}

/** The folders above a path, the nearest first, without the root. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let folder = parentOf(path); folder; folder = parentOf(folder)) ancestors.push(folder);
  return ancestors;
}

/** A folder is below itself. */
export function isBelow(path: string, folder: string): boolean {
  return folder === "" || path === folder || (path.startsWith(folder) && path[folder.length] === "/");
}

/** `path` from `folder`, if it lies there. */
export function pathBelow(path: string, folder: string): string | undefined {
  return isBelow(path, folder) ? path.slice(folder.length + 1) : undefined;
}

export function isCode(name: string): boolean {
  return CODE.test(name);
}

export function isLitter(name: string): boolean {
  return LITTER.test(name);
}

export function isSecret(name: string): boolean {
  return SECRET_NAME.test(name) && !TEMPLATE.test(name);
}

export function holdsKey(content: Buffer): boolean {
  return content.length <= LARGEST_KEY_BYTES && content.includes("PRIVATE KEY") && PRIVATE_KEY.test(content.toString());
}
