// jStat is finished rather than kept, but it has no dependencies, where the same six functions of @stdlib take 242
// packages. Its last digits are also in sampled parameters, and so in the ids of stored trials.
declare module "jstat" {
  type TwoParameters = Record<"cdf" | "inv", (at: number, first: number, second: number) => number>;
  const jStat: {
    normal: TwoParameters;
    beta: TwoParameters;
    studentt: { cdf(t: number, degrees: number): number; inv(p: number, degrees: number): number };
  };
  export default jStat;
}
