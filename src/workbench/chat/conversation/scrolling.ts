import { type RefObject, useLayoutEffect, useRef, useState } from "react";

/** A reader this near the end is following it. */
const SLACK = 48;

interface Scrolling {
  scroller: RefObject<HTMLDivElement | null>;
  isAtEnd: boolean;
  toEnd(): void;
}

/**
 * Keeps the newest text in view for a reader who is at the end, and the page still for any other.
 * `first` changes when turns are added above, and `last` when something comes that the user must see.
 */
export function useScrolling(first: unknown, last: unknown): Scrolling {
  const scroller = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const seen = useRef({ top: 0, height: 0, isFollowing: true });

  function toEnd(): void {
    seen.current.isFollowing = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }

  useLayoutEffect(() => {
    const element = scroller.current as HTMLDivElement;
    function look(): void {
      const { scrollTop: top, scrollHeight: height, clientHeight } = element;
      const isNear = height - top - clientHeight < SLACK;
      // Growing text also moves the end away, but only the reader scrolls up.
      const isFollowing =
        top < seen.current.top ? height - top - clientHeight < 2 : seen.current.isFollowing || isNear;
      seen.current = { top, height, isFollowing };
      setAtEnd(isFollowing || isNear);
    }
    const observer = new ResizeObserver(() => {
      if (seen.current.isFollowing) element.scrollTo(0, element.scrollHeight);
      look();
    });
    for (const watched of [element, ...element.children]) observer.observe(watched);
    element.addEventListener("scroll", look);
    // What the reader opens should stay where it is.
    element.addEventListener("click", ({ target }) => {
      if ((target as Element).closest("summary")) seen.current.isFollowing = false;
    });
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const { top, height } = seen.current;
    scroller.current?.scrollTo(0, top + scroller.current.scrollHeight - height);
  }, [first]);
  useLayoutEffect(toEnd, [last]);

  return { scroller, isAtEnd, toEnd };
}
