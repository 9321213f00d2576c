import { InputError } from "../../support/errors.js";

/** A Redis URL without its user and password, fit to print. An error about a bad one does not quote it either. */
export function describeRedis(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const wellFormed = url && /^rediss?:$/.test(url.protocol) && url.hostname && /^(\/\d*)?$/.test(url.pathname);
  if (!wellFormed || /[#@]/.test(url.search + url.hash) || /%(?![\da-f]{2})/i.test(url.username + url.password)) {
    throw new InputError(
      "the Redis URL is not of the form redis://[:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS. " +
        "In a password, write / as %2F, # as %23, ? as %3F and % as %25.",
    );
  }
  return `${url.protocol}//${url.host}${url.pathname}`;
}
