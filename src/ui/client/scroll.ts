// Where the page and its boxes are scrolled to, as words for the address. The page's place is measured from a panel,
// "rows,120", so that it holds at another width. A box with `data-scroll` has its own, "table,0,300".

const REST_MILLISECONDS = 150;

/** The places that an address named. They hold while the page fills, until the reader takes over. */
let wanted: string[] | undefined;
let applied = "";

const boxes = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>("[data-scroll]")];
const panels = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>("main section[id]")];
const topOf = (panel: HTMLElement): number => panel.getBoundingClientRect().top;

export function scrollPlaces(): string[] {
  if (wanted) return wanted;
  const panel = scrollY > 0 && (panels().findLast((each) => topOf(each) <= 0) ?? panels()[0]);
  const scrolled = boxes().filter((box) => box.scrollLeft + box.scrollTop > 0);
  return [
    ...(panel ? [`${panel.id},${Math.round(-topOf(panel))}`] : []),
    ...scrolled.map((box) => `${box.dataset.scroll},${Math.round(box.scrollLeft)},${Math.round(box.scrollTop)}`),
  ];
}

function apply(): void {
  if (!wanted) return;
  const places = wanted.map((place) => place.split(","));
  const [id, offset] = places.find(({ length }) => length === 2) ?? [];
  const panel = panels().find((each) => each.id === id);
  scrollTo(0, panel ? scrollY + topOf(panel) + Number(offset) : 0);
  for (const box of boxes()) {
    const [, left = 0, top = 0] = places.find(([name, , y]) => y && name === box.dataset.scroll) ?? [];
    box.scrollTo(Number(left), Number(top));
  }
  applied = positions();
}

const positions = (): string => `${[scrollY, ...boxes().map((box) => box.scrollLeft + box.scrollTop)]}`;

function want(places: string[] | undefined): void {
  wanted = places;
  // The browser's own way of holding a place would pass for the reader's scrolling.
  document.documentElement.style.overflowAnchor = places ? "none" : "";
}

export function restoreScroll(places: string[]): void {
  want(places);
  apply();
}

export function watchScroll(onRest: () => void): void {
  const changes = { subtree: true, childList: true, attributeFilter: ["open"] };
  new MutationObserver(apply).observe(document.body, changes);
  new ResizeObserver(apply).observe(document.body);
  const release = (): void => want(undefined);
  for (const type of ["pointerdown", "keydown", "input"]) addEventListener(type, release, { capture: true });
  let timer: number | undefined;
  const onScroll = (): void => {
    if (wanted && positions() !== applied) release();
    clearTimeout(timer);
    timer = window.setTimeout(onRest, REST_MILLISECONDS);
  };
  addEventListener("scroll", onScroll, { capture: true, passive: true });
}
