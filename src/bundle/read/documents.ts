// Folders of Markdown files that each define one thing, such as a command or a subagent.
import { posix } from "node:path";
import { LIMITS } from "../limits.ts";
import { type Document, readDocument } from "./frontmatter.ts";
import type { Reader } from "./reader.ts";

export interface NamedDocument {
  /** Its path below the folder, with colons for slashes and without `.md`. */
  name: string;
  file: string;
  document: Document;
}

/** Each of `places` is a folder or a file, and may be absent. `onOther` hears of files that are not Markdown. */
export function readDocuments(
  reader: Reader,
  places: string[],
  onOther?: (file: string) => void,
): NamedDocument[] {
  const seen = new Set<string>();

  function visit(file: string, names: string[]): NamedDocument[] {
    const entry = reader.entry(file);
    const identity = entry?.target ?? `${reader.root}/${file}`;
    if (!entry || seen.has(identity) || names.length > LIMITS.depth) return [];
    seen.add(identity);
    if (entry.type === "folder") {
      const listing = reader.list(file).filter(({ name }) => !/^[_.]|^README\.md$|^node_modules$/.test(name));
      return listing.flatMap(({ name }) => visit(`${file}/${name}`, [...names, name]));
    }
    if (!file.endsWith(".md")) {
      onOther?.(file);
      return [];
    }
    const document = readDocument(reader, entry);
    const name = (names.join(":") || posix.basename(file)).slice(0, -".md".length).normalize();
    return document ? [{ name, file, document }] : [];
  }
  return places.flatMap((place) => visit(place, []));
}
