// Tells which values are secrets, and takes them out of text that will be stored.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";

const HIDDEN = "***";
/** A shorter value would be found by chance all over a log. */
const SHORTEST = 6;
/** Whole words of a name, or the end of one, so that TOKENIZERS_PARALLELISM and MAX_TOKENS are none. */
const SECRET_NAME =
  /(token|secret|passw(or)?d|passphrase|credentials?|apikey|api_?keys|(^|[^a-z])(key|pw|pass|auth|authorization|pat|cookie|dsn|webhook)|._pwd)($|[^a-z])/i;
const SECRET_FORMS = [
  // Well-known services' tokens.
  /\b(?:hf_|sk-|gh[opsur]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|wandb_v1_)(?=[\w-]*[\dA-Z])[\w-]{16,}/,
  // In a URL: its password, a token in place of its user, and one in its query.
  /(?<=:\/\/[^\s/:@]{0,200}:)[^\s/@]+(?=@)/,
  /(?<=https?:\/\/)(?=\w*\d)\w{16,}(?=@)/,
  /(?<=[?&](?:(?:access_|auth_|private_)?token|api_?key|sig|X-(?:Amz|Goog)-Signature)=)[^\s&"']{10,}/,
  // In a connection string.
  /(?<=(?:(?<![\w-])[Pp]assword|;P(?:WD|wd)|AccountKey|SharedAccessKey)=)[^\s;&"',)]{6,}/,
];
const SECRET_TEXT = new RegExp(SECRET_FORMS.map(({ source }) => source).join("|"), "g");
const LONGEST_WORD = 2000;
/** Such a name only tells of a secret, or of a token in another sense: KEY_FILE, EOS_TOKEN_ID. */
const PLAIN_NAME = /[_-](id|file|path|dir|name|type|len|length|limit|size|count)$|(eos|bos|pad|unk|mask|max)[_-]token/i;
/** `NAME=value` or `NAME: value`, as in a flag's text. */
const ASSIGNMENT = /([\w-]+)["']?(?:=|: +)(?:"([^"]*)"|'([^']*)'|([^\s,{}[\]]+))/g;

/** Options and parameters are named more freely than variables: `key`, `pad_token` and `secret_word` hold no secret. */
const PASSWORD_OPTION = /(passw(or)?d|passphrase)$/i;
const CREDENTIAL_OPTION =
  /(^|\.)(token|secret)$|(api|access|auth|bearer|hf|hub|huggingface|wandb|comet|neptune|openai|github|gh|slack|bot|client|secret|private|license)[_.-]?(token|key|secret)$/i;
/** Words, which make a name such as `hf_bert_base_v2` and no token. */
const WORDS = /^(hf_|sk-)(?!.*[a-z\d]{16})/i;

function isReal(formed: string): boolean {
  return !WORDS.test(formed) && !formed.startsWith("$");
}

/** A variable such as SSH_AUTH_SOCK only says where a secret lies. */
function isPlace(value: string): boolean {
  return isAbsolute(value) && existsSync(value);
}

/** The secrets in a value that goes by these names. */
export function secretsIn(value: string, ...names: string[]): string[] {
  const isNamed = names
    .map((name) => name.replace(/(?<=[a-z])(?=[A-Z])/g, "_"))
    .some((name) => SECRET_NAME.test(name) && !PLAIN_NAME.test(name));
  const isWhole = isNamed && !isPlace(value) && !/\$\{|^(true|false|\d{1,3})$/i.test(value);
  return [...(isWhole ? [value] : []), ...(value.match(SECRET_TEXT) ?? [])];
}

export function secretsOf(variables: Record<string, string | undefined>): string[] {
  return Object.entries(variables).flatMap(([name, value]) => (value ? secretsIn(value, name) : []));
}

/** The secrets in the value of a program's option or parameter. */
export function secretsInOption(name: string, value: string): string[] {
  const isReference = /^[./~$]|\$\{|\.(json|txt|pem|ya?ml)$/.test(value);
  const isWord = /^[a-z]+[_-]?\d{1,3}([a-z]|[_-][a-z]+\d?)?$/i.test(value);
  const isRandom = !isWord && /^(?=.*\d)(?=.*[a-z])[\w.:~+/=-]{10,}$|^[\w-]*[a-z]{20}/i.test(value);
  const isNamed =
    (PASSWORD_OPTION.test(name) && value.length >= SHORTEST) ||
    (CREDENTIAL_OPTION.test(name) && isRandom) ||
    (/(^|\.)key$|token$/i.test(name) && /^(?=.*\d)[a-z\d]{24,}$/i.test(value));
  const formed = (value.match(SECRET_TEXT) ?? []).filter(isReal);
  return isNamed && !isReference ? [value] : formed;
}

/** The secrets among a command's words, also within a shell's line: `--token X`, `--token=X` and `token=X`. */
export function secretsInWords(words: string[]): string[] {
  const inner = words.map((word) => word.match(/(?:"[^"]*"|'[^']*'|[^\s;,[\]])+/g) ?? []);
  const unquoted = (text: string): string => text.replace(/^(["'])(.*)\1$/s, "$2");
  const found = [words, ...inner].flatMap((list) =>
    list.map(unquoted).flatMap((word, index, all) => {
      const [, name, value] = /^[-+]*([\w.-]+)=(.*)$/s.exec(word) ?? [];
      if (name) return secretsInOption(name, unquoted(value));
      const flag = word.startsWith("-") ? undefined : /^-+([\w.-]+)$/.exec(all[index - 1] ?? "")?.[1];
      return secretsInOption(flag ?? "", word);
    }),
  );
  return [...new Set(found)];
}

/** The secrets that a `--set` value gives to the command or its environment. */
export function secretsInFlag(flag: string): string[] {
  const [, setting, variable, value] = /^(?:[^=]*\.)?(env|command)(?:\.([^=]+))?=(.*)$/s.exec(flag) ?? [];
  if (!setting) return [];
  if (variable) return secretsIn(value.replace(/^(["'])(.*)\1$/s, "$2"), variable);
  const assigned = [...value.matchAll(ASSIGNMENT)].flatMap(([, name, double, single, bare]) =>
    secretsIn(double ?? single ?? bare.replace(/["']$/, ""), name),
  );
  return [...secretsIn(value), ...assigned, ...secretsInWords([value])].filter(Boolean);
}

/** A `--set` value as it may be stored. A variable's is then taken from the environment, so the command can be repeated. */
export function withoutSecrets(flag: string): string {
  const secrets = secretsInFlag(flag).filter(Boolean);
  const [, key, variable] = /^((?:[^=]*\.)?env\.([^=]+))=/.exec(flag) ?? [];
  if (key && secrets.length > 0) return `${key}=\${envvar:${variable}}`;
  return secrets.reduce((text, secret) => text.replaceAll(secret, HIDDEN), flag);
}

/** The end of a text, if more of it could give it a secret's form. Dots of progress are not held up. */
function unfinishedWord(text: string): string {
  const word = text.slice(-LONGEST_WORD).split(/\s/).at(-1) as string;
  return /[\w-]$|[:=?;&]/.test(word) ? word : "";
}

export class SecretFilter {
  private readonly secrets: string[];
  private pending = "";

  constructor(secrets: string[]) {
    // A program may print a value as it is, within JSON or a URL, or as Python's repr.
    const forms = secrets.flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      secret.replace(/[\\']/g, "\\$&"),
      new URLSearchParams({ s: secret }).toString().slice(2),
    ]);
    this.secrets = [...new Set(forms)].filter(({ length }) => length >= SHORTEST).sort((a, b) => b.length - a.length);
  }

  /** Also hides what has a secret's form, which a program may have read from any file. */
  hide(text: string): string {
    return this.hideKnown(text).replace(SECRET_TEXT, (formed) => (isReal(formed) ? HIDDEN : formed));
  }

  private hideKnown(text: string): string {
    return this.secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
  }

  /** For a stream, which may be cut within a secret: an end that could be the start of one is held back. */
  write(text: string): string {
    const all = this.hideKnown(this.pending + text);
    let end = all.length - unfinishedWord(all).length;
    for (const secret of this.secrets) {
      let start = all.indexOf(secret[0], all.length - secret.length + 1);
      while (start >= 0 && !secret.startsWith(all.slice(start))) start = all.indexOf(secret[0], start + 1);
      if (start >= 0) end = Math.min(end, start);
    }
    this.pending = all.slice(end);
    return this.hide(all.slice(0, end));
  }

  end(): string {
    const rest = this.pending;
    this.pending = "";
    return this.hide(rest);
  }
}
