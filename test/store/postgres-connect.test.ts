// The compiled binary against a PostgreSQL with TLS. Each case is also put to psql, which is libpq.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { runAb, scratch, spawnAb, until } from "../support/ab.ts";
import { PASSWORD, startPostgres, UNPRIVILEGED } from "../support/postgres.ts";
import { freePort } from "../support/processes.ts";
import { describeWith, findProgram } from "../support/programs.ts";

const useStore = (url, env = {}) => runAb(["token", "list", "--store", url], { env });

async function makeCertificates() {
  const folder = scratch({
    "index.txt": "",
    empty: "",
    pgpass: `# ab\n*:*:plain:ab:wrong\n127.0.0.1:*:*:ab:${PASSWORD}\n`,
    "ca.cnf": "[ca]\ndefault_ca=own\n[own]\ndatabase=index.txt\n",
  });
  const openssl = (line) => $`openssl ${line.split(" ")}`.cwd(folder).quiet();
  const make = (name, subject, more = "") =>
    openssl(
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${subject} -keyout ${name}.key -out ${name}.crt${more}`,
    );
  const signed = " -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";
  await make("ca", "authority");
  await make("other", "stranger");
  await make("server", "localhost", `${signed} -addext subjectAltName=DNS:localhost`);
  await make("client", "ab", signed);
  await openssl("pkey -in client.key -aes256 -passout pass:a+b -out locked.key");
  const authority = "ca -config ca.cnf -cert ca.crt -keyfile ca.key -md sha256";
  await openssl(`${authority} -gencrl -crldays 1 -out none.crl`);
  await openssl(`${authority} -revoke server.crt`);
  await openssl(`${authority} -gencrl -crldays 1 -out server.crl`);
  chmodSync(join(folder, "pgpass"), 0o600);
  return folder;
}

describeWith("initdb", "connecting to PostgreSQL", () => {
  let server: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    server = await startPostgres();
  });
  afterAll(() => server.remove());

  test("a server without TLS is used in plain text, unless TLS is asked for", async () => {
    const url = await server.createDatabase();
    expect((await useStore(url)).code).toBe(0);
    expect((await useStore(`${url}?sslmode=require`)).stderr).toContain("The server offers no TLS");
  });

  describeWith("pgbouncer", "through PgBouncer", () => {
    async function through(settings) {
      const port = freePort();
      const folder = scratch({
        users: `"ab" "${PASSWORD}"`,
        ini: `[databases]\npostgres = host=127.0.0.1 port=${server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1
listen_port = ${port}\nunix_socket_dir =\nauth_type = md5\nauth_file = users\n${settings}\n`,
      });
      chmodSync(folder, 0o755);
      const [binary, ...args] = [...UNPRIVILEGED, findProgram("pgbouncer"), "-q", "ini"];
      const child = spawnAb(args, { binary, cwd: folder });
      const url = `postgres://ab:${PASSWORD}@127.0.0.1:${port}/postgres`;
      await until(() => server.query("SELECT 1", url).catch(() => false));
      return { url, [Symbol.dispose]: () => child.kill("SIGKILL") };
    }

    test("session mode works, and each refusal says what to change", async () => {
      using strict = await through("");
      expect((await useStore(strict.url)).stderr).toMatch(/jit.*ignore_startup_parameters/s);
      using pooler = await through("ignore_startup_parameters = jit");
      expect(await useStore(pooler.url)).toMatchObject({ code: 0 });
      expect((await useStore(pooler.url.replace(PASSWORD, "wrong"))).stderr).toContain("user and password");
      expect((await useStore(`${pooler.url}x`)).stderr).toContain("[databases]");
    });

    test("transaction mode is refused", async () => {
      using pooler = await through("ignore_startup_parameters = jit\npool_mode = transaction");
      expect((await useStore(pooler.url)).stderr).toContain("pool_mode = session");
    });
  });

  describeWith("openssl", "with TLS", () => {
    let files: string;
    beforeAll(async () => {
      files = await makeCertificates();
      const read = (name) => readFileSync(join(files, name));
      for (const name of ["tls", "plain", "cert", "socket"]) await server.query(`CREATE DATABASE ${name}`);
      // Each database takes one kind of connection, so getting in shows which kind was made.
      await server.configure({
        "server.crt": read("server.crt"),
        "server.key": read("server.key"),
        "ca.crt": read("ca.crt"),
        "postgresql.auto.conf": "ssl = on\nssl_ca_file = 'ca.crt'\nssl_max_protocol_version = 'TLSv1.2'",
        "pg_hba.conf": `host postgres all all md5\nhostssl tls all all md5\nhostnossl plain all all md5
          hostssl cert all all cert\nlocal socket all md5`,
      });
    });

    const UNTRUSTED = "not from an authority that ab trusts";
    const LOGIN = `ab:${PASSWORD}`;
    const named = `${LOGIN}@localhost:PORT`;
    const numbered = `${LOGIN}@127.0.0.1:PORT`;

    // A URL, variables, and what ab says if libpq fails too.
    test.each(
      [
        [`${numbered}/tls`],
        [`${numbered}/plain`],
        [`${numbered}/tls?sslmode=allow`],
        [`${numbered}/plain?sslmode=allow`],
        [`${numbered}/tls?sslmode=disable`, {}, "pg_hba.conf"],
        [`${numbered}/tls?sslmode=require`, { PGSSLMODE: "disable" }],
        [`${numbered}/plain`, { PGSSLMODE: "require" }, "pg_hba.conf"],
        [`${numbered}/plain?ssl=true`, {}, "pg_hba.conf"],
        [`${numbered}/tls?sslmode=require`, { PGSSLMODE: "verify-full" }],
        [`${numbered}/tls?sslmode=verify-ca&sslrootcert=ca.crt`, { PGSSLMODE: "verify-full" }],
        [`${numbered}/tls?sslmode=prefer`, { PGSSLMODE: "verify-full" }],
        [`${numbered}/plain?ssl_min_protocol_version=TLSv1.3`],
        ["ab@127.0.0.1:PORT/tls", { PGPASSFILE: "pgpass" }],
        ["ab@127.0.0.1:PORT/plain?passfile=pgpass", {}, "user and password"],
        [`${numbered}/tls?sslmode=required`, {}, "Use one of"],
        [`${numbered}/tls?sslmode=require&sslrootcert=ca.crt`],
        [`${numbered}/tls?sslmode=require&sslrootcert=other.crt`, {}, UNTRUSTED],
        [`${numbered}/postgres`, { PGSSLROOTCERT: "other.crt" }],
        [`${numbered}/tls?sslmode=verify-ca`, { PGSSLROOTCERT: "ca.crt" }],
        [`${numbered}/tls?sslmode=verify-ca`, { PGSSLROOTCERT: "other.crt" }, UNTRUSTED],
        [`${numbered}/tls?sslmode=verify-full&sslrootcert=ca.crt`, {}, "for another name"],
        [`${named}/tls`, { PGSSLMODE: "verify-full", PGSSLROOTCERT: "ca.crt" }],
        [`${named}/tls?sslmode=verify-full&sslrootcert=ca.crt`, { PGSSLROOTCERT: "other.crt" }],
        [`${named}/tls?sslmode=verify-full`, { NODE_TLS_REJECT_UNAUTHORIZED: "0" }, UNTRUSTED],
        [`${named}/tls?sslmode=verify-full&sslrootcert=missing.crt`, {}, "missing.crt"],
        [`${named}/tls?sslmode=verify-full&sslrootcert=index.txt`, {}, "sslrootcert"],
        [`${named}/tls?sslmode=require&sslrootcert=empty`, {}, "not in PEM format"],
        [`${named}/tls?sslmode=verify-full&sslrootcert=ca.crt&sslcrl=none.crl`],
        [
          `${named}/tls?sslmode=verify-full&sslrootcert=ca.crt`,
          { PGSSLCRL: "server.crl" },
          "revocation list",
        ],
        [`${named}/tls?sslmode=require&ssl_min_protocol_version=TLSv1.3`, {}, "is older than"],
        [`${named}/cert`, {}, "client certificate"],
        [`${named}/cert`, { PGSSLCERT: "client.crt", PGSSLKEY: "client.key" }],
        [`${named}/cert?sslcert=client.crt&sslkey=locked.key&sslpassword=a+b`],
        [`${named}/cert?sslmode=require&sslcert=other.crt&sslkey=other.key`, {}, "client certificate"],
        [`${named}/cert?sslmode=require&sslcert=client.crt&sslkey=other.key`, {}, "sslkey"],
        [`${LOGIN}@/socket?host=FOLDER&port=PORT`],
        [`${named}/socket?host=FOLDER&sslmode=verify-full`],
        [`${LOGIN}@ENCODED:PORT/socket`],
        ["", { PGHOST: "FOLDER", PGPORT: "PORT", PGUSER: "ab", PGPASSWORD: PASSWORD, PGDATABASE: "socket" }],
        [`${numbered}/tls`, { PGDATABASE: "missing", PGHOST: "/missing", DATABASE_URL: "sqlite://x" }],
        [`${numbered}/tls?options=-c%20search_path%3Dpublic&keepalives=1`],
        [`${numbered}/tls?gssencmode=require`, {}, "gssencmode=require"],
      ].map(([url, env = {}, advice = ""]) => [url, env, advice]),
    )("%s %j", async (template, variables, advice) => {
      const fill = (text) =>
        text
          .replace("PORT", server.port)
          .replace("FOLDER", server.folder)
          .replace("ENCODED", encodeURIComponent(server.folder));
      const url = `postgres://${fill(template)}`;
      const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, fill(value)]));
      const psql = join(dirname(findProgram("initdb")), "psql");
      const [ab, libpq] = await Promise.all([
        runAb(["token", "list", "--store", url], { env, cwd: files }),
        runAb(["-wc", "SELECT 1", url], { env, cwd: files, binary: psql }),
      ]);
      expect(ab.stderr).toContain(advice);
      expect(ab.stderr).not.toContain(PASSWORD);
      expect({ ab: ab.code === 0 || ab.stderr, libpq: libpq.code === 0 }).toEqual(
        advice ? { ab: ab.stderr, libpq: false } : { ab: true, libpq: true },
      );
    });

    test("the authority in ~/.postgresql is trusted", async () => {
      const HOME = scratch({ ".postgresql/root.crt": readFileSync(join(files, "ca.crt")) });
      const url = `postgres://${LOGIN}@localhost:${server.port}/tls?sslmode=verify-full`;
      expect(await useStore(url, { HOME })).toMatchObject({ code: 0 });
    });
  });
});
