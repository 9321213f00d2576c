// Builds elements. Strings become text nodes, so nothing that a trial or a sweep file says is ever read as HTML.
type Child = Node | string;

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

function filled<T extends Element>(node: T, attributes: Record<string, string | number>, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Leaves an unchanged list alone, so that an open menu stays open. */
export function setOptions(select: HTMLSelectElement, names: string[], chosen: string): void {
  const same = names.length === select.length && names.every((name, at) => select.options[at].value === name);
  if (!same) select.replaceChildren(...names.map((name) => html("option", { value: name }, name)));
  if (select.value !== chosen) select.value = chosen;
}
