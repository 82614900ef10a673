// `@path` in a message: which files it offers, and which it attaches.
import { resolve } from "node:path";
import { whyUnreadable } from "../../agent/files/unasked.ts";
import type { Policy } from "../../agent/pipeline/policy.ts";
import { leadsToFile } from "../../sandbox/paths.ts";
import type { Workspace } from "../../sandbox/types.ts";
import { locate } from "../../tools/builtin/files/place.ts";
import type { Attachment } from "../../wire/content.ts";
import { mentionedFiles } from "../../wire/mentions.ts";
import { FileIndex, rank } from "./file-index.ts";

const MAX_SUGGESTIONS = 20;
/** So that a large folder that a rule denies cannot hold up a keystroke. */
const MAX_CHECKED = 1000;

export class Mentions {
  readonly index: FileIndex;

  constructor(
    private readonly workspace: Workspace,
    private readonly policy: Policy,
  ) {
    this.index = new FileIndex(workspace);
  }

  /** None once the query is a file's whole path, so that Enter sends the message. */
  async suggest(query: string): Promise<string[]> {
    if (this.#isFile(query)) return [];
    const paths = await this.index.paths();
    const layout = this.workspace.layout();
    return rank(paths, query.replace(/^\.\//, ""))
      .take(MAX_CHECKED)
      .filter((path) => this.#isFile(path) && !whyUnreadable(locate(layout, path), layout, this.policy))
      .take(MAX_SUGGESTIONS)
      .toArray();
  }

  /** The turn refuses one that may not be read. */
  attachments(text: string): Attachment[] {
    return mentionedFiles(text, (path) => this.#isFile(path)).map((path) => ({ type: "attachment", path }));
  }

  #isFile(path: string): boolean {
    return leadsToFile(resolve(this.workspace.root, path));
  }
}
