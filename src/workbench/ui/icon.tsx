import type { ReactNode } from "react";

/** Strokes on a 16-unit square. */
const PATHS = {
  alert: "M8 2.2 14.3 13.3H1.7ZM8 6.5v3.2M8 11.5v.1",
  attach:
    "m13.2 7.6-5.3 5.3a3.3 3.3 0 0 1-4.7-4.7l5.4-5.4a2.2 2.2 0 0 1 3.1 3.1l-5.3 5.3a1.1 1.1 0 0 1-1.6-1.6l4.9-4.9",
  bundle: "M8 1.7 13.7 4.8v6.4L8 14.3 2.3 11.2V4.8ZM2.5 5 8 8l5.5-3M8 8v6",
  chat: "M2.2 3h11.6v8H7.5l-3 2.7V11H2.2Z",
  check: "m3 8.5 3.2 3.2L13 4.8",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  circle: "M8 2.5a5.5 5.5 0 1 0 .01 0Z",
  clock: "M8 2a6 6 0 1 0 .01 0ZM8 4.8V8l2.2 1.5",
  close: "m4 4 8 8M12 4l-8 8",
  copy: "M5.7 5.7h8v8h-8ZM10.3 3.5V2.3h-8v8h1.2",
  down: "M8 3v10M3.5 8.5 8 13l4.5-4.5",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M2.8 13.5h10.4",
  edit: "m10.8 2.7 2.5 2.5-7.6 7.6-3.2.7.7-3.2ZM9.3 4.2l2.5 2.5",
  file: "M3.5 1.8h5.7l3.3 3.3v9.1h-9ZM9 2v3.3h3.3",
  key: "M7.5 8.5a3 3 0 1 0-4.24 4.24A3 3 0 0 0 7.5 8.5l6-6M11.2 4.8l2 2",
  leave: "M6.2 2.5H2.8v11h3.4M6.5 8h7M10.7 5.2 13.5 8l-2.8 2.8",
  list: "M2.5 4h11M2.5 8h11M2.5 12h7",
  moon: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1Z",
  more: "M3.3 7.6a.4.4 0 1 0 .01 0ZM8 7.6a.4.4 0 1 0 .01 0ZM12.7 7.6a.4.4 0 1 0 .01 0Z",
  play: "M4.5 2.8v10.4L13 8Z",
  plug: "M5.8 1.8v3M10.2 1.8v3M3.8 4.8h8.4v2.7a4.2 4.2 0 0 1-8.4 0ZM8 11.7v2.6",
  plus: "M8 3v10M3 8h10",
  restart: "M13.2 8a5.2 5.2 0 1 1-1.7-3.85L13.2 5.6M13.2 2.4v3.2H10",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0ZM10.3 10.3l3.4 3.4",
  send: "M8 13V3M3.5 7.5 8 3l4.5 4.5",
  stop: "M4 4h8v8H4Z",
  sun: "M8 5.3a2.7 2.7 0 1 0 .01 0ZM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  terminal: "M1.8 2.8h12.4v10.4H1.8ZM4.5 6l2.2 2-2.2 2M8.5 10.2h3",
  trace: "M2 3.5h6M5 8h7M9 12.5h5",
  trash: "M2.7 4.3h10.6M6.2 4.2V2.5h3.6v1.7M4 4.5l.6 9h6.8l.6-9M6.7 7v4M9.3 7v4",
  user: "M8 2.3a2.7 2.7 0 1 0 .01 0ZM2.8 13.8c.5-2.5 2.5-3.8 5.2-3.8s4.7 1.3 5.2 3.8",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
