// Reads a URL as libpq does. Bun's own reading differs: it leaves TLS off, knows few of the variables, and lets
// PGDATABASE win over the URL.
import type { SQL } from "bun";
import { Failure } from "../../wire/failure.ts";
import { storedPassword } from "./passfile.ts";
import { tlsWays } from "./tls.ts";

/** The keywords that are read here, each with the variable that stands in for it. */
const VARIABLES = {
  host: "PGHOST",
  hostaddr: "PGHOSTADDR",
  port: "PGPORT",
  user: "PGUSER",
  password: "PGPASSWORD",
  passfile: "PGPASSFILE",
  dbname: "PGDATABASE",
  connect_timeout: "PGCONNECT_TIMEOUT",
  application_name: "PGAPPNAME",
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcrl: "PGSSLCRL",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslpassword: "",
  ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
  sslcrldir: "PGSSLCRLDIR",
  gssencmode: "PGGSSENCMODE",
  require_auth: "PGREQUIREAUTH",
  requirepeer: "PGREQUIREPEER",
  service: "PGSERVICE",
};

type Keyword = keyof typeof VARIABLES;
type Settings = Partial<Record<Keyword, string>>;

/** Passed over in silence, these would reach another server than was meant, or check it less. */
const UNSUPPORTED: [Keyword, refused: RegExp][] = [
  ["host", /,/],
  ["hostaddr", /./],
  ["service", /./],
  ["sslcrldir", /./],
  ["gssencmode", /require/],
  ["require_auth", /./],
  ["requirepeer", /./],
];

const LOGIN = /(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?/;
const SERVER = /(?:\[(?<ipv6>[^\]]+)\]|(?<host>[^:/?#@]*))(?::(?<port>\d*))?/;
/** An `@` out here means that a character of the password ended the host. */
const REST = /(?:\/(?<dbname>[^?#@]*))?(?:\?(?<query>(?![^=]*@)[^#]*))?/;
const PARTS = new RegExp(`^\\w+://${LOGIN.source}${SERVER.source}${REST.source}$`);

const malformed = (): Failure =>
  new Failure("USAGE", "the store's postgres:// URL is malformed", {
    hint: "Write postgres://user:password@host:port/database, with one host, and / # ? % in the password as %2F %23 %3F %25.",
  });

/** The URL's keywords. `new URL` would refuse `postgres://ab@/ab`, and take a `+` for a space. */
function parse(url: string): Map<string, string> {
  const groups = PARTS.exec(url)?.groups;
  if (!groups) throw malformed();
  const { query = "", ipv6, ...parts } = groups;
  const pairs = query.split("&").map((pair) => pair.split(/=(.*)/s, 2));
  const given = [...Object.entries({ ...parts, host: ipv6 ?? parts.host }), ...pairs];
  try {
    return new Map(given.flatMap(([key, value]) => (key && value ? [[key, decodeURIComponent(value)]] : [])));
  } catch {
    throw malformed();
  }
}

function locationOf({ user, host = "localhost", port, dbname = "" }: Settings): string {
  const server = host.includes(":") ? `[${host}]` : host.replaceAll("/", "%2F");
  return `postgres://${user ? `${user}@` : ""}${server}${port ? `:${port}` : ""}/${dbname}`;
}

export interface Address {
  /** The URL without its password and options. */
  location: string;
  /** The ways to connect, in the order in which to try them. */
  ways: SQL.PostgresOrMySQLOptions[];
}

function settingsOf(given: Map<string, string>, env: NodeJS.ProcessEnv): Settings {
  const settings: Settings = {};
  for (const [keyword, variable] of Object.entries(VARIABLES)) {
    settings[keyword as Keyword] = given.get(keyword) ?? (env[variable] || undefined);
  }
  // Other clients' spellings.
  const ssl = given.get("ssl") ?? given.get("tls");
  if (ssl && !given.has("sslmode")) settings.sslmode = { true: "require", false: "disable" }[ssl] ?? ssl;
  for (const [keyword, refused] of UNSUPPORTED) {
    if (!refused.test(settings[keyword] ?? "")) continue;
    throw new Failure("USAGE", `ab cannot connect to PostgreSQL with ${keyword}=${settings[keyword]}`, {
      hint: `Take it out of the store's URL, or unset ${VARIABLES[keyword]}. Name one host, and verify it with sslmode.`,
    });
  }
  return settings;
}

export function readUrl(url: string, env: NodeJS.ProcessEnv): Address {
  const given = parse(url);
  const settings = settingsOf(given, env);
  const { host = "localhost", port = "5432", user = env.USER || env.USERNAME || "postgres" } = settings;
  const { dbname = user, password = storedPassword([host, port, dbname, user], settings.passfile) } =
    settings;
  // Bun sends what it does not know to the server, as start-up parameters.
  const others = [...given].filter(([key]) => !(key in VARIABLES) && key !== "ssl" && key !== "tls");
  const query = others.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&");
  const options: SQL.PostgresOrMySQLOptions = {
    url: `postgres://localhost?${query}`,
    port,
    username: user,
    password,
    database: dbname,
    max: 10,
    connectionTimeout: Number(settings.connect_timeout) || 5,
    bigint: true,
    // The planner overrates a search, and compiling it takes many times as long as running it.
    connection: { application_name: settings.application_name ?? "ab", jit: "off" },
  };
  return {
    location: locationOf(settings),
    ways: host.startsWith("/")
      ? [{ ...options, path: `${host}/.s.PGSQL.${port}` }]
      : tlsWays(settings).map((tls) => ({ ...options, hostname: host, tls })),
  };
}
