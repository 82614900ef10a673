// `/sessions/<id>/files`: a session's files, in and out, as streams.
import { admit, type FileScope } from "../../agent/files/access.ts";
import { catchUpOnUploads } from "../../agent/files/replicas.ts";
import { upload } from "../../agent/files/uploads.ts";
import { HttpError } from "../../http/error.ts";
import { inspect } from "../../sandbox/paths.ts";
import type { StoredFile } from "../../store/files.ts";
import { freeing } from "../../system/streams.ts";
import { describeFile, openSnapshot } from "../../tools/builtin/files/transfer.ts";
import { Failure, isFailure } from "../../wire/failure.ts";
import { downloadOf, type Source } from "../../wire/files.ts";
import { clip } from "../../wire/text.ts";
import type { Admitted, FrontEndServices, Handler } from "../front-ends.ts";
import { watchLapse } from "../reading.ts";
import { download, STALLED_SECONDS } from "./download.ts";
import { listFiles } from "./listing.ts";

const NO_STORE = { "cache-control": "no-store" };

async function scopeOf({ sessions, caller, params }: Admitted): Promise<FileScope> {
  const owner = { user: caller.user, sessionId: params.id ?? "" };
  const agent = sessions.agent(await sessions.get(owner));
  return { agent, owner, workspace: agent.workspaces.open(owner) };
}

function bodyOf({ request, server, caller }: Admitted): Source {
  const { headers, body, signal } = request;
  if (headers.has("content-range") || (headers.get("content-encoding") ?? "identity") !== "identity") {
    throw new HttpError(400, "INVALID_REQUEST", "Send the whole file as it is, with no range or encoding.");
  }
  const declared = headers.get("content-length");
  return {
    size: declared === null ? undefined : Number(declared),
    async *chunks() {
      using lapse = watchLapse(caller);
      server.timeout(request, STALLED_SECONDS);
      try {
        for await (const chunk of freeing(body ?? [])) {
          lapse.check();
          yield chunk;
        }
      } catch (error) {
        throw signal.aborted ? new HttpError(400, "CUT_OFF", "The upload was cut off.") : error;
      }
      server.timeout(request, 0);
    },
  };
}

export function filesFrontEnd({ store }: FrontEndServices): Record<"list" | "put" | "get", Handler> {
  const list: Handler = async (incoming) => {
    const scope = await scopeOf(incoming);
    const { sessionId } = scope.owner;
    await catchUpOnUploads(scope);
    const sent = (await store.files.list(sessionId, "sent")).map((file) => downloadOf(sessionId, file));
    return Response.json({ ...(await listFiles(scope)), sent }, { headers: NO_STORE });
  };

  const put: Handler = async (incoming) => {
    const scope = await scopeOf(incoming);
    try {
      const file = await upload(scope, incoming.params.path ?? "", bodyOf(incoming));
      return Response.json(file, { status: 201, headers: NO_STORE });
    } finally {
      // The session may have been deleted meanwhile, and its files go with it.
      await incoming.sessions.get(scope.owner).catch(async (error) => {
        if (isFailure(error, "SESSION_NOT_FOUND")) await scope.agent.workspaces.discard(scope.owner);
        throw error;
      });
    }
  };

  async function findSent({ owner }: FileScope, path: string, id: string | null): Promise<StoredFile> {
    const sent = await store.files.list(owner.sessionId, "sent");
    const file = sent.findLast((each) => each.path === path && (id === null || each.id === id));
    if (file) return file;
    throw new Failure("FILE_NOT_FOUND", `The session has no file ${clip(path, 200)}.`);
  }

  /** With an `id`, the file as it was sent. Otherwise as it is now, or failing that as it was last sent. */
  const get: Handler = async (incoming) => {
    const scope = await scopeOf(incoming);
    const { path = "" } = incoming.params;
    const id = new URL(incoming.request.url).searchParams.get("id");
    if (id === null) {
      await catchUpOnUploads(scope);
      const place = admit(scope, path, "read");
      if (inspect(place.real)?.isFile()) {
        const snapshot = openSnapshot(place);
        return download(
          incoming,
          describeFile(scope.workspace, place.real, snapshot.size),
          snapshot,
          snapshot,
        );
      }
    }
    const file = await findSent(scope, path, id);
    return download(incoming, file, store.files.open(file));
  };

  return { list, put, get };
}
