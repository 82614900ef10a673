import { METRICS, OPERATOR, type Store, type Token } from "../../store/types.ts";
import { Failure } from "../../wire/failure.ts";
import { type Command, command } from "../command.ts";
import { parseDuration } from "../duration.ts";
import { usageError } from "../flags.ts";
import { print, printJson, tell } from "../output.ts";
import { formatTime, STORED_FLAGS, withStore } from "../stored.ts";
import { printTable } from "../table.ts";

function expiryOf(lifetime: string | undefined): number | undefined {
  if (lifetime === undefined) return undefined;
  const duration = parseDuration(lifetime);
  if (duration) return Date.now() + duration;
  throw usageError(`--expires takes a lifetime such as 90m, 12h or 30d, not "${lifetime}"`);
}

function reachOf(bundles: string[], metrics: boolean): string[] | undefined {
  if (bundles.some((id) => !id.trim())) throw usageError("--only takes a bundle's id, and is empty");
  const reach = new Set(metrics ? [...bundles, METRICS] : bundles);
  return reach.size > 0 ? [...reach] : undefined;
}

function record({ audit }: Store, decision: "created" | "revoked", token: Token): Promise<void> {
  const { id, user, gateway, expiresAt, reach } = token;
  const details = { gateway, expiresAt, reach };
  return audit.record({ user }, { kind: "token", name: id, decision, decidedBy: OPERATOR, details });
}

function describeExpiry({ expiresAt }: Token): string {
  if (expiresAt === undefined) return "never";
  return expiresAt > Date.now() ? formatTime(expiresAt) : "expired";
}

function kindOf({ gateway, signedInAs }: Token): string {
  if (signedInAs !== undefined) return `sign-in of ${signedInAs}`;
  return gateway ? "gateway" : "user";
}

const create = command({
  name: "create",
  description: "Print a new token for a user",
  flags: {
    user: { type: "positional", required: true, description: "The user's name" },
    gateway: { type: "boolean", description: "For a gateway, which names the end user in each request" },
    expires: { type: "string", valueHint: "30d", description: "Its lifetime, in s, m, h, d or w (no end)" },
    only: { type: "list", valueHint: "bundle id", description: "Make it good for this bundle alone" },
    metrics: { type: "boolean", description: "Make it good for /metrics, and for no bundle unless named" },
    ...STORED_FLAGS,
  },
  async run({ user, gateway, expires, only, metrics, store: url, json }) {
    const options = { gateway, expiresAt: expiryOf(expires), reach: reachOf(only, metrics) };
    const { secret, ...token } = await withStore(url, async (store) => {
      const created = await store.tokens.create(user, options);
      await record(store, "created", created);
      return created;
    });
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
        KIND: kindOf,
        CREATED: ({ createdAt }) => formatTime(createdAt),
        EXPIRES: describeExpiry,
        REACH: ({ reach }) => reach?.join(", ") ?? "all bundles",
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
  run: ({ token: name, store: url, json }) =>
    withStore(url, async (store) => {
      const { tokens } = store;
      const all = await tokens.list();
      const named = all.find(({ id }) => id === name) ?? (await tokens.verify(name));
      const chosen = named ? [named] : all.filter(({ user }) => user === name);
      // The argument may be a secret, so the message does not repeat it.
      if (chosen.length === 0) {
        throw new Failure("TOKEN_NOT_FOUND", "no token has that id, secret or user", {
          hint: "`ab token list` shows the tokens.",
        });
      }
      for (const token of chosen) if (await tokens.revoke(token.id)) await record(store, "revoked", token);
      if (json) return printJson(chosen);
      for (const { id, user } of chosen) print(`Revoked ${id} of ${user}.`);
    }),
});

export default {
  meta: { name: "token", description: "Give users access to `ab serve`, and take it away" },
  subCommands: { create, list, revoke },
} satisfies Command;
