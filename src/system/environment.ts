import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The operator's variables: the process's own, plus those of `--env-file`. */
export type Environment = Record<string, string | undefined>;

const POSIX = [
  "PATH",
  "HOME",
  "USER",
  "LOGNAME",
  "SHELL",
  "TERM",
  "TMPDIR",
  "TZ",
  "LANG",
  "LC_ALL",
  "LC_CTYPE",
];
const WINDOWS = [
  "SYSTEMROOT",
  "SYSTEMDRIVE",
  "COMSPEC",
  "PATHEXT",
  "TEMP",
  "USERPROFILE",
  "APPDATA",
  "LOCALAPPDATA",
];
export const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);
const BASE = [...POSIX, ...WINDOWS, ...PROXIES, "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];

/** Each runtime and package manager has its own way to be told of a company's certificate authority. */
export const CERTIFICATE_FILES = [
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "NIX_SSL_CERT_FILE",
  "NPM_CONFIG_CAFILE",
  "npm_config_cafile",
  "DENO_CERT",
  "REQUESTS_CA_BUNDLE",
  "HTTPLIB2_CA_CERTS",
  "PIP_CERT",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
  "AWS_CA_BUNDLE",
  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
const CERTIFICATE_STORES = [
  "SSL_CERT_DIR",
  "NODE_USE_SYSTEM_CA",
  "DENO_TLS_CA_STORE",
  "UV_NATIVE_TLS",
  "UV_SYSTEM_CERTS",
  "UV_TLS_CA_STORE",
  "GIT_SSL_CAPATH",
];
export const INHERITED = [...new Set([...BASE, ...CERTIFICATE_FILES, ...CERTIFICATE_STORES])];

/** A later layer wins. Windows ignores a name's case and a plain object does not, so there `Path` becomes `PATH`. */
export function layered(layers: Environment[], platform: string = process.platform): Environment {
  const entries = layers.flatMap((layer) => Object.entries(layer));
  if (platform !== "win32") return Object.fromEntries(entries);
  return Object.fromEntries(entries.map(([name, value]) => [name.toUpperCase(), value]));
}

function pick(env: Environment, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}

/** What a child needs in order to work, and none of the operator's keys. */
export const baseEnvironment = (env: Environment): Record<string, string> => pick(env, BASE);

/** For a bundle's code and servers. Unlike a sandboxed command, they can read any file that a variable names. */
export const bundleEnvironment = (env: Environment): Record<string, string> => pick(env, INHERITED);

/** No shell has done it for a file's value, and data would go to a folder named `~` wherever `ab` starts. */
export const expandHome = <Value>(value: Value): Value | string =>
  typeof value === "string" && value.startsWith("~/") ? join(homedir(), value.slice(2)) : value;

/** Where `ab` keeps its state. */
export function abHome(env: Environment): string {
  return resolve(expandHome(env.AB_HOME || "~/.ab"));
}
