// The addresses of bundles that are fetched: `https://…`, `git+URL#ref::subfolder` and `oci://…`.
import { unescape as percentDecode } from "node:querystring";
import { isLoopback } from "../../system/host-list.ts";
import { sha256 } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import { isPortablePath } from "../archive/format.ts";
import { shownPath } from "./shown.ts";

export interface Login {
  username: string;
  password: string;
}

interface Place {
  /** Safe to print and to store. */
  shown: string;
  /** The same for every version that is published there. */
  source: string;
  /** The digest or commit that the content must have. */
  pin?: string;
}

/** `url` has no login in it. */
export type WebAddress = Place & { kind: "web"; url: URL; login?: Login };
export type GitAddress = Place & {
  kind: "git";
  url: URL;
  login?: Login;
  repository: string;
  ref: string;
  folder: string;
};
export type OciAddress = Place & { kind: "oci"; registry: string; repository: string; tag: string };
export type Address = WebAddress | GitAddress | OciAddress;

const GIT_PROTOCOLS = ["https:", "ssh:", "file:", "http:", "git:"];
const COMMIT = /^([\da-f]{40}|[\da-f]{64})$/i;
/** A name as git allows it, which git cannot take for an option or a refspec. */
const GIT_REF = /^(?![-+])(?!.*(\.\.|@\{))[^\s\p{Cc}~^:?*[\\]+$/u;

const OCI_PARTS =
  /^oci:\/\/(?<host>[\w.-]+(?::\d+)?|\[[\da-f:]+\](?::\d+)?)\/(?<name>[^:@]+)(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<pin>sha256:[\da-f]{64}))?$/;
const OCI_NAME_PART = /^[a-z\d]+(([._]|__|-+)[a-z\d]+)*$/;

export const DOCKER_HUB = "docker.io";

/** Throws the `Failure` `ADDRESS_INVALID`. */
export function parseAddress(text: string): Address {
  if (/^git\+/i.test(text)) return parseGit(text);
  if (/^oci:/i.test(text)) return parseOci(text);
  if (/^https?:/i.test(text)) return parseWeb(text);
  throw invalid(
    text,
    "ab does not know its scheme",
    "Start it with https://, git+https://, git+ssh:// or oci://.",
  );
}

export const canonicalRegistry = (host: string): string =>
  host.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB);

export const isEncryptedOrLocal = ({ protocol, hostname }: URL): boolean =>
  !["http:", "git:"].includes(protocol) || isLoopback(hostname);

export function parseOci(text: string): OciAddress {
  const { host, name, tag = "latest", pin } = OCI_PARTS.exec(text)?.groups ?? {};
  if (
    !host ||
    !URL.canParse(`https://${host}`) ||
    !name?.split("/").every((part) => OCI_NAME_PART.test(part))
  ) {
    const hint =
      "Write oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@sha256:DIGEST, with the name in lower case. " +
      "A login comes from `docker login`.";
    throw invalid(text, "it names no repository of a registry", hint);
  }
  const registry = canonicalRegistry(host);
  const repository = registry === DOCKER_HUB && !name.includes("/") ? `library/${name}` : name;
  const source = `oci://${registry}/${repository}`;
  return {
    kind: "oci",
    shown: source + (pin ? `@${pin}` : `:${tag}`),
    source,
    pin,
    registry,
    repository,
    tag,
  };
}

function parseWeb(text: string): WebAddress {
  const { url, login, fragment } = parseUrl(text, text);
  const pin = /^sha256[=:]([\da-f]{64})$/i.exec(fragment)?.[1]?.toLowerCase();
  if (fragment && !pin)
    throw invalid(text, "what follows # is no digest", "Write #sha256= and 64 hex digits.");
  // A query may be a signature, and it may be all that tells two bundles apart.
  const source = url.origin + url.pathname + (url.search && `?…${sha256(url.search).slice(0, 16)}`);
  return { kind: "web", shown: source + (pin ? `#sha256=${pin}` : ""), source, pin, url, login };
}

function parseGit(text: string): GitAddress {
  // The two colons of an IPv6 address start no subfolder.
  const [, location = "", subfolder = ""] = /^git\+(\w+:\/\/[^/]*.*?)(?:::(.*))?$/is.exec(text) ?? [];
  if (!GIT_PROTOCOLS.includes(URL.parse(location)?.protocol ?? "")) {
    const hint = "Write git+https://HOST/PATH, git+ssh://git@HOST/PATH or git+file:///PATH.";
    throw invalid(text, "it is not a git URL", hint);
  }
  const { url, login, fragment } = parseUrl(location, text);
  const ref = fragment || "HEAD";
  const folder = subfolder.replace(/\/$/, "");
  if (!/^(\w[\w.-]*|\[.*\]|)$/.test(url.hostname) || url.search) throw invalid(text, "it is not a git URL");
  if (!GIT_REF.test(ref)) throw invalid(text, "what follows # is no branch, tag or commit");
  if (folder && !isPortablePath(folder)) throw invalid(text, "what follows :: is no folder of a repository");

  const repository = `git+${url.href}`;
  const within = folder && `::${folder}`;
  const place = {
    repository,
    shown: repository + (fragment && `#${ref}`) + within,
    source: repository.replace(/(\.git)?\/?$/, "") + within,
    pin: COMMIT.test(ref) ? ref.toLowerCase() : undefined,
  };
  if (url.protocol !== "ssh:" || !login) return { kind: "git", ...place, url, login, ref, folder };
  if (login.password || !/^\w[\w.@-]*$/.test(login.username)) {
    throw invalid(text, "ssh takes a user's name and no password");
  }
  url.username = login.username;
  return { kind: "git", ...place, url, ref, folder };
}

function parseUrl(location: string, text: string): { url: URL; login?: Login; fragment: string } {
  const url = URL.parse(location);
  if (!url) throw invalid(text, "it is not a URL");
  if (!isEncryptedOrLocal(url)) {
    throw invalid(text, "it is not encrypted", "Use https://. Plain HTTP is for loopback only.");
  }
  const decode = (part: string): string => {
    const decoded = percentDecode(part);
    if (/\p{Cc}/u.test(decoded)) throw invalid(text, "it has a control character");
    return decoded;
  };
  const login = { username: decode(url.username), password: decode(url.password) };
  const fragment = decode(url.hash.slice(1));
  Object.assign(url, { username: "", password: "", hash: "" });
  return { url, fragment, login: login.username || login.password ? login : undefined };
}

function invalid(text: string, problem: string, hint?: string): Failure {
  return new Failure("ADDRESS_INVALID", `${shownPath(text)} cannot be used: ${problem}`, { hint });
}
