/** A Host header as a URL, or undefined if it is anything but a name with an optional port. */
export function parseHost(header: string | null): URL | undefined {
  return header && /^[\w.:[\]-]+$/.test(header) ? (URL.parse(`http://${header}`) ?? undefined) : undefined;
}

export function bearerToken(request: Request): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}
