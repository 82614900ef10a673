// All that a command needs to know of addresses until it is given one.

/** Whether a bundle is named by an address, as opposed to a path. */
export const isAddress = (path: string): boolean => /^([a-z][a-z\d+.-]+:\/\/|git\+[^/]*:)/i.test(path);

/** What a user named, without the parts of an address that may be a credential. It need not be well formed. */
export function shownPath(path: string): string {
  if (!isAddress(path)) return path;
  const [, scheme = "", rest = ""] = /^([^/]*:\/\/|git\+)(.*)/is.exec(path) ?? [];
  // There is no telling a password with a question mark from a query with an @.
  if (/\?.*@/s.test(rest)) return `${scheme}…`;
  return scheme + rest.replace(/.*@(?!sha256:)/s, "…@").replace(/\?[^#]*/, "?…");
}
