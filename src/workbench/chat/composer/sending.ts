// Gets a message to the server once. Until the server has it, it stays in its chat's draft, so no failure loses it.
import { describeError, isFailure } from "../../../wire/failure.ts";
import { MAX_ATTACHMENTS, MAX_FILE_BYTES } from "../../../wire/files.ts";
import { navigate } from "../../ui/address.tsx";
import { formatBytes } from "../../ui/format.ts";
import { newId } from "../../ui/ids.ts";
import { type ChatEnvironment, hrefOf } from "../context.ts";
import { upload } from "../files/upload.ts";
import { type ChatSocket, isLost } from "../socket.ts";
import { isRunning, type Transcript, type Turn } from "../transcript.ts";
import { changeDraft, draftOf, NEW_CHAT, type Sent, setDraft } from "./drafts.ts";

const UNCERTAIN = "The connection was lost. If your message does not appear above, send it again.";

export function attach(key: string, added: File[]): void {
  const large = added.find(({ size }) => size > MAX_FILE_BYTES);
  const files = [...draftOf(key).files, ...added.filter(({ size }) => size <= MAX_FILE_BYTES)];
  const tooLarge = large && `${large.name} is larger than ${formatBytes(MAX_FILE_BYTES)}.`;
  const tooMany =
    files.length > MAX_ATTACHMENTS ? `A message takes up to ${MAX_ATTACHMENTS} files.` : undefined;
  changeDraft(key, { files: files.slice(0, MAX_ATTACHMENTS), error: tooLarge ?? tooMany });
}

/** A steer's events carry its turn's id and not its own, so it is known by its words. */
export const hasArrived = ({ turns }: Transcript, { id, text, after }: Sent): boolean =>
  turns.some(
    ({ requestId, steers }) =>
      requestId === id || steers.some(({ sequence, content }) => sequence > after && content === text),
  );

/** Takes what the server now has out of the box, and leaves what has been added since. */
export function acknowledge(key: string): void {
  const { text, files, sent } = draftOf(key);
  if (!sent) return;
  changeDraft(key, {
    text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
    files: files.filter((file) => !sent.files?.includes(file)),
    sent: undefined,
    error: undefined,
  });
}

function fail(key: string, error: unknown): void {
  if (isLost(error) && draftOf(key).sent) changeDraft(key, { error: UNCERTAIN });
  else
    changeDraft(key, {
      sent: undefined,
      error: isFailure(error, "CANCELLED") ? undefined : describeError(error),
    });
}

async function startChat(socket: ChatSocket, agent?: string): Promise<string> {
  const { href } = location;
  const { sessionId } = await socket.request("session-create", { agent });
  setDraft(sessionId, draftOf(NEW_CHAT));
  setDraft(NEW_CHAT);
  if (location.href === href) navigate(hrefOf({ session: sessionId }), "replaceState");
  return sessionId;
}

export interface Destination {
  /** A session's id, or `NEW_CHAT`. */
  key: string;
  /** For a new chat. */
  agent?: string;
  transcript: Transcript;
}

export async function sendDraft(
  { link: { socket }, fileHeaders }: ChatEnvironment,
  to: Destination,
): Promise<void> {
  let { key } = to;
  const { text, files, isSending } = draftOf(key);
  if (isSending) return;
  changeDraft(key, { isSending: true, sent: undefined, error: undefined });
  try {
    if (key === NEW_CHAT) key = await startChat(socket, to.agent);
    const attachments: string[] = [];
    for (const file of files) {
      const onProgress = (share: number, cancel: () => void): void =>
        changeDraft(key, { upload: { file, share, cancel } });
      if (draftOf(key).files.includes(file))
        attachments.push(await upload(key, file, fileHeaders, onProgress));
    }
    const id = newId("msg");
    changeDraft(key, { upload: undefined, sent: { id, text, files, after: to.transcript.sequence } });
    const type = isRunning(to.transcript) ? "session-steer" : "session-message";
    await socket.request(type, { sessionId: key, content: text, attachments }, id);
    acknowledge(key);
  } catch (error) {
    fail(key, error);
  } finally {
    changeDraft(key, { isSending: false, upload: undefined });
  }
}

/** Takes the chat back to just before a turn, and asks again: with `edited`, or else with all that the user said in it. */
export async function resend(
  socket: ChatSocket,
  sessionId: string,
  turn: Turn,
  edited?: string,
): Promise<void> {
  const said = edited === undefined ? [turn.prompt, ...turn.steers] : [{ ...turn.prompt, content: edited }];
  const content = said.map((message) => message.content).join("\n\n");
  const attachments = said.flatMap((message) => message.attachments ?? []).map(({ path }) => path);
  const id = newId("msg");
  let rewind: number | undefined;
  if (edited === undefined && draftOf(sessionId).isSending) return;
  changeDraft(sessionId, { isSending: true, error: undefined });
  try {
    rewind = (await socket.exchange("session-rewind", { sessionId, before: turn.sequence })).sequence;
    await socket.request("session-message", { sessionId, content, attachments }, id);
  } catch (error) {
    if (edited !== undefined || isLost(error)) {
      const text = [content, draftOf(sessionId).text].filter(Boolean).join("\n\n");
      changeDraft(sessionId, { text, sent: { id, text: content, after: Number.MAX_SAFE_INTEGER } });
    }
    fail(sessionId, error);
    // A message that is refused must not cost the turns that it was to replace.
    if (rewind) await socket.request("session-rewind", { sessionId, before: rewind }).catch(console.warn);
  } finally {
    changeDraft(sessionId, { isSending: false });
  }
}
