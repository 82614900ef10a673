// Signing in at an OpenID Connect provider. What a sign-in under way needs is in a cookie, so any replica can finish it.
import * as client from "openid-client";
import { sha256 } from "../../system/ids.ts";
import { describeError } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import type { SignInFault } from "../../wire/serving/sign-in.ts";
import { clip } from "../../wire/text.ts";
import { type Claims, GOOGLE, isAdmitted, labelOf, type OidcOptions } from "./admission.ts";
import type { Browsers } from "./browsers.ts";
import { subjectUser } from "./callers.ts";
import { type Cookie, cookie } from "./cookies.ts";

const PENDING_SECONDS = 600;
const TIMEOUT_SECONDS = 8;

/** Only the browser that holds the PKCE verifier can produce a sign-in's `state` and `nonce`. */
const checksOf = (verifier: string): { state: string; nonce: string } => ({
  state: sha256(`state ${verifier}`),
  nonce: sha256(`nonce ${verifier}`),
});

function redirect(to: URL, headers: [string, string][]): Response {
  const own: typeof headers = [
    ["location", to.href],
    ["cache-control", "no-store"],
  ];
  return new Response(null, { status: 303, headers: [...own, ...headers] });
}

/** In the body where that is offered, since providers disagree on how a Basic header is escaped. */
function authenticateWith(secret: string | undefined): client.ClientAuth {
  if (!secret) return client.None();
  return (server, ...rest) => {
    const takesPost = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
    return (takesPost ? client.ClientSecretPost(secret) : client.ClientSecretBasic(secret))(server, ...rest);
  };
}

export class Oidc {
  readonly #callback: URL;
  #provider?: Promise<client.Configuration>;

  constructor(
    private readonly options: OidcOptions,
    private readonly browsers: Browsers,
    private readonly log: Log,
  ) {
    this.#callback = new URL("auth/callback", options.publicUrl);
  }

  /** Sends the browser to the provider. `?next=` names where on this server it goes afterwards. */
  async begin(request: Request): Promise<Response> {
    const { issuer, scopes } = this.options;
    const verifier = client.randomPKCECodeVerifier();
    const checks = checksOf(verifier);
    const next = this.#ownAddress(new URL(request.url).searchParams.get("next"));
    try {
      const target = client.buildAuthorizationUrl(await this.#discover(), {
        ...checks,
        redirect_uri: this.#callback.href,
        scope: [...new Set(["openid", ...scopes])].join(" "),
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        ...(this.browsers.hasSignedOut(request) && {
          prompt: issuer === GOOGLE ? "select_account" : "login",
        }),
      });
      return redirect(target, [this.#pending(checks.state).write(`${verifier} ${next}`, PENDING_SECONDS)]);
    } catch (error) {
      return this.#failed(error, []);
    }
  }

  async finish(request: Request): Promise<Response> {
    const answer = new URL(new URL(request.url).search, this.#callback);
    const state = answer.searchParams.get("state") ?? "";
    const pending = this.#pending(state);
    const [verifier = "", next = null] = pending.read(request)?.split(" ") ?? [];
    if (!verifier || checksOf(verifier).state !== state) return this.#back("stale", []);
    const done = [pending.clear()];
    try {
      const claims = await this.#claims(answer, verifier);
      const user = subjectUser(`${claims.iss}`, `${claims.sub}`);
      const label = labelOf(claims);
      if (!isAdmitted(this.options.allow, claims)) {
        return this.#back("refused", [...done, ...(await this.browsers.refuse(request, user, label))]);
      }
      return redirect(this.#ownAddress(next), [
        ...done,
        ...(await this.browsers.signIn(request, user, label)),
      ]);
    } catch (error) {
      const isCancelled =
        error instanceof client.AuthorizationResponseError && error.error === "access_denied";
      return isCancelled ? this.#back("cancelled", done) : this.#failed(error, done);
    }
  }

  async #claims(answer: URL, pkceCodeVerifier: string): Promise<Claims> {
    const provider = await this.#discover();
    const { state: expectedState, nonce: expectedNonce } = checksOf(pkceCodeVerifier);
    const checks = { pkceCodeVerifier, expectedState, expectedNonce };
    const tokens = await client.authorizationCodeGrant(provider, answer, checks);
    // With a nonce to check, the library insists on an ID token.
    const claims = tokens.claims() as client.IDToken;
    const isEnough = claims.email !== undefined && isAdmitted(this.options.allow, claims);
    if (isEnough || !provider.serverMetadata().userinfo_endpoint) return claims;
    const more = await client.fetchUserInfo(provider, tokens.access_token, claims.sub);
    // An address and the flag that verifies it must come from the same place.
    const { email, email_verified } = more.email === undefined ? claims : more;
    return { ...more, ...claims, email, email_verified };
  }

  #discover(): Promise<client.Configuration> {
    const { issuer, clientId, clientSecret } = this.options;
    const url = new URL(issuer);
    // The flags allow plain HTTP only on loopback.
    const execute = url.protocol === "http:" ? [client.allowInsecureRequests] : [];
    this.#provider ??= client
      .discovery(url, clientId, undefined, authenticateWith(clientSecret), {
        execute,
        timeout: TIMEOUT_SECONDS,
      })
      .catch((error) => {
        this.#provider = undefined;
        throw error;
      });
    return this.#provider;
  }

  /** One for each sign-in, so that two tabs do not spoil each other's. */
  #pending(state: string): Cookie {
    return cookie(`pending-${sha256(state).slice(0, 8)}`, this.options.publicUrl);
  }

  /** The chat page, unless `address` is of this server and fits a cookie. */
  #ownAddress(address: string | null): URL {
    const { publicUrl } = this.options;
    const url = URL.parse(address ?? "", publicUrl.href);
    return url?.href.startsWith(publicUrl.href) && url.href.length < 1000 ? url : publicUrl;
  }

  #failed(error: unknown, headers: [string, string][]): Response {
    const { error: code, error_description: description } = error as Partial<client.ResponseBodyError>;
    const reason = clip([describeError(error), code, description].filter(Boolean).join(": "), 500);
    this.log("warn", `a sign-in at ${this.options.issuer} failed: ${reason}`);
    return this.#back("failed", headers);
  }

  #back(fault: SignInFault, headers: [string, string][]): Response {
    return redirect(new URL(`#sign-in=${fault}`, this.options.publicUrl), headers);
  }
}
