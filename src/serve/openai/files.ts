// OpenAI's Files API, as far as chat completions need it: a file to name in a message, and one that the agent sent.
import { readBody } from "../../http/body.ts";
import type { FileStore, StoredFile } from "../../store/files.ts";
import { OPERATOR } from "../../store/types.ts";
import { newId, sha256 } from "../../system/ids.ts";
import { mimeTypeOf } from "../../tools/builtin/files/transfer.ts";
import type { Attachment, Prompt } from "../../wire/content.ts";
import { fileName, nameOf, type Source, sourceOf } from "../../wire/files.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { clip } from "../../wire/text.ts";
import { gatewayUser } from "../auth/callers.ts";
import { download } from "../files/download.ts";
import type { Admitted, Handler } from "../front-ends.ts";
import { attachmentOf, decodeBase64 } from "../translation.ts";
import { ParameterError } from "./errors.ts";

/** Each is read anew for every request. */
const MAX_FILES = 100;

interface FileField {
  file_id?: string;
  file_data?: string;
  filename?: string;
}

/** The operator's token is what a chat front end is most often given, and then many people use it. */
export const userOf = ({ caller, request }: Admitted): string =>
  caller.user === OPERATOR ? gatewayUser(OPERATOR, request.headers) : caller.user;

async function find(files: FileStore, incoming: Admitted, id: string, param: string): Promise<StoredFile> {
  const file = await files.get(userOf(incoming), id);
  if (file && incoming.sessions.reach.served.some(({ bundle }) => bundle.key === file.bundle)) return file;
  throw new ParameterError(param, `there is no file ${clip(id, 100)}.`, "FILE_NOT_FOUND", 404);
}

/**
 * The client sends a file again with each message. A folder for its content keeps the prompt the same, and where the
 * workspace lasts, keeps what the agent has made of the file since.
 */
function lasting(key: string, name: string | undefined, source: Source): Attachment {
  const attachment = attachmentOf(name, source);
  return { ...attachment, path: `uploads/${key.slice(-8)}/${attachment.path}`, isRepeated: true };
}

export type FileReader = (part: FileField, param: string) => Promise<Prompt>;

export function fileReader(files: FileStore, incoming: Admitted): FileReader {
  let count = 0;
  return async ({ file_id, file_data, filename }, param) => {
    if (++count > MAX_FILES)
      throw new ParameterError(param, `a request may hold ${MAX_FILES} files.`, "TOO_LARGE", 413);
    if (file_id) {
      const file = await find(files, incoming, file_id, `${param}.file_id`);
      return [lasting(file.id, file.path, files.open(file))];
    }
    const bytes =
      file_data === undefined ? undefined : decodeBase64(file_data.replace(/^data:[^,]{0,200};base64,/i, ""));
    if (bytes) return [lasting(sha256(bytes), filename, sourceOf(bytes))];
    throw new ParameterError(param, "it needs a file_id, or file_data in base64.", "INVALID_VALUE");
  };
}

const seconds = (milliseconds: number): number => Math.floor(milliseconds / 1000);

function fileObject(file: StoredFile): Response {
  return Response.json({
    id: file.id,
    object: "file",
    bytes: file.size,
    filename: nameOf(file),
    purpose: file.kind === "sent" ? "assistants_output" : "user_data",
    status: "processed",
    created_at: seconds(file.createdAt),
    expires_at: file.expiresAt ? seconds(file.expiresAt) : undefined,
  });
}

export type FileHandlers = Record<"createFile" | "file" | "fileContent" | "deleteFile", Handler>;

export function fileHandlers(files: FileStore): FileHandlers {
  const named = (incoming: Admitted): Promise<StoredFile> =>
    find(files, incoming, incoming.params.id ?? "", "id");
  return {
    async createFile(incoming) {
      const { request, sessions } = incoming;
      const body = new Response(await readBody(request, MAX_MESSAGE_BYTES), { headers: request.headers });
      const given = (await body.formData().catch(() => undefined))?.get("file");
      if (!(given instanceof File)) {
        throw new ParameterError("file", "send it as a file in a multipart form.", "INVALID_VALUE");
      }
      const { bundle, workspaces } = sessions.agent();
      const owner = { user: userOf(incoming), sessionId: newId("once") };
      const path = fileName(given.name);
      const entry = { ...owner, bundle: bundle.key, path, size: given.size, mimeType: mimeTypeOf(path) };
      const { maxBytes } = workspaces.open(owner).uploads;
      return fileObject(await files.add({ ...entry, kind: "upload" }, [await given.bytes()], maxBytes));
    },
    file: async (incoming) => fileObject(await named(incoming)),
    async fileContent(incoming) {
      const file = await named(incoming);
      return download(incoming, file, files.open(file));
    },
    async deleteFile(incoming) {
      const { id } = await named(incoming);
      await files.delete(id);
      return Response.json({ id, object: "file", deleted: true });
    },
  };
}
