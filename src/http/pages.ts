// Serves a page that is embedded in the binary. Nothing is read until a browser asks.
import type { HTMLBundle } from "bun";

/** Answers a request for a page or one of its assets, and gives nothing for any other. */
export type Pages = (request: Request, pathname: string) => Promise<Response | undefined>;

interface Site {
  load(): Promise<{ default: HTMLBundle }>;
  /** The paths at which the page itself is served. */
  addresses: RegExp;
  /** Makes its links relative, so that it works below any path. It can then have only one address. */
  isMovable?: boolean;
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

const addressOf = ({ path }: { path: string }): string => path.slice(path.lastIndexOf("/"));

export function servePages({ load, addresses, isMovable, policy }: Site): Pages {
  const compressed = new Map<string, Uint8Array<ArrayBuffer>>();

  async function read(path: string): Promise<Uint8Array<ArrayBuffer>> {
    if (!isMovable || !/\.(html|js)$/.test(path)) return Bun.file(path).bytes();
    const { files = [] } = (await load()).default;
    let text = await Bun.file(path).text();
    for (const address of files.map(addressOf)) text = text.replaceAll(`"${address}"`, `".${address}"`);
    return new TextEncoder().encode(text);
  }

  async function gzipped(path: string): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = compressed.get(path) ?? Bun.gzipSync(await read(path));
    compressed.set(path, bytes);
    return bytes;
  }

  return async (request, pathname) => {
    if (request.method !== "GET" && request.method !== "HEAD") return undefined;
    const { index, files = [] } = (await load()).default;
    const isPage = addresses.test(pathname);
    const file = files.find((each) => (isPage ? each.path === index : pathname === addressOf(each)));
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
    const body = takesGzip ? await gzipped(file.path) : await read(file.path);
    if (takesGzip) headers.set("content-encoding", "gzip");
    // The router drops the body for HEAD, and Bun would then declare a length of 0.
    headers.set("content-length", `${body.length}`);
    return new Response(body, { headers });
  };
}
