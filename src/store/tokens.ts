import { newId, newToken, sha256 } from "../system/ids.ts";
import { Failure } from "../wire/failure.ts";
import type { Driver } from "./driver.ts";
import { type Sql, sql } from "./sql.ts";
import { OPERATOR, type Token, type TokenStore } from "./types.ts";

/** No `:`, which is kept for the users of gateways and JWTs. */
const USER_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@+-]{0,127}$/u;

interface Row extends Pick<Token, "id" | "user" | "createdAt"> {
  gateway: number;
  expiresAt: number | null;
  reach: string | null;
  signedInAs: string | null;
}

/** A secret is 240 random bits, so a slow or salted hash would add nothing. */
const digestOf = (secret: string, realm = ""): string => sha256(realm + secret);

function checkUserName(user: string): void {
  if (user.toLowerCase() === OPERATOR) {
    throw new Failure("INVALID_USER", `the user name "${user}" is reserved`, {
      hint: "The operator's own token is set with `ab serve --token`. Choose another name.",
    });
  }
  if (USER_NAME.test(user)) return;
  throw new Failure("INVALID_USER", `"${user}" cannot be a user name`, {
    hint: 'Use up to 128 letters, digits and _ . @ + -. Names with ":" belong to the users of gateways and JWTs.',
  });
}

export function tokenStore(driver: Driver): TokenStore {
  async function select(clause: Sql): Promise<Token[]> {
    const rows = await driver.query<Row>(sql`
      SELECT id, owner AS "user", gateway, created_at AS "createdAt", expires_at AS "expiresAt", reach,
        signed_in_as AS "signedInAs"
      FROM ab_tokens ${clause}`);
    return rows.map((row) => ({
      ...row,
      gateway: Boolean(row.gateway),
      expiresAt: row.expiresAt ?? undefined,
      reach: row.reach === null ? undefined : JSON.parse(row.reach),
      signedInAs: row.signedInAs ?? undefined,
    }));
  }

  async function insert(
    fields: Omit<Token, "id" | "createdAt">,
    realm?: string,
  ): Promise<Token & { secret: string }> {
    const token = { id: newId("tok", 12), ...fields, createdAt: Date.now(), secret: newToken() };
    const { id, user, gateway, createdAt, expiresAt, reach, signedInAs, secret } = token;
    await driver.query(sql`
      INSERT INTO ab_tokens (id, digest, owner, gateway, created_at, expires_at, reach, signed_in_as)
      VALUES (${id}, ${digestOf(secret, realm)}, ${user}, ${Number(gateway)}, ${createdAt}, ${expiresAt},
        ${reach && JSON.stringify(reach)}, ${signedInAs})`);
    return token;
  }

  return {
    async create(user, { gateway = false, expiresAt, reach } = {}) {
      checkUserName(user);
      return insert({ user, gateway, expiresAt, reach });
    },

    async signIn(user, { realm, signedInAs, expiresAt }) {
      await driver.query(
        sql`DELETE FROM ab_tokens WHERE signed_in_as IS NOT NULL AND expires_at <= ${Date.now()}`,
      );
      return insert({ user, gateway: false, expiresAt, signedInAs }, realm);
    },

    list: () => select(sql`ORDER BY created_at, id`),

    async verify(secret, realm) {
      const ofKind = realm ? sql`signed_in_as IS NOT NULL` : sql`signed_in_as IS NULL`;
      const [token] = await select(sql`
        WHERE digest = ${digestOf(secret, realm)} AND ${ofKind} AND (expires_at IS NULL OR expires_at > ${Date.now()})`);
      return token;
    },

    async revoke(id) {
      const rows = await driver.query(sql`DELETE FROM ab_tokens WHERE id = ${id} RETURNING id`);
      return rows.length > 0;
    },

    async revoked(ids) {
      if (ids.length === 0) return [];
      const rows = await driver.query<{ value: string }>(sql`
        SELECT value FROM ${driver.dialect.list(ids)}
        WHERE NOT EXISTS (SELECT 1 FROM ab_tokens WHERE id = value)`);
      return rows.map((row) => row.value);
    },
  };
}
