import { removeCredential } from "../../mcp/logins/remove.ts";
import { OPERATOR } from "../../store/types.ts";
import type { CredentialKey } from "../../system/credentials.ts";
import { Failure } from "../../wire/failure.ts";
import { printable } from "../../wire/text.ts";
import { type Command, command } from "../command.ts";
import { log, print, printJson } from "../output.ts";
import { STORED_FLAGS, withStore } from "../stored.ts";
import { printTable } from "../table.ts";

const shown = ({ address: _, ...credential }: CredentialKey): CredentialKey => credential;

const list = command({
  name: "list",
  description: "List a user's logins and secrets, without their values",
  flags: {
    user: { type: "string", default: OPERATOR, description: "Whose they are" },
    all: { type: "boolean", description: "Those of every user" },
    ...STORED_FLAGS,
  },
  async run({ user, all, store, json }) {
    const found = await withStore(store, ({ credentials }) => credentials.list(all ? {} : { user }));
    if (json) return printJson(found.map(shown));
    printTable(
      found,
      {
        ID: ({ id }) => id,
        USER: ({ user }) => user,
        BUNDLE: ({ bundle }) => bundle,
        SERVER: ({ server = "-" }) => server,
        WHAT: ({ name = "OAuth login" }) => name,
      },
      "No credentials.",
    );
  },
});

const remove = command({
  name: "remove",
  description: "Delete a login or secret, which is then asked for again",
  flags: {
    id: { type: "positional", required: true, description: "Its id in the list" },
    ...STORED_FLAGS,
  },
  run: ({ id, store, json }) =>
    withStore(store, async ({ credentials }) => {
      const found = (await credentials.list({})).find((credential) => credential.id === id);
      const removal = found && (await removeCredential(credentials, found, "operator"));
      if (!removal) {
        throw new Failure("CREDENTIAL_NOT_FOUND", `there is no credential "${id}"`, {
          hint: "`ab credentials list --all` shows them.",
        });
      }
      if (removal.warning) log("warn", removal.warning);
      if (json) return printJson(shown(found));
      print(printable(`Removed ${id} of ${found.user}.`));
    }),
});

export default {
  meta: { name: "credentials", description: "See and remove users' logins and secrets" },
  subCommands: { list, remove },
} satisfies Command;
