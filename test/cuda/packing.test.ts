// Cards are shared by measured memory and load. The cards here are stand-ins: bench/cluster/packing.ts uses a real one.
import { afterEach, describe, expect, test, vi } from "vitest";
import { withStore } from "../../src/store/store.js";
import { Footprint, Packing } from "../../workers/cards/packing.js";
import { Series } from "../../workers/usage.js";
import { board, COMMANDS, coordinate, fleet, startWorker, until } from "../queue/harness.js";
import { scratch, sweep } from "../support/cli.js";
import { standInCards } from "./stand-in-cards.js";

const GB = 2 ** 30;

afterEach(() => void vi.unstubAllEnvs());

function useCards(count: number, options = {}) {
  const cards = standInCards(count, options);
  for (const [name, value] of Object.entries(cards.env)) vi.stubEnv(name, value);
  const scripts = board();
  const job = (id: string, script: string) => scripts.job(id, `${cards.prelude}\n${script}`, { retries: 0 });
  return { ...cards, ...scripts, job };
}

const MEASURED = { device: "gpu", fillsCards: true, trialsPerGpu: undefined };

describe("how many trials share a card", () => {
  /** Runs the packing for a minute of readings. `speed` is a trial's steps a second among so many. */
  function settle({ gigabytes = 2, busy = 0.1, cpu = 1, hostBytes = GB, speed = (_atOnce: number) => 10 }) {
    const packing = new Packing();
    const steps = new Map<Footprint, number>();
    for (let seconds = 1; seconds <= 60; seconds++) {
      while (packing.running.size < packing.atOnce) packing.running.add(new Footprint());
      const trials = [...packing.running].slice(0, packing.atOnce);
      const company = trials.length;
      for (const trial of trials) {
        steps.set(trial, (steps.get(trial) ?? 0) + speed(company));
        trial.observe({ seconds, steps: steps.get(trial), cardBytes: gigabytes * GB, cpu, hostBytes, company });
      }
      const card = { totalBytes: 80 * GB, freeBytes: 0, busy: Math.min(1, company * busy), processes: new Map() };
      packing.judge(card, trials, { cards: 1, cores: 16, freeHostBytes: 64 * GB - company * hostBytes });
    }
    return packing.atOnce;
  }

  test.each([
    ["a busy card", { busy: 0.95 }, 1],
    ["its idle time", { busy: 0.3 }, 3],
    ["its memory", { gigabytes: 20 }, 3],
    ["the cores", { cpu: 8 }, 2],
    ["the host's memory", { hostBytes: 20 * GB }, 3],
    ["the steps a second, where a disk feeds only two", { speed: (atOnce) => Math.min(10, 20 / atOnce) }, 2],
    ["nothing", { busy: 0.01, cpu: 0.1 }, 16],
  ])("is bounded by %s", (_, trials, atOnce) => expect(settle(trials)).toBe(atOnce));

  test("leaves room for the growth that earlier trials showed", () => {
    const packing = new Packing();
    const [earlier, later] = [new Footprint(), new Footprint()];
    const observe = (trial, gigabytes) =>
      trial.observe({ seconds: 1, steps: 1, cardBytes: gigabytes * GB, cpu: 1, hostBytes: 0, company: 1 });
    for (const gigabytes of [10, 30]) observe(earlier, gigabytes);
    packing.remember(earlier, 100);
    observe(later, 5);
    expect(packing.reserve(later, { totalBytes: 80 * GB }, 1) / GB).toBeCloseTo(25 * 1.15);
  });
});

test.each([false, true])(
  "packs a card, and tries alone what runs out of memory (in a container: %s)",
  async (inContainer) => {
    const { job, signal } = useCards(1, { inContainer });
    const { queue, of, outcome, notices, file, usages } = await coordinate(MEASURED);
    const small = await job("a", "hold 3000 20; say 1 1; await go");
    const large = await job("large", "hold 14000; say 1 1");
    await queue.enqueue([small, { ...small, id: "b" }]);
    await until(() => of("step", "b").length > 0);
    expect(notices).toEqual(["A card now runs up to 2 trials at once, each of which takes up to 2.9 GB."]);
    await queue.stop(["b"]);
    await queue.enqueue([large]);
    await vi.waitFor(() => expect(file("logs", "large.log")).toContain("waits to be tried alone"), 40_000);
    signal("go");
    expect(await outcome("large")).toMatchObject({ state: "completed", attempts: 2 });
    expect(usages.findLast(({ trial }) => trial === "a").usage.samples[0]).toMatchObject({
      cardMemory: 3000 * 2 ** 20,
      cardBusy: 0.2,
    });
  },
);

test("keeps off a card that another program has filled, and waits when there is no other", async () => {
  const { job, occupy, read } = useCards(2);
  occupy(0, 15_000);
  const script = 'hold 2000; echo "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER" >> "$BOARD/cards"; say 1 1';
  const both = await coordinate(MEASURED);
  await both.queue.enqueue([await job("a", script), await job("b", script)]);
  for (const id of ["a", "b"]) await both.outcome(id);
  expect(read("cards")).toBe("1 PCI_BUS_ID\n".repeat(2));

  vi.stubEnv("CUDA_VISIBLE_DEVICES", "0");
  const { queue, notices, outcome, of } = await coordinate(MEASURED);
  await queue.enqueue([await job("c", script)]);
  expect(await until(() => notices[0])).toMatch(/waiting for a GPU.*card 0 has 1000 MB of 15.6 GB free/);
  expect(of("started", "c")).toEqual([]);
  occupy(0, 0);
  expect(await outcome("c")).toMatchObject({ state: "completed", attempts: 1 });
});

test("on a remote worker, a trial fails for lack of memory only once it has had the card to itself", async () => {
  const { job, occupy, env } = useCards(1);
  occupy(0, 8000);
  const { redis, queue, outcome, run, usages } = await fleet();
  const { output } = await startWorker(redis.url, [...COMMANDS, "--device=gpu"], env);
  await queue.enqueue([await job("fits", "hold 12000; say 1 1")]);
  await until(() => output.stderr.includes("waits to be tried elsewhere"));
  expect((await run(job("small", "hold 1000; say 1 1"))).state).toBe("completed");
  occupy(0, 0);
  expect(await outcome("fits")).toMatchObject({ state: "completed", attempts: 2 });
  const starts = usages.flatMap(({ trial, usage }) => (trial === "fits" ? usage.startedAt : []));
  expect(new Set(starts).size).toBe(2);
  expect(await run(job("huge", "hold 20000"))).toMatchObject({ state: "failed", attempts: 1 });
});

test("a local sweep and a Redis worker with another cache share one set of leases", async () => {
  const { job, signal, read, env } = useCards(2);
  const script = 'echo $CUDA_VISIBLE_DEVICES >> "$BOARD/cards"; say 1 1; await go';
  const [local, remote] = [await coordinate({ device: "gpu" }), await fleet()];
  await startWorker(remote.redis.url, [...COMMANDS, "--device=gpu"], env);
  for (const { queue, of } of [local, remote]) {
    await queue.enqueue([await job("a", script)]);
    await until(() => of("step", "a").length > 0);
  }
  expect(read("cards")).toBe("0\n1\n");
  signal("go");
});

test("a trial that runs out of the host's memory beside another has the worker to itself next", async () => {
  const { job, signal, read } = board();
  const { queue, outcome, of } = await coordinate({ localWorkers: 2 });
  const needy = `[ -e "$BOARD/gone" ] || { echo >> "$BOARD/tries"; echo MemoryError >&2; exit 1; }; say 1 1`;
  await queue.enqueue([await job("other", 'say 1 1; await go; touch "$BOARD/gone"')]);
  await until(() => of("step", "other").length > 0);
  await queue.enqueue([await job("needy", needy, { retries: 0 })]);
  await until(() => read("tries"));
  signal("go");
  expect(await outcome("needy")).toMatchObject({ state: "completed", attempts: 2 });
});

test("a trial's processor and memory use is stored, with that of its children, and it has no rank in a job", async () => {
  const child =
    "const kept = Buffer.alloc(2e8, 1); for (let used; used = process.cpuUsage(), used.user + used.system < 2.2e6; ); kept.length";
  const cwd = scratch({
    "t.sh": `'${process.execPath}' -e '${child}'; echo "{\\"loss\\": \${SLURM_NTASKS:-0}\${PMI_RANK:-0}.$SLURM_JOB_ID}" | sed s/00/0/`,
    "s.yaml": "command: [sh, t.sh, '${args}']\nmetric: {name: loss, goal: minimize}\nparameters: {x: [1]}",
  });
  const { status, stderr } = await sweep(["run", "s.yaml"], {
    cwd,
    env: { SLURM_NTASKS: "2", PMI_RANK: "1", SLURM_JOB_ID: "7" },
  });
  expect(status, stderr).toBe(0);
  await withStore(`${cwd}/.sweep`, { readOnly: true }, (store) => {
    const [{ trial, seconds }] = store.usage.timeline("s");
    const [{ samples }] = store.usage.of(trial);
    expect(store.trial(trial).metrics).toEqual({ loss: 0.7 });
    expect(Math.max(...samples.map(({ memory }) => memory))).toBeGreaterThan(2e8);
    const cpuSeconds = samples.reduce((sum, { t, cpu }, index) => sum + cpu * (t - (samples[index - 1]?.t ?? 0)), 0);
    expect(cpuSeconds).toBeGreaterThan(0.1);
    expect(cpuSeconds).toBeLessThan(Math.min(3.5, 2 * seconds));
  });
});

test("a long trial's series is thinned, and keeps its peak", () => {
  const series = new Series();
  for (let t = 1; t <= 10_000; t++) series.add({ t, cpu: t % 2, memory: t === 4321 ? 9 : 1 });
  const { samples } = series;
  expect([samples.length, samples.at(-1).t, samples[3].cpu]).toEqual([79, 10_000, 0.5]);
  expect(samples.filter(({ memory }) => memory === 9)).toHaveLength(1);
});
