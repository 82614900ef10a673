// Serves a page that is embedded in the binary. Nothing is read until a browser asks.
import type { HTMLBundle } from "bun";

/** Answers a request for a page or one of its assets, and gives nothing for any other. */
export type Pages = (request: Request) => Promise<Response | undefined>;

interface Site {
  load(): Promise<{ default: HTMLBundle }>;
  /** The paths at which the page itself is served. */
  addresses: RegExp;
  /** What it needs beyond `BASE_POLICY`. */
  policy: string[];
}

const BASE_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
];

export function servePages({ load, addresses, policy }: Site): Pages {
  const compressed = new Map<string, Uint8Array<ArrayBuffer>>();

  async function gzipped(path: string): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = compressed.get(path) ?? Bun.gzipSync(await Bun.file(path).bytes());
    compressed.set(path, bytes);
    return bytes;
  }

  return async (request) => {
    if (request.method !== "GET" && request.method !== "HEAD") return undefined;
    const { pathname } = new URL(request.url);
    const { index, files = [] } = (await load()).default;
    const isPage = addresses.test(pathname);
    const file = files.find(({ path }) =>
      isPage ? path === index : pathname === path.slice(path.lastIndexOf("/")),
    );
    if (!file) return undefined;

    const headers = new Headers({
      "content-type": file.headers["content-type"],
      etag: `W/"${file.headers.etag}"`,
      // An asset's name holds a hash of its content.
      "cache-control": isPage ? "no-cache" : "public, max-age=31536000, immutable",
      "content-security-policy": [...BASE_POLICY, ...policy].join("; "),
      "cross-origin-opener-policy": "same-origin",
      "cross-origin-resource-policy": "same-origin",
      "referrer-policy": "no-referrer",
      "x-content-type-options": "nosniff",
      "x-frame-options": "DENY",
      vary: "accept-encoding",
    });
    if (request.headers.get("if-none-match") === headers.get("etag")) {
      return new Response(null, { status: 304, headers });
    }
    const takesGzip = request.headers.get("accept-encoding")?.includes("gzip");
    const body = takesGzip ? await gzipped(file.path) : await Bun.file(file.path).bytes();
    if (takesGzip) headers.set("content-encoding", "gzip");
    // The router drops the body for HEAD, and Bun would then declare a length of 0.
    headers.set("content-length", `${body.length}`);
    return new Response(body, { headers });
  };
}
