// Where users reach this server, which behind a proxy is not where it listens.

/**
 * The server's root, with its path prefix and a final slash: `new URL("mcp", root)` is one of its paths.
 * Without `--public-url`, the request's own headers say.
 */
export function rootOf(request: Request, publicUrl?: URL): URL {
  const root = new URL(publicUrl ?? new URL("/", request.url));
  if (!publicUrl && request.headers.get("x-forwarded-proto") === "https") root.protocol = "https:";
  return root;
}
