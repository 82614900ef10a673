// Names that every provider accepts, and that stay the same from one run to the next.
import { sha256 } from "../../system/ids.ts";

const MAX_NAME = 64;
const MAX_SERVER = 32;
const DIGEST = 8;

/**
 * Maps each name to a distinct one of at most `length` characters. A name that is fine stays as it is.
 * One that is too long, or that would clash once it is made legal, ends in a digest of the original.
 */
export function legalNames(
  names: string[],
  length: number,
  legalize: (name: string) => string,
): Map<string, string> {
  const unique = [...new Set(names)].sort();
  const sharers = Map.groupBy(unique, legalize);
  const isPlain = (name: string, legal = legalize(name)): boolean =>
    legal !== "" && legal.length <= length && (legal === name || sharers.get(legal)?.length === 1);
  const result = new Map(unique.filter((name) => isPlain(name)).map((name) => [name, legalize(name)]));
  const taken = new Set(result.values());
  for (const name of unique.filter((name) => !result.has(name))) {
    const stem = legalize(name).slice(0, length - DIGEST - 1);
    let digest = sha256(name);
    while (taken.has(`${stem}-${digest.slice(0, DIGEST)}`)) digest = sha256(digest);
    result.set(name, `${stem}-${digest.slice(0, DIGEST)}`);
    taken.add(`${stem}-${digest.slice(0, DIGEST)}`);
  }
  return result;
}

/** The start of each server's tool names. None is the start of another, so `mcp__a__*` means one server. */
export function serverPrefixes(servers: string[]): Map<string, string> {
  const legalize = (name: string): string => name.replace(/[^A-Za-z0-9-]+/g, "_").replace(/^_|_$/g, "");
  const names = legalNames(servers, MAX_SERVER, legalize);
  return new Map([...names].map(([server, name]) => [server, `mcp__${name}__`]));
}

export function toolNames(prefix: string, tools: string[]): Map<string, string> {
  const names = legalNames(tools, MAX_NAME - prefix.length, (name) => name.replace(/[^\w-]/g, "_"));
  return new Map([...names].map(([tool, name]) => [tool, prefix + name]));
}
