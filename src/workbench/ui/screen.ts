import { useSyncExternalStore } from "react";

const TOUCH = matchMedia("(pointer: coarse), (width < 480px)");
const NARROW = matchMedia("(width < 720px)");

/** Whether the keyboard is likely on the screen: it has no Shift+Enter, and covers half the page when a field has the focus. */
export const isTouch = (): boolean => TOUCH.matches;

function onResize(listener: () => void): () => void {
  NARROW.addEventListener("change", listener);
  return () => NARROW.removeEventListener("change", listener);
}

export const useIsNarrow = (): boolean => useSyncExternalStore(onResize, () => NARROW.matches);

/** A `ref` that lets the keyboard reach an element for as long as there is more in it to scroll to. */
export function reachableIfScrolling(element: HTMLElement | null): (() => void) | undefined {
  if (!element) return undefined;
  const observer = new ResizeObserver(() => {
    const { scrollHeight, clientHeight, scrollWidth, clientWidth } = element;
    if (scrollHeight > clientHeight || scrollWidth > clientWidth) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  });
  observer.observe(element);
  return () => observer.disconnect();
}

/** Gives the focus to the field that the page is for, or else to `fallback`, when what had it goes away. */
export function focusHome(fallback?: HTMLElement | null): void {
  if (!isTouch())
    (document.querySelector<HTMLElement>("[data-home]") ?? fallback)?.focus({ preventScroll: true });
}
