import { defaultFolder, discardWorkspace } from "../../sandbox/private-folders.ts";
import { deleteSession } from "../../sessions/erasure/deletion.ts";
import { allMessages, describeShortfall } from "../../sessions/history.ts";
import { currentEvents } from "../../sessions/rewinds.ts";
import { abHome } from "../../system/environment.ts";
import type { Message } from "../../wire/content.ts";
import { printable } from "../../wire/text.ts";
import { BUNDLE_FLAG, bundleKey } from "../bundle.ts";
import { type Command, command } from "../command.ts";
import type { Flags } from "../flags.ts";
import { painter, print, printJson } from "../output.ts";
import { SERVE_FLAGS } from "../settings/settings.ts";
import { firstOf, formatTime, LIMIT_FLAG, requireSession, STORED_FLAGS, withStore } from "../stored.ts";
import { printTable } from "../table.ts";

const SHARED_FLAGS = {
  user: { type: "string", valueHint: "name", description: "Only this user's (everybody's)" },
  ...STORED_FLAGS,
} as const satisfies Flags;

const SESSION_FLAGS = {
  id: { type: "positional", required: true, description: "The session's id" },
  bundle: { type: "string", valueHint: "path", description: "Only if it belongs to this bundle" },
  ...SHARED_FLAGS,
} as const satisfies Flags;

const list = command({
  name: "list",
  description: "List a bundle's sessions, the most recently used first",
  flags: {
    ...BUNDLE_FLAG,
    all: { type: "boolean", description: "Those of every bundle" },
    ...LIMIT_FLAG,
    ...SHARED_FLAGS,
  },
  async run({ bundle, all, user, limit, store, json }) {
    const filter = { bundle: all ? undefined : await bundleKey(bundle), user };
    const found = await withStore(store, ({ sessions }) =>
      firstOf(limit, (count) => sessions.list(filter, count)),
    );
    if (json) return printJson(found);
    printTable(
      found,
      {
        ID: ({ id }) => id,
        ...(all && { BUNDLE: (session) => session.bundle }),
        USER: (session) => session.user,
        USED: ({ updatedAt }) => formatTime(updatedAt),
        STATE: ({ state }) => state,
        TITLE: ({ title }) => title,
      },
      "No sessions.",
    );
  },
});

function describePart(part: Message["content"][number]): string[] {
  if (part.type === "reasoning") return [];
  if (part.type === "file") return [`[attached: ${part.path}]`];
  if (part.type === "image") return [`[${part.mimeType}]`];
  return [part.type === "text" ? part.text : `calls ${part.tool} ${JSON.stringify(part.args)}`];
}

const speakerOf = (message: Message): string =>
  message.role === "tool" ? `${message.tool}${message.isError ? " failed" : ""}` : message.role;

const show = command({
  name: "show",
  description: "Print a session's conversation",
  flags: SESSION_FLAGS,
  run: ({ id, bundle, user, store: url, json }) =>
    withStore(url, async (store) => {
      const session = await requireSession(store, id, { user, bundle: bundle && (await bundleKey(bundle)) });
      const messages = allMessages(currentEvents(store.sessions, id));
      if (json) {
        const events = await Array.fromAsync(store.sessions.read(id));
        return printJson({ ...session, messages: await Array.fromAsync(messages), events });
      }
      const paint = painter(1);
      print(
        printable(
          [id, session.bundle, session.user, formatTime(session.updatedAt), session.state].join("  "),
        ),
      );
      for await (const message of messages) {
        // Indented, so that no text can pass for another speaker's.
        const text = printable(message.content.flatMap(describePart).join("\n")).replace(/^(?=.)/gm, "  ");
        print(`\n${paint("bold", printable(speakerOf(message)))}\n${text}`);
        const shortfall = describeShortfall(message);
        if (shortfall) print(paint("yellow", printable(shortfall).replaceAll("\n", " ")));
      }
    }),
});

const remove = command({
  name: "delete",
  description: "Delete a session, with its memories and its private workspace",
  flags: { ...SESSION_FLAGS, workspaces: SERVE_FLAGS.workspaces },
  run: ({ id, bundle, user, store: url, json, workspaces = defaultFolder(abHome(process.env)) }) =>
    withStore(url, async (store) => {
      const session = await requireSession(store, id, { user, bundle: bundle && (await bundleKey(bundle)) });
      await deleteSession(session, {
        store,
        home: abHome(process.env),
        discard: () => discardWorkspace(workspaces, session.bundle, { user: session.user, sessionId: id }),
      });
      if (json) printJson({ deleted: id });
      else print(printable(`Deleted ${id}.`));
    }),
});

export default {
  meta: { name: "sessions", description: "Look after stored conversations" },
  subCommands: { list, show, delete: remove },
} satisfies Command;
