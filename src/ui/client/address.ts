// The view lives in the page's address, so that it survives a reload, follows Back, and can be sent to someone.
import { readView, type View, writeView } from "../view/view.js";

export class Address {
  view: View = readView(new URLSearchParams(location.search));
  private isTyping = false;

  constructor(private readonly onChange: () => void) {
    addEventListener("popstate", () => {
      this.view = readView(new URLSearchParams(location.search));
      this.isTyping = false;
      onChange();
    });
  }

  /** A run of keystrokes is one step of the history. */
  go(change: Partial<View>, { isTyping = false } = {}): void {
    const before = `${writeView(this.view)}`;
    this.view = { ...this.view, ...change };
    if (`${writeView(this.view)}` === before) return;
    history[isTyping && this.isTyping ? "replaceState" : "pushState"](null, "", `?${writeView(this.view)}`);
    this.isTyping = isTyping;
    this.onChange();
  }

  /** Once shown, a sweep stays, even when a later one starts. */
  settleOn(sweep: string): void {
    if (this.view.sweep === sweep) return;
    this.view = { ...this.view, sweep };
    history.replaceState(null, "", `?${writeView(this.view)}`);
  }
}
