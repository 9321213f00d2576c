// A secret reaches the trial, and nothing that is stored.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { SecretFilter, secretsInWords, secretsOf, withoutSecrets } from "../../src/support/secrets.js";
import { storeAt } from "../store/samples.js";
import { scratch, sweep } from "../support/cli.js";

function filesWith(pattern: RegExp, folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files
    .filter(({ parentPath, name }) => pattern.test(readFileSync(join(parentPath, name), "latin1")))
    .map(({ name }) => name);
}

test("a secret is told by its name or by its form", () => {
  const named = {
    HF_TOKEN: "a",
    apiKey: "b",
    DB_PASSWORD: "c",
    PGPASSWORD: "d",
    MY_KEY: "e",
    AWS_SECRET_ACCESS_KEY: "f",
  };
  const formed = { DB: "postgres://me:g@db/x", MINE: "Bearer hf_0123456789abcdefgh" };
  const plain = {
    TOKENIZERS_PARALLELISM: "x",
    MAX_TOKENS: "4096",
    EOS_TOKEN_ID: "128001",
    SSH_AUTH_SOCK: "/",
    PWD: "x",
    MONKEY: "x",
  };
  expect(secretsOf({ ...named, ...formed, ...plain })).toEqual([..."abcdefg", "hf_0123456789abcdefgh"]);
});

test.each([
  ["env.HF_TOKEN=abc", "env.HF_TOKEN=${envvar:HF_TOKEN}"],
  ["big.env.DB=mysql://me:abc@db", "big.env.DB=${envvar:DB}"],
  ['env={MODE: fast, API_KEY: "a b"}', 'env={MODE: fast, API_KEY: "***"}'],
  ['command=[train, "--token=abc", "${args}"]', 'command=[train, "--token=***", "${args}"]'],
  ["env.HF_TOKEN=${envvar:MINE}", "env.HF_TOKEN=${envvar:MINE}"],
  ["command=[train, --token, zebra77zebra]", "command=[train, --token, ***]"],
  ["env.MODE=fast", "env.MODE=fast"],
  ["sort_key=length", "sort_key=length"],
])("--set %s is stored as %s", (flag, stored) => {
  expect(withoutSecrets(flag)).toBe(stored);
});

test("an argument is a secret only if its name and its value both say so, or its form does", () => {
  const secret = ["--token", "zebra1zebra", "--db-password=zebras", "+wandb.api_key='zebra2zebra'"];
  const formed = ["x=hf_AbCdEfGhIjKlMnOpQr", "train --hf_token zebra3zebra; echo"];
  expect(secretsInWords([...secret, ...formed]).sort()).toEqual(
    ["zebra1zebra", "zebras", "zebra2zebra", "hf_AbCdEfGhIjKlMnOpQr", "zebra3zebra"].sort(),
  );
  const plain = `pad_token=<|endoftext|> sep_token=extra_id_100 max_tokens=4096 key=layer4_conv2 token=cls --sort-key
    accuracy model=hf_Llama-2-7b-chat-v2 api_key=not-needed --password $PASSWORD --token \${envvar:T1234567890}
    token=wordpiece32k client_key=resnet18_v2 secret_word=banana cache_key=0123456789abcdef0123456789 --token --seed=1234567890 api_key=keys/2024.json`;
  expect(secretsInWords(plain.split(/\s+/))).toEqual([]);
});

test("the secrets of a .env file and of a command's arguments are stored nowhere", async () => {
  const cwd = scratch({
    "s.yaml":
      'command: [sh, t.sh, "${param:x}", --token, zebra3zebra]\nmetric: loss\nretries: 0\nparameters: {x: [0, 1]}',
    ".env": "export DB_PASSWORD=a#zebra-1 # ours\nMODEL=resnet50\n",
    "conf/.env.local": 'API_KEY="zebra 2"\n',
    "t.sh": `. ./.env; . conf/.env.local; all="$DB_PASSWORD $API_KEY $3 $MODEL"; echo "error: $all" >&2
      echo "{\\"loss\\": \${#all}}"; exit $1`,
  });
  await sweep(["run", "s.yaml"], { cwd });
  expect(JSON.parse((await sweep(["export"], { cwd })).stdout)).toMatchObject([
    { metrics: { loss: 38 } },
    { error: expect.stringContaining("error: *** *** *** resnet50") },
  ]);
  expect(filesWith(/zebra/, join(cwd, ".sweep"))).toEqual([]);
});

test.each([
  [["s.yaml", "--set", "hf_token=zebra77zebra"], '"--hf_token=${envvar:HF_TOKEN}"'],
  [["s.yaml", "--set", "db=postgres://me:zebra77@db"], "the parameter db holds a secret"],
  [["--", "python", "t.py", "-m", "+token=zebra77zebra"], "'+token=${oc.env:TOKEN}'"],
])("a secret in %j is refused before anything is stored", async (args, remedy) => {
  const cwd = scratch({ "s.yaml": 'command: [echo, "${args}"]\nparameters: {hf_token: x, db: y, token: cls}' });
  const { status, stderr } = await sweep(["run", ...args], { cwd });
  expect([status, stderr]).toEqual([2, expect.stringContaining(remedy)]);
  expect([stderr.includes("zebra"), filesWith(/zebra/, cwd)]).toEqual([false, []]);
});

test("a stream is cleared wherever it is cut", () => {
  const text = 'zebr zebra7zebra7, "p\\"ssword" z';
  const cuts = fc.uniqueArray(fc.nat(text.length)).map((list) => [0, ...list.sort((a, b) => a - b)]);
  const property = fc.property(cuts, (list) => {
    const filter = new SecretFilter(["zebra7zebra7", 'p"ssword', "z"]);
    expect(list.map((cut, index) => filter.write(text.slice(cut, list[index + 1]))).join("") + filter.end()).toBe(
      'zebr ***, "***" z',
    );
  });
  fc.assert(property, { seed: 1 });
});

test("what has a secret's form is cleared from a stream, though nobody named it", () => {
  const forms = [
    "hf_%",
    "postgres://me:%@db",
    "https://%@example.org",
    "https://example.org/a?v=1&sig=%&b",
    "Name=a;AccountKey=%;b",
    "host=db password=% port=1",
  ].join(", ");
  const plain = "hf_hub_download sk-learn https://me@example.org password=None PWD=/home/someone ....";
  const text = `${forms.replaceAll("%", "Zebra7zebra7zebra7")} ${plain}`;
  for (let cut = 0; cut <= text.length; cut++) {
    const filter = new SecretFilter([]);
    expect(filter.write(text.slice(0, cut)) + filter.write(text.slice(cut))).toBe(
      `${forms.replace(/(hf_)?%/g, "***")} ${plain}`,
    );
  }
  expect(secretsOf({ DB_PW: "a", OPENAI_API_KEYS: "b", SORT_KEYS: "c" })).toEqual(["a", "b"]);
  expect(new SecretFilter([`it's"x\\y`]).hide(`'it\\'s"x\\\\y'`)).toBe("'***'");
});

test("a program gets its secrets, and may print them, but no stored file has them", async () => {
  const cwd = scratch({
    "s.yaml":
      'command: [sh, t.sh, "${param:x}", --password, "${envvar:FIRST}"]\nmetric: loss\nretries: 0\nenv: {SERVICE_KEY: "${envvar:SECOND}", MY_SECRET: zebra-5}\nparameters: {x: [0, 1]}',
    "t.sh": `all="$3 $SERVICE_KEY $HF_TOKEN $WANDB_API_KEY"; echo "$all"; echo "error: $all" >&2
      echo "{\\"sweep\\": \\"runtime\\", \\"device\\": \\"$3\\"}"; echo "{\\"loss\\": \${#all}}"; exit $1`,
  });
  const env = { FIRST: "zebra-1", SECOND: "zebra-2", WANDB_API_KEY: "zebra-3" };
  await sweep(["run", "s.yaml", "--set", "env.HF_TOKEN=zebra-4"], { cwd, env });
  const { stdout } = await sweep(["export"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject([
    { metrics: { loss: 31 } },
    { error: expect.stringContaining("error: *** *** *** ***") },
  ]);
  expect([stdout.includes("zebra"), filesWith(/zebra/, cwd)]).toEqual([false, ["s.yaml"]]);
});

test("an upgrade clears the secrets that a database and its logs already hold", () => {
  const dir = scratch({
    "results.sqlite": readFileSync(join(packageRoot, "test/store/fixtures/format-3.sqlite")),
    "logs/a.log": "using zebra-1 and hf_zebra56789abcdefgh\n",
  });
  const old = new Sqlite(join(dir, "results.sqlite"));
  const flag = "env.HF_TOKEN=zebra-1";
  old
    .prepare(
      "UPDATE sweeps SET record = json_set(record, '$.command', json_array('sweep', '--set', ?), '$.experiments[0].set', json_array(?))",
    )
    .run(flag, flag);
  old.exec("UPDATE trials SET error = 'bad token zebra-1' WHERE state = 'failed'");
  old.close();
  expect(JSON.stringify(storeAt(dir, { readOnly: true }).results("toy"))).not.toContain("zebra");
  expect(storeAt(dir).results("toy").sweep.command).toEqual(["sweep", "--set", "env.HF_TOKEN=${envvar:HF_TOKEN}"]);
  expect([filesWith(/zebra/, dir), readFileSync(join(dir, "logs/a.log"), "utf8")]).toEqual([[], "using *** and ***\n"]);
});
