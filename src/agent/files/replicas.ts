import type { FileScope } from "./access.ts";

/** Makes sure that what was uploaded to other replicas is here. Gives a sentence for each file that is not. */
export async function catchUpOnUploads(scope: FileScope): Promise<string[]> {
  const { bus, files } = scope.agent.store;
  const copies = bus ? await files.list(scope.owner.sessionId, "upload") : [];
  return copies.length > 0 ? (await import("./uploads.ts")).bringUploads(scope, copies) : [];
}
