import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { refuseClusterConflicts } from "../../src/cluster/options.js";
import { officialNode } from "../../src/cluster/ssh/bundles.js";
import { sha256 } from "../../src/support/hash.js";
import { MAIN, scratch, sweep } from "../support/cli.js";
import { canRunSsh, startHosts } from "./ssh-hosts.js";

const eventually = <T>(check: () => T) => vi.waitFor(check, { timeout: 100_000, interval: 200 });

/** Notes where it starts and from which step. Its checkpoint is larger than the tunnel's window. */
const TRAIN = `
x=\${1#--x=}; cd "$SWEEP_CHECKPOINT_DIR"
done=$(cat done 2>/dev/null || echo 0)
trap 'echo 1 > done; exit 143' TERM
[ $done = 1 ] || { yes $x | head -c 6000000 > weights; echo '{"step": 1, "loss": 99}'; }
echo "$(hostname) $x $done $FROM_PROFILE" >> "$NOTES/starts"
until [ -e "$NOTES/gate" ]; do sleep 0.2; done
echo "{\\"step\\": 2, \\"loss\\": $x}"
cp weights "$SWEEP_OUTPUT_DIR"
`;

afterEach(() => void vi.unstubAllEnvs());

describe.skipIf(!canRunSsh())("on three hosts with a real sshd", { timeout: 400_000 }, () => {
  let hosts: Awaited<ReturnType<typeof startHosts>>;
  beforeAll(async () => {
    hosts = await startHosts(["a", "b", "c"]);
  });
  afterAll(() => hosts.stop());

  function project(values: number[], more = "") {
    const notes = scratch({ starts: "" });
    const file = `command: [sh, t.sh, "\${args}"]\nretries: 0\nmetric: {name: loss, goal: minimize}\nparameters: {x: [${values}]}\n${more}`;
    const cwd = scratch({ "s.yaml": file, "t.sh": TRAIN });
    function run(...flags: string[]) {
      const command = [
        process.execPath,
        MAIN,
        "run",
        "s.yaml",
        "--cluster",
        "ssh",
        "--workers",
        "1",
        "--setup",
        `export NOTES='${notes}'`,
        ...flags,
      ];
      const env = { ...hosts.env, SWEEP_LOCK_SECONDS: "3" };
      const child = spawn("nsenter", hosts.inside(...command), { cwd, env, detached: true });
      onTestFinished(() => void child.kill("SIGKILL"));
      const output = { stderr: "" };
      child.stderr.on("data", (text) => (output.stderr += text));
      const says = (text: string) => eventually(() => expect(output.stderr).toContain(text));
      return { child, says, done: once(child, "exit").then(([status]) => ({ status, ...output })) };
    }
    const starts = () => readFileSync(join(notes, "starts"), "utf8").split("\n").filter(Boolean);
    return {
      cwd,
      run,
      starts,
      started: (count: number) => eventually(() => expect(starts()).toHaveLength(count)),
      open: () => writeFileSync(join(notes, "gate"), ""),
      async expectResults() {
        const trials = JSON.parse((await sweep(["export", "--format", "json"], { cwd })).stdout);
        expect(trials.map(({ steps }) => steps.map(({ metrics }) => metrics.loss))).toEqual(values.map((x) => [99, x]));
        for (const { id, params } of trials) {
          const weights = readFileSync(join(cwd, ".sweep/models", id, "weights"));
          expect(sha256(weights)).toBe(sha256(`${params.x}\n`.repeat(3e6)));
        }
      },
    };
  }

  const nothingIsLeft = () => eventually(() => expect(hosts.allProcesses()).toEqual([]));

  test("a host that is cut off halfway ends its own processes, and is used again when it is back", async () => {
    const toy = project([1, 2, 3, 4]);
    const run = toy.run("--hosts", "a,b,c");
    await toy.started(3);
    expect(
      toy
        .starts()
        .map((line) => line.replace(/ \d/, ""))
        .sort(),
    ).toEqual(["a 0 yes", "b 0 yes", "c 0 yes"]);
    const { password } = new URL(JSON.parse(readFileSync(join(toy.cwd, ".sweep/ssh/redis/server.json"), "utf8")).url);
    expect(hosts.allProcesses().filter((command) => command.includes(password))).toEqual([]);
    const listening = execFileSync("nsenter", hosts.inside("ss", "-Hltn"), { encoding: "utf8" });
    expect(listening.match(/\S+(?=:\d+ )/g)).toEqual(["127.0.0.1"]);

    hosts.setWire("b", "down");
    await run.says("warning: b has dropped out, and will be used again when it is back: it has stopped answering");
    await eventually(() => expect(hosts.processesOn("b")).toEqual([]));
    hosts.setWire("b", "up");
    await run.says("b is back.");
    await toy.started(4);
    expect(toy.starts()[3]).toMatch(/^b /);
    toy.open();
    const { status, stderr } = await run.done;
    expect(status, stderr).toBe(0);
    await nothingIsLeft();
    await toy.expectResults();
  });

  test("Ctrl-C and kill -9 leave nothing running, and the next run carries on from the checkpoint", async () => {
    const toy = project([5]);
    const interrupted = toy.run("--hosts", "a");
    await toy.started(1);
    process.kill(-interrupted.child.pid, "SIGINT");
    expect((await interrupted.done).status).toBe(130);
    await nothingIsLeft();

    const killed = toy.run("--hosts", "b");
    await toy.started(2);
    killed.child.kill("SIGKILL");
    await nothingIsLeft();

    toy.open();
    const { status, stderr } = await toy.run("--hosts", "absent,c").done;
    expect([status, stderr]).toEqual([0, expect.stringMatching(/warning: absent is not in use yet: ssh: /)]);
    expect(toy.starts()).toEqual(["a 5 0 yes", "b 5 1 yes", "c 5 1 yes"]);
    await nothingIsLeft();
    await toy.expectResults();
  });

  test("the run ends with each host's cause when none can start, or none has what a trial needs", async () => {
    const broken = await project([1]).run("--hosts", "a,absent", "--setup", "no-such-module load").done;
    expect(broken.stderr).toMatch(
      /error: no worker could be started.*\na: .*no-such-module: command not found\nabsent: ssh: /s,
    );
    const lacking = await project([1], "resources: {gpus: 1}").run("--hosts", "a").done;
    expect(lacking.stderr).toContain("error: none of the hosts can run the sweep's trials. A trial needs 1 GPU");
    expect([broken.status, lacking.status]).toEqual([2, 2]);
    await nothingIsLeft();
  });
});

test.each([
  [{}, "needs the hosts"],
  [{ hosts: ["-v"] }, "must name each host once"],
  [{ hosts: ["a", "a"] }, "must name each host once"],
  [{ hosts: ["a"], detach: true }, "end with their coordinator"],
  [{ hosts: ["a"], partition: "gpu" }, "--partition needs --cluster slurm"],
])("%j is refused", (flags, message) => {
  expect(() => refuseClusterConflicts({ cluster: "ssh", ...flags })).toThrow(message);
});

test("the Node for a host of another kind is downloaded, and only kept if it matches its checksum", async () => {
  const sums = `${sha256("arm")}  node-${process.version}-linux-arm64.tar.gz\n`;
  const server = createServer(({ url }, response) => response.end(url.endsWith(".txt") ? sums : "arm"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  vi.stubEnv("NODEJS_ORG_MIRROR", `http://127.0.0.1:${server.address().port}`);
  vi.stubEnv("SWEEP_CACHE", scratch());
  expect(readFileSync(await officialNode("linux-arm64").provide(), "utf8")).toBe("arm");
  await expect(officialNode("darwin-x64").provide()).rejects.toThrow("does not match its checksum");
});
