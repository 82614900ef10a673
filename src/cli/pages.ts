// Gives the servers their pages.
import { type Pages, servePages } from "../http/pages.ts";

/** The chat at `/` of `ab serve`. */
export const chatPages: Pages = servePages({
  load: () => import("../workbench/chat.html"),
  addresses: /^\/$/,
  isMovable: true,
  policy: ["style-src 'self'"],
});

export const workbenchPages: Pages = servePages({
  load: () => import("../workbench/index.html"),
  addresses: /^\/(|chat|sessions|trace|calls|evals|problems|routes(\/.*)?|advanced\/(protocol|logs))$/,
  policy: [
    // xterm writes its colours into <style> elements.
    "style-src 'self' 'unsafe-inline'",
    "media-src data:",
    // An MCP App is on a loopback port of its own.
    "frame-src http://127.0.0.1:* http://localhost:*",
  ],
});
