// The chat page's cookies. No script can read them, and no other site's form or frame sends them.
import { sha256 } from "../../system/ids.ts";

export interface Cookie {
  read(request: Request): string | undefined;
  /** A `Set-Cookie` header. Without `seconds`, the cookie goes when the browser closes. */
  write(value: string, seconds?: number): [name: string, value: string];
  clear(): [name: string, value: string];
}

export function cookie(purpose: string, publicUrl?: URL): Cookie {
  const secure = publicUrl?.protocol === "https:";
  // `__Host-` keeps a neighbouring domain from planting one. It rules out a path, so the name tells a host's servers apart.
  const name = `${secure ? "__Host-" : ""}ab-${purpose}-${sha256(publicUrl?.href ?? "").slice(0, 8)}`;
  const write: Cookie["write"] = (value, maxAge) => [
    "set-cookie",
    new Bun.Cookie(name, value, { path: "/", httpOnly: true, sameSite: "lax", secure, maxAge }).serialize(),
  ];
  return {
    read: ({ headers }) => new Bun.CookieMap(headers.get("cookie") ?? "").get(name) || undefined,
    write,
    clear: () => write("", 0),
  };
}

/**
 * Whether a cookie may speak for this request. `SameSite` is not enough: a neighbouring domain or port is the same
 * site, and so may be an origin that `--allow-origin` lists.
 */
export function isFromOwnPage({ method, headers }: Request, publicUrl?: URL): boolean {
  const isRead = (method === "GET" || method === "HEAD") && !headers.has("upgrade");
  const site = headers.get("sec-fetch-site");
  if (site !== null) return site === "same-origin" || (site === "none" && isRead);
  const origin = headers.get("origin");
  if (origin === null) return isRead;
  return publicUrl ? origin === publicUrl.origin : URL.parse(origin)?.host === headers.get("host");
}
