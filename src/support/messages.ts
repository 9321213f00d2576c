// How any part of the program speaks to its user. The command line prints these on standard error.

export type Notify = (message: string) => void;

/** For what the user should know and need not act on. What would make a result wrong is an error instead. */
export function warning(text: string): string {
  return `warning: ${text}`;
}

/** Passes each message on the first time alone. */
export function once(notify: Notify): Notify {
  const said = new Set<string>();
  return (message) => {
    if (said.has(message)) return;
    said.add(message);
    notify(message);
  };
}
