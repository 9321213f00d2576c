import type { Command } from "commander";
import { dirOption, notify, wholeNumber } from "./options.js";

export function registerUi(program: Command): void {
  program
    .command("ui")
    .description("serve a live, read-only dashboard on this machine")
    .argument("[name]", "the sweep to show first (default: the latest)")
    .option("--port <port>", "0 for any free one (default: 7337, or a free one if that is taken)", wholeNumber(0))
    .addOption(dirOption())
    .action(async (name: string | undefined, { dir, port }: { dir: string; port?: number }) => {
      const { withStore } = await import("../store/store.js");
      // A damaged database or a misspelt name should stop here, and not in the browser.
      await withStore(dir, { readOnly: true }, (store) => name === undefined || store.status(name));
      const url = await (await import("../ui/server.js")).serveDashboard(dir, port);
      notify(`Showing ${dir}. Press Ctrl-C to stop.`);
      console.log(name === undefined ? url : `${url}?${new URLSearchParams({ sweep: name })}`);
    });
}
