// The quantile function and its inverse for each distribution, before any rounding.
import jStat from "jstat";
import type { Distribution } from "./space.js";

const { normal, beta } = jStat;

export interface Quantiles {
  low: number;
  high: number;
  quantile(share: number): number;
  cdf(value: number): number;
}

/** Keeps a normal draw finite: about six standard deviations. */
const LEAST_SHARE = 1e-9;

function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

function uniform(low: number, high: number): Quantiles {
  return {
    low,
    high,
    quantile: (share) => low + share * (high - low),
    cdf: (value) => clamp((value - low) / (high - low), 0, 1),
  };
}

function bell(mu: number, sigma: number): Quantiles {
  return {
    low: -Infinity,
    high: Infinity,
    quantile: (share) => normal.inv(clamp(share, LEAST_SHARE, 1 - LEAST_SHARE), mu, sigma),
    cdf: (value) => normal.cdf(value, mu, sigma),
  };
}

function exponential(inner: Quantiles, low: number, high: number): Quantiles {
  return {
    low,
    high,
    quantile: (share) => Math.exp(inner.quantile(share)),
    cdf: (value) => (value > 0 ? inner.cdf(Math.log(value)) : 0),
  };
}

export function quantilesOf(of: Distribution): Quantiles {
  switch (of.distribution) {
    case "int_uniform":
      // Half a step beyond each end, so that rounding makes the ends as likely as the rest.
      return { ...uniform(of.min - 0.5, of.max + 0.5), low: of.min, high: of.max };
    case "uniform":
      return uniform(of.min, of.max);
    case "log_uniform":
      return exponential(uniform(Math.log(of.min), Math.log(of.max)), of.min, of.max);
    case "normal":
      return bell(of.mu, of.sigma);
    case "log_normal":
      return exponential(bell(of.mu, of.sigma), 0, Infinity);
    case "beta":
      return {
        low: 0,
        high: 1,
        quantile: (share) => beta.inv(share, of.a, of.b),
        cdf: (value) => beta.cdf(clamp(value, 0, 1), of.a, of.b),
      };
  }
}
