// The view lives in the page's address, so that Back, a reload and a pasted link all restore it.
import { signal } from "@preact/signals";
import { readView, type View, writeView } from "../view/view.js";
import { restoreScroll, scrollPlaces, watchScroll } from "./scroll.js";

const query = (): URLSearchParams => new URLSearchParams(location.search);

export const chosen = signal(readView(query()));
let wasTyping = false;

const isChosen = (view: View): boolean => `${writeView(view)}` === `${writeView(chosen.peek())}`;

/** Writing the history is slow, so an address that stays the same is not written. */
function show(view: View, write: "pushState" | "replaceState"): void {
  const search = `?${new URLSearchParams([...writeView(view), ...scrollPlaces().map((place) => ["scroll", place])])}`;
  if (search !== location.search) history[write](null, "", search);
  if (!isChosen(view)) chosen.value = view;
}

/** Changes the view without a step in the history. */
export function settle(change: Partial<View> = {}): void {
  show({ ...chosen.peek(), ...change }, "replaceState");
}

/** A run of keystrokes is one step of the history. */
export function go(change: Partial<View>, { isTyping = false } = {}): void {
  const view = { ...chosen.peek(), ...change };
  if (isChosen(view)) return;
  // The step that is left keeps the scroll that it has now.
  settle();
  show(view, isTyping && wasTyping ? "replaceState" : "pushState");
  wasTyping = isTyping;
}

history.scrollRestoration = "manual";
restoreScroll(query().getAll("scroll"));
watchScroll(settle);
addEventListener("popstate", () => {
  wasTyping = false;
  chosen.value = readView(query());
  restoreScroll(query().getAll("scroll"));
});
