import { defaultFolder } from "../../sandbox/private-folders.ts";
import { eraseUser } from "../../sessions/erasure/erase.ts";
import { OPERATOR, type Store } from "../../store/types.ts";
import type { User } from "../../store/users/types.ts";
import { abHome } from "../../system/environment.ts";
import { Failure } from "../../wire/failure.ts";
import { printable } from "../../wire/text.ts";
import { type Command, command } from "../command.ts";
import { type Flags, usageError } from "../flags.ts";
import { isTerminal, log, print, printJson, tell } from "../output.ts";
import { SERVE_FLAGS, STORE_FLAGS } from "../settings/settings.ts";
import { formatTime, STORED_FLAGS, withStore } from "../stored.ts";
import { printTable } from "../table.ts";
import { printAll } from "./accounts/report.ts";

const USER_FLAGS = {
  name: { type: "positional", required: true, description: "The user's name, or their sign-in's address" },
  workspaces: SERVE_FLAGS.workspaces,
} as const satisfies Flags;

/** A name comes before an address, which its owner may have been free to choose. */
async function findUser(store: Store, text: string): Promise<User> {
  const users = await store.users.list();
  const named = users.find(({ name }) => name === text);
  const others = users.filter((user) => user !== named && user.address?.toLowerCase() === text.toLowerCase());
  const names = others.map(({ name }) => name).join(", ");
  if (named && names) tell(printable(`This leaves out whoever signed in with that address: ${names}`));
  const found = named ?? (others.length === 1 ? others[0] : undefined);
  if (found) return found;
  if (names) throw usageError(`several users have the address ${text}: ${names}`, "Give one of these names.");
  throw new Failure("USER_NOT_FOUND", `no user has the name or address "${text}"`, {
    hint: "`ab user list` shows the users. If the server has --store, pass the same.",
  });
}

const timeCell = (time?: number): string => (time === undefined ? "-" : formatTime(time));

const list = command({
  name: "list",
  description: "List everybody whom the store names",
  flags: STORED_FLAGS,
  async run({ store, json }) {
    const all = await withStore(store, ({ users }) => users.list());
    if (json) return printJson(all);
    printTable(
      all,
      {
        USER: ({ name }) => name,
        ADDRESS: ({ address = "-" }) => address,
        SESSIONS: ({ sessions }) => String(sessions),
        SEEN: ({ seenAt }) => timeCell(seenAt),
        ERASED: ({ erasedAt }) => timeCell(erasedAt),
      },
      "No users.",
    );
  },
});

const exportUser = command({
  name: "export",
  description: "Write a user's data to standard output, as a tar archive",
  flags: { ...USER_FLAGS, ...STORE_FLAGS },
  async run({ name, store: url, workspaces = defaultFolder(abHome(process.env)) }) {
    if (isTerminal(1)) throw usageError("an export is a tar archive", "Send it to a file: add > user.tar");
    const { archiveOf, findWorkspaces } = await import("./user/export.ts");
    await withStore(url, async (store) => {
      const { here, elsewhere } = await findWorkspaces(store, workspaces);
      await printAll(archiveOf(store, await findUser(store, name), here));
      if (elsewhere.length === 0) return;
      throw new Failure("EXPORT_INCOMPLETE", `the archive lacks the workspaces in ${elsewhere.join(", ")}`, {
        hint: "A running server keeps them there. Export on that machine too.",
      });
    });
  },
});

const remove = command({
  name: "delete",
  description: "Erase a user's data for good, on every replica",
  flags: { ...USER_FLAGS, ...STORED_FLAGS },
  run: ({ name, store: url, json, workspaces = defaultFolder(abHome(process.env)) }) =>
    withStore(url, async (store) => {
      const { name: user } = await findUser(store, name);
      const { silentServers, warnings, ...erased } = await eraseUser(store, user, {
        home: abHome(process.env),
        workspaces,
      });
      await store.audit.record({ user }, { kind: "user", decision: "erased", decidedBy: OPERATOR });
      for (const warning of warnings) log("warn", warning);
      if (silentServers > 0) {
        const problem = `${user} is erased from the store, but ${silentServers} of the running servers did not confirm it`;
        throw new Failure("ERASURE_UNCONFIRMED", problem, {
          hint: "Look at their logs. Once they work or are stopped, run this again with that name.",
        });
      }
      if (json) return printJson({ erased: user, ...erased });
      print(printable(`Erased ${user}. Sessions: ${erased.sessions}. Running servers: ${erased.servers}.`));
    }),
});

export default {
  meta: { name: "user", description: "List users, and export or erase their data" },
  subCommands: { list, export: exportUser, delete: remove },
} satisfies Command;
