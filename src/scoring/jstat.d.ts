declare module "jstat" {
  type TwoParameters = Record<"cdf" | "inv", (at: number, first: number, second: number) => number>;
  const jStat: {
    normal: TwoParameters;
    beta: TwoParameters;
    studentt: { cdf(t: number, degrees: number): number; inv(p: number, degrees: number): number };
  };
  export default jStat;
}
