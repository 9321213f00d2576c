// What floats above the page and its dialogs: a dot's values, and the notice that the page is out of date.
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { connection } from "./requests.js";

const TIP_OFFSET = 14;

export function ConnectionNotice(): JSX.Element {
  const { problem, lastAnswer } = connection.value;
  const notice = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => {
    // Showing it again puts it above a dialog that has opened since.
    notice.current?.togglePopover(false);
    notice.current?.togglePopover(problem !== undefined);
  });
  return (
    <p id="problem" role="alert" popover="manual" ref={notice}>
      {problem} {problem && lastAnswer && `This page was last up to date at ${lastAnswer.toLocaleTimeString()}.`}
    </p>
  );
}

/** What the server wrote on a figure's mark. Its first line is a trial's id, unless the mark is on a curve. */
export function tipAt(target: EventTarget | null): string | undefined {
  return (target as Element | null)?.closest?.(".drawing .role-mark > [aria-label]")?.ariaLabel ?? undefined;
}

function follow(tip: HTMLElement, { target, clientX, clientY }: PointerEvent): void {
  const text = tipAt(target);
  tip.togglePopover(text !== undefined);
  if (text === undefined) return;
  tip.textContent = text;
  const left = Math.max(0, Math.min(clientX + TIP_OFFSET, document.documentElement.clientWidth - tip.offsetWidth));
  const fitsBelow = clientY + TIP_OFFSET + tip.offsetHeight <= innerHeight;
  const top = fitsBelow ? clientY + TIP_OFFSET : clientY - TIP_OFFSET - tip.offsetHeight;
  tip.style.cssText = `left: ${left}px; top: ${top}px`;
}

export function Tip(): JSX.Element {
  const tip = useRef<HTMLDivElement>(null);
  useEffect(() => addEventListener("pointermove", (event) => follow(tip.current as HTMLElement, event)), []);
  return <div id="tip" popover="manual" ref={tip} />;
}
