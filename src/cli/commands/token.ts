import { Failure } from "../../wire/failure.ts";
import { type Command, command } from "../command.ts";
import { print, printJson, tell } from "../output.ts";
import { formatTime, STORED_FLAGS, withStore } from "../stored.ts";
import { printTable } from "../table.ts";

const create = command({
  name: "create",
  description: "Print a new token for a user",
  flags: {
    user: { type: "positional", required: true, description: "The user's name" },
    gateway: { type: "boolean", description: "For a gateway, which names the end user in each request" },
    ...STORED_FLAGS,
  },
  async run({ user, gateway, store, json }) {
    const { secret, ...token } = await withStore(store, ({ tokens }) => tokens.create(user, { gateway }));
    if (json) return printJson({ ...token, token: secret });
    print(secret);
    tell(`This token for ${user} is shown only once. \`ab token revoke ${token.id}\` ends it.`);
  },
});

const list = command({
  name: "list",
  description: "List the tokens, without their secrets",
  flags: STORED_FLAGS,
  async run({ store, json }) {
    const all = await withStore(store, ({ tokens }) => tokens.list());
    if (json) return printJson(all);
    printTable(
      all,
      {
        ID: ({ id }) => id,
        USER: ({ user }) => user,
        KIND: ({ gateway }) => (gateway ? "gateway" : "user"),
        CREATED: ({ createdAt }) => formatTime(createdAt),
      },
      "No tokens. `ab token create USER` makes one.",
    );
  },
});

const revoke = command({
  name: "revoke",
  description: "End a token, or all tokens of a user",
  flags: {
    token: { type: "positional", required: true, description: "A token's id, the token itself, or a user" },
    ...STORED_FLAGS,
  },
  run: ({ token: name, store, json }) =>
    withStore(store, async ({ tokens }) => {
      const all = await tokens.list();
      const named = all.find(({ id }) => id === name) ?? (await tokens.verify(name));
      const chosen = named ? [named] : all.filter(({ user }) => user === name);
      // The argument may be a secret, so the message does not repeat it.
      if (chosen.length === 0) {
        throw new Failure("TOKEN_NOT_FOUND", "no token has that id, secret or user", {
          hint: "`ab token list` shows the tokens.",
        });
      }
      for (const { id } of chosen) await tokens.revoke(id);
      if (json) return printJson(chosen);
      for (const { id, user } of chosen) print(`Revoked ${id} of ${user}.`);
    }),
});

export default {
  meta: { name: "token", description: "Give users access to `ab serve`, and take it away" },
  subCommands: { create, list, revoke },
} satisfies Command;
