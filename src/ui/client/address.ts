// The view lives in the page's address, so that Back, a reload and a pasted link all restore it.
import { signal } from "@preact/signals";
import { readView, type View, writeView } from "../view/view.js";
import { restoreScroll, scrollPlaces, watchScroll } from "./scroll.js";

const query = (): URLSearchParams => new URLSearchParams(location.search);

export const chosen = signal(readView(query()));
let wasTyping = false;

function addressOf(view: View): string {
  return `?${new URLSearchParams([...writeView(view), ...scrollPlaces().map((place) => ["scroll", place])])}`;
}

/** Changes the view without a step in the history. */
export function settle(change: Partial<View> = {}): void {
  const view = { ...chosen.peek(), ...change };
  if (`${writeView(view)}` !== `${writeView(chosen.peek())}`) chosen.value = view;
  history.replaceState(null, "", addressOf(view));
}

/** A run of keystrokes is one step of the history. */
export function go(change: Partial<View>, { isTyping = false } = {}): void {
  const view = { ...chosen.peek(), ...change };
  if (`${writeView(view)}` === `${writeView(chosen.peek())}`) return;
  if (!(isTyping && wasTyping)) {
    settle();
    history.pushState(null, "", location.href);
  }
  wasTyping = isTyping;
  settle(change);
}

history.scrollRestoration = "manual";
restoreScroll(query().getAll("scroll"));
watchScroll(settle);
addEventListener("popstate", () => {
  wasTyping = false;
  chosen.value = readView(query());
  restoreScroll(query().getAll("scroll"));
});
