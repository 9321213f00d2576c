// Builds elements. Strings become text nodes, so nothing that a trial or a sweep file says is ever read as HTML.
type Child = Node | string;

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** An attribute that is undefined is left out. */
export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number | undefined> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) node.setAttribute(name, `${value}`);
  node.append(...children);
  return node;
}

export function trialButton(id: string): HTMLElement {
  return html("button", { type: "button", class: "id", "data-trial": id, title: "Show the log" }, id.slice(0, 8));
}

/** Leaves an unchanged list alone, so that an open menu stays open. */
export function setOptions(id: string, options: [value: string, label: string][], chosen: string): void {
  const select = byId<HTMLSelectElement>(id);
  fill(select, ...options.map(([value, label]) => html("option", { value }, label)));
  if (select.value !== chosen) select.value = chosen;
}

// A click needs its press and its release on one element, so what is being pressed is not replaced until afterwards.
let pressed: Node | undefined;
const postponed = new Map<Element, Node[]>();

function release(): void {
  pressed = undefined;
  for (const [parent, children] of postponed) fill(parent, ...children);
}

function press({ target }: Event): void {
  release();
  // A menu swallows the release.
  if (!(target instanceof HTMLSelectElement)) pressed = target as Node;
}

addEventListener("pointerdown", (event) => event.button === 0 && press(event), true);
addEventListener("keydown", (event) => event.key === " " && !event.repeat && press(event), true);
addEventListener("click", release);
for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) {
  addEventListener(type, () => {
    const released = pressed;
    setTimeout(() => pressed === released && release());
  });
}

/** Replaces an element's children, unless they are the same. The reader keeps their click, selection and focus. */
export function fill(parent: Element, ...children: Node[]): void {
  postponed.delete(parent);
  const old = parent.childNodes;
  if (old.length === children.length && children.every((child, at) => child.isEqualNode(old[at]))) return;
  if (pressed && parent.contains(pressed)) return void postponed.set(parent, children);
  const focused = parent.contains(document.activeElement) ? (document.activeElement as HTMLElement) : undefined;
  parent.replaceChildren(...children);
  if (!focused) return;
  const isSame = ({ dataset }: HTMLElement): boolean => JSON.stringify(dataset) === JSON.stringify(focused.dataset);
  [...parent.querySelectorAll<HTMLElement>("button, input")].find(isSame)?.focus({ preventScroll: true });
}
