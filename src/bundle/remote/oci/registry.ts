// One repository of a registry: its address, its challenges, and its errors.
import { isLoopback } from "../../../system/host-list.ts";
import { readAtMost } from "../../../system/streams.ts";
import { Failure, isFailure } from "../../../wire/failure.ts";
import { clip } from "../../../wire/text.ts";
import { MIB } from "../../limits.ts";
import { DOCKER_HUB, type OciAddress } from "../address.ts";
import { basic, nextUrl, type Outgoing, send, statusOf } from "../request.ts";
import { type RegistryLogin, storedLogin } from "./logins.ts";

export class Repository {
  #base: URL;
  #isReached = false;
  #authorization?: string;
  /** Looked up at the first challenge. A helper that fails keeps nobody from a public repository. */
  #login?: Promise<RegistryLogin | undefined>;

  constructor(
    private readonly address: OciAddress,
    private readonly actions: "pull" | "pull,push",
  ) {
    const host = address.registry === DOCKER_HUB ? "registry-1.docker.io" : address.registry;
    this.#base = new URL(`https://${host}/v2/${address.repository}/`);
  }

  /** Throws unless the status is a success or is `tolerated`. An upload's address may be another host's. */
  async request(target: string | URL, outgoing: Outgoing = {}, tolerated?: number): Promise<Response> {
    let response = await this.#send(target, outgoing);
    // A token may have expired, so every request may be challenged once. No other host's challenge is answered.
    if (response.status === 401 && new URL(response.url).origin === this.#base.origin) {
      await response.body?.cancel();
      this.#authorization = await this.#answer(response.headers.get("www-authenticate") ?? "");
      response = await this.#send(target, outgoing);
    }
    if (response.ok || response.status === tolerated) return response;
    throw await this.#failure(response);
  }

  async #send(target: string | URL, outgoing: Outgoing): Promise<Response> {
    const url = new URL(target, this.#base);
    const authorization = url.origin === this.#base.origin ? this.#authorization : undefined;
    try {
      const response = await send(url, { ...outgoing, authorization });
      this.#isReached = true;
      return response;
    } catch (error) {
      // As for Docker, a registry on this machine may do without TLS.
      const mayBePlain = !this.#isReached && url.protocol === "https:" && isLoopback(url.hostname);
      if (!mayBePlain || !isFailure(error, "UNREACHABLE")) throw error;
      this.#base = new URL(`http://${this.address.registry}${this.#base.pathname}`);
      return this.#send(target, outgoing);
    }
  }

  async #answer(challenge: string): Promise<string | undefined> {
    this.#login ??= storedLogin(this.address.registry);
    const login = await this.#login.catch(() => undefined);
    const password = login && "password" in login ? basic(login) : undefined;
    if (!/^bearer /i.test(challenge)) return password;

    const parameter = (name: string): string | undefined =>
      new RegExp(`[ ,]${name}=(?:"([^"]*)"|([^ ,]*))`, "i").exec(challenge)?.slice(1).join("");
    const realm = nextUrl(parameter("realm") ?? "", this.#base);
    const query = new URLSearchParams({ scope: `repository:${this.address.repository}:${this.actions}` });
    const service = parameter("service");
    if (service) query.set("service", service);

    const response = await (login && "identityToken" in login
      ? refresh(realm, query, login.identityToken)
      : send(withQuery(realm, query), { authorization: password }));
    if (!response.ok) throw await this.#failure(response, response.status === 400);
    const { token, access_token } = await readJson(response);
    const granted = token || access_token;
    if (typeof granted === "string" && /^[!-~]+$/.test(granted)) return `Bearer ${granted}`;
    throw new Failure("LOGIN_FAILED", `${realm.host} gave no token for ${this.address.source}`);
  }

  async #failure(response: Response, isRefusal = false): Promise<Failure> {
    const { registry, shown, source } = this.address;
    const { errors } = await readJson(response);
    const said =
      Array.isArray(errors) && errors[0]?.message ? ` (${clip(String(errors[0].message), 200)})` : "";
    const answer = statusOf(response) + said;
    if (response.status === 404) return new Failure("BUNDLE_NOT_FOUND", `${shown} was not found: ${answer}`);
    if (!isRefusal && ![401, 403].includes(response.status)) {
      return new Failure("REGISTRY_FAILED", `${registry} answers ${answer} for ${shown}`);
    }
    const action = this.actions === "pull" ? "pull" : "push to";
    const message = (await this.#login)
      ? `the stored login for ${registry} may not ${action} ${source}: ${answer}`
      : `${registry} needs a login to ${action} ${source}, and Docker has stored none`;
    return new Failure("LOGIN_FAILED", message, {
      hint: `Run \`docker login ${registry}\`, and check the name.`,
    });
  }
}

export function withQuery(url: URL, query: URLSearchParams): URL {
  // What is there already may be signed, so it keeps its spelling.
  return Object.assign(new URL(url), { search: [url.search, query].filter(Boolean).join("&") });
}

function refresh(realm: URL, query: URLSearchParams, token: string): Promise<Response> {
  const grant = new URLSearchParams({
    grant_type: "refresh_token",
    refresh_token: token,
    client_id: "agent-bundle",
  });
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  return send(realm, { method: "POST", headers, body: `${query}&${grant}` });
}

/** Empty unless the body is a JSON object. */
async function readJson(response: Response): Promise<Record<string, unknown>> {
  try {
    return { ...JSON.parse((await readAtMost(response.body, MIB)).bytes.toString()) };
  } catch {
    return {};
  }
}
