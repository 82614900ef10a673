import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const TRUSTED = { "policies/approval.json": { policy: "trusted" } };

/** A model that takes the step which the prompt spells as JSON, and then repeats the results. */
export function obedient({ messages }) {
  const at = messages.findLastIndex(({ role }) => role === "user");
  const results = messages.slice(at).filter(({ role }) => role === "tool");
  return results.length > 0
    ? results.map(({ text }) => text).join("\n")
    : JSON.parse(/\{.*\}/.exec(messages[at].text)[0]);
}

/** Gives the results of the step. It is in a new session, unless one is named. */
export async function take(client, step, sessionId = undefined) {
  const { payload } = await client.say(sessionId ?? (await client.create()), JSON.stringify(step));
  return payload.content ?? payload.message;
}

/** The bytes of every file under a folder. */
export const contentsOf = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "latin1") : []))
    .join("\n");
