import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readUrl } from "../../src/store/postgres/url.ts";

test("any encoded user, password and database come through, and the location has no password", () => {
  const text = fc.string({ unit: "grapheme", minLength: 1 });
  const host = fc.constantFrom(["db.test", "db.test"], ["[::1]", "::1"]);
  const property = fc.property(
    text,
    text,
    text,
    host,
    fc.boolean(),
    (user, secret, database, host, inQuery) => {
      const [u, p, d] = [user, `secret${secret}`, database].map(encodeURIComponent);
      const url = inQuery
        ? `postgresql://${host[0]}:1?user=${u}&password=${p}&dbname=${d}`
        : `postgres://${u}:${p}@${host[0]}:1/${d}`;
      const { location, ways } = readUrl(`${url}${inQuery ? "&" : "?"}sslmode=disable`, {
        PGDATABASE: "other",
      });
      expect(ways).toMatchObject([
        { username: user, password: `secret${secret}`, database, hostname: host[1] },
      ]);
      expect(location).toBe(`postgres://${user}@${host[0]}:1/${database}`);
    },
  );
  fc.assert(property, { seed: 1 });
});
