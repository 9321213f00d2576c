import { existsSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { chooseGpus, listGpus } from "../../workers/gpus.js";
import { emulator, pathWithNvidiaSmi } from "./support.js";

vi.mock("node:fs", { spy: true });

const TABLE = `0, GPU-aa00, NVIDIA A100-SXM4-40GB, Default
1, GPU-ab11, NVIDIA A100-SXM4-40GB, Default
2, GPU-cc22, Tesla T4, Exclusive_Process`;

const LISTING = `GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa00)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-ab11)
  MIG 3g.20gb     Device  0: (UUID: MIG-d0)
  MIG 1g.5gb      Device  1: (UUID: MIG-e1)
GPU 2: Tesla T4 (UUID: GPU-cc22)`;

function useNvidiaSmi(script = `if [ "$1" = -L ]; then echo "${LISTING}"; else echo "${TABLE}"; fi`) {
  vi.stubEnv("PATH", pathWithNvidiaSmi(script));
  vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
  vi.mocked(existsSync).mockReset();
});

test("MIG instances stand in place of their card", async () => {
  useNvidiaSmi();
  expect((await listGpus()).map(({ uuid, name, exclusive }) => `${uuid} ${name}${exclusive ? ", alone" : ""}`)).toEqual(
    [
      "GPU-aa00 NVIDIA A100-SXM4-40GB",
      "MIG-d0 NVIDIA A100-SXM4-40GB MIG 3g.20gb",
      "MIG-e1 NVIDIA A100-SXM4-40GB MIG 1g.5gb",
      "GPU-cc22 Tesla T4, alone",
    ],
  );
});

test.each([
  ["2, 0", "GPU-cc22,GPU-aa00"],
  ["1", "MIG-d0,MIG-e1"],
  ["GPU-cc22,GPU-aa", "GPU-cc22,GPU-aa00"],
  ["MIG-e1,2,2", "MIG-e1,GPU-cc22"],
  ["0,-1,2", "GPU-aa00"],
  ["", ""],
  ["-1", ""],
  ["NoDevFiles", ""],
])('CUDA_VISIBLE_DEVICES="%s" allows "%s"', async (visible, allowed) => {
  useNvidiaSmi();
  vi.stubEnv("CUDA_VISIBLE_DEVICES", visible);
  expect((await listGpus()).map(({ uuid }) => uuid).join()).toBe(allowed);
});

test.each(["7", "GPU-a", "MIG-ff", "all", "cuda:0", '"0"'])(
  'CUDA_VISIBLE_DEVICES="%s" is a mistake, and no quiet way to the CPU',
  async (visible) => {
    useNvidiaSmi();
    vi.stubEnv("CUDA_VISIBLE_DEVICES", visible);
    const notify = vi.fn();
    expect(await chooseGpus("auto", notify)).toEqual([]);
    expect(notify.mock.calls).toEqual([
      [expect.stringContaining(`use the CPU, because CUDA_VISIBLE_DEVICES is "${visible}"`)],
    ]);
    await expect(chooseGpus("gpu", notify)).rejects.toThrow("does not name one card");
  },
);

test.each([
  [true, undefined, [[expect.stringMatching(/use the CPU, because nvidia-smi is not on the PATH, and the driver/)]]],
  [true, "", []],
  [false, undefined, []],
])("without nvidia-smi, where a driver is %s and CUDA_VISIBLE_DEVICES is %j", async (hasDriver, visible, warnings) => {
  vi.stubEnv("PATH", "/absent");
  vi.stubEnv("SWEEP_CUDA_DRIVER", hasDriver ? "libcuda-absent.so" : undefined);
  vi.stubEnv("CUDA_VISIBLE_DEVICES", visible);
  vi.mocked(existsSync).mockReturnValue(false);
  const notify = vi.fn();
  expect(await chooseGpus("auto", notify)).toEqual([]);
  expect(notify.mock.calls).toEqual(warnings);
});

test.skipIf(!emulator)("without nvidia-smi, the driver itself names the card", async () => {
  const env = { ...emulator, PATH: "/absent", CUDA_VISIBLE_DEVICES: "GPU-0011" };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  expect(await chooseGpus("gpu", () => {})).toEqual([
    { index: "0", uuid: "GPU-00112233-4455-6677-8899-aabbccddeeff", name: "Host emulator (no GPU)", exclusive: false },
  ]);
});

test("an nvidia-smi that hangs is given up", async () => {
  useNvidiaSmi("exec sleep 100");
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const refused = expect(chooseGpus("gpu", () => {})).rejects.toThrow("nvidia-smi did not answer within 15 seconds");
  vi.advanceTimersByTime(15_000);
  await refused;
});
