import type { JSX } from "preact";
export function Changes(): JSX.Element {
  return <p />;
}
