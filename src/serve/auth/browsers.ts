// Whose browser a request comes from. A link, an image and a redirect can carry no token, so a cookie says it.
import { HttpError } from "../../http/error.ts";
import type { Store, Token, ValueKey } from "../../store/types.ts";
import { newToken, sha256 } from "../../system/ids.ts";
import type { PageSession } from "../../wire/serving/sign-in.ts";
import { admissionOf, type OidcOptions, realmOf } from "./admission.ts";
import type { Caller, Callers } from "./callers.ts";
import { type Cookie, cookie, isFromOwnPage } from "./cookies.ts";

const SIGN_IN_SECONDS = 12 * 3600;
/** An open page renews its pass well within this. */
const PASS_MS = 15 * 60_000;
/** Takes the place of a sign-in, so that the next one does not slip back into the same account unasked. */
const SIGNED_OUT = "signed-out";

export interface BrowserOptions {
  publicUrl?: URL;
  operatorToken?: string;
  oidc?: OidcOptions;
}

type Pass = Omit<Caller, "onLapse">;
type SetCookies = [string, string][];

/**
 * A _sign-in_ comes from the identity provider, and can do all that its user can. A _pass_ is for a page that holds a
 * token: it can only read, and ends with that token. Its cookie also reaches other ports of the host, so the token stays out of it.
 */
export class Browsers {
  readonly #signInCookie: Cookie;
  readonly #passCookie: Cookie;
  readonly #realm?: string;

  constructor(
    private readonly store: Store,
    private readonly callers: Callers,
    private readonly options: BrowserOptions,
  ) {
    const { publicUrl, oidc } = options;
    this.#signInCookie = cookie("sign-in", publicUrl);
    this.#passCookie = cookie("pass", publicUrl);
    this.#realm = oidc && realmOf(oidc);
  }

  /** For a route that the chat page links to or calls. It takes a token too. */
  readonly requireUser = async (request: Request): Promise<Caller> => {
    const isRead = request.method === "GET" || request.method === "HEAD";
    const caller =
      this.#isByCookie(request) && (await (isRead ? this.userOf(request) : this.signedIn(request)));
    return caller || this.callers.requireUser(request);
  };

  /** Whichever site sent the browser here. So a route must act on this only together with a secret, such as OAuth's `state`. */
  async userOf(request: Request): Promise<Caller | undefined> {
    if (this.callers.isOpen) return this.callers.requireUser(request);
    return (await this.#pass(request)) ?? this.#callerOf(await this.#signIn(request));
  }

  /** The user who has signed in, if the request is the chat page's own. */
  async signedIn(request: Request): Promise<Caller | undefined> {
    return this.#isByCookie(request) ? this.#callerOf(await this.#signIn(request)) : undefined;
  }

  /** Tells the page who it is, and makes that the browser's user. */
  async session(request: Request): Promise<Response> {
    const provider = this.options.oidc && new URL(this.options.oidc.issuer).host;
    const reply = (session: PageSession, headers: SetCookies): Response =>
      Response.json(session, { headers });
    if (request.headers.has("authorization")) return reply({ provider }, await this.#givePass(request));
    this.#requireOwnPage(request);
    const signIn = await this.#signIn(request);
    return reply({ provider, signedInAs: signIn?.signedInAs }, signIn ? await this.#dropPass(request) : []);
  }

  /** For a user whom the identity provider has vouched for. */
  async signIn(request: Request, user: string, signedInAs: string): Promise<SetCookies> {
    const { tokens, audit, users, values } = this.store;
    await this.#end(request);
    await users.setAddress(user, signedInAs);
    const expiresAt = Date.now() + SIGN_IN_SECONDS * 1000;
    const realm = this.#realm as string;
    await values.set(admissionOf(user, realm), true, { expiresAt });
    const { id, secret } = await tokens.signIn(user, { realm, signedInAs, expiresAt });
    const details = { signedInAs, token: id };
    await audit.record(
      { user },
      { ...this.#event("login"), decision: "allowed", decidedBy: "rule", details },
    );
    return [this.#signInCookie.write(secret, SIGN_IN_SECONDS), ...(await this.#dropPass(request))];
  }

  async refuse(request: Request, user: string, signedInAs: string): Promise<SetCookies> {
    await this.#end(request);
    await this.store.users.setAddress(user, signedInAs);
    await this.store.values.delete(admissionOf(user, this.#realm as string));
    const details = { signedInAs };
    await this.store.audit.record(
      { user },
      { ...this.#event("login"), decision: "denied", decidedBy: "rule", details },
    );
    return [this.#signInCookie.write(SIGNED_OUT, SIGN_IN_SECONDS)];
  }

  async signOut(request: Request): Promise<Response> {
    this.#requireOwnPage(request);
    const headers = await this.#dropPass(request);
    if (await this.#end(request)) headers.push(this.#signInCookie.write(SIGNED_OUT, SIGN_IN_SECONDS));
    return new Response(null, { status: 204, headers });
  }

  hasSignedOut(request: Request): boolean {
    return this.#signInCookie.read(request) === SIGNED_OUT;
  }

  #isByCookie(request: Request): boolean {
    return !request.headers.has("authorization") && isFromOwnPage(request, this.options.publicUrl);
  }

  #requireOwnPage(request: Request): void {
    if (isFromOwnPage(request, this.options.publicUrl)) return;
    throw new HttpError(403, "FORBIDDEN_ORIGIN", "Only the chat page itself may ask for this.");
  }

  #event(kind: "login" | "logout"): { kind: typeof kind; name?: string; protocol: "http" } {
    return { kind, name: this.options.oidc?.issuer, protocol: "http" };
  }

  async #signIn(request: Request): Promise<Token | undefined> {
    const secret = this.#signInCookie.read(request);
    return secret && this.#realm ? this.store.tokens.verify(secret, this.#realm) : undefined;
  }

  #callerOf(token: Token | undefined): Caller | undefined {
    return token && this.callers.admit(token.user, { tokenId: token.id, expiresAt: token.expiresAt });
  }

  /** Ends the browser's sign-in, and with it its connections and turns on every replica. */
  async #end(request: Request): Promise<boolean> {
    const token = await this.#signIn(request);
    if (!token || !(await this.store.tokens.revoke(token.id))) return false;
    const details = { token: token.id };
    await this.store.audit.record(
      { user: token.user },
      { ...this.#event("logout"), decidedBy: "user", details },
    );
    return true;
  }

  /** A pass is a secret, a dot and its user. A new operator's token ends them all, since the operator's has no row to revoke. */
  #keyOf(pass: string): ValueKey {
    const user = pass.slice(pass.indexOf(".") + 1);
    return { user, bundle: "", kind: "pass", name: sha256(pass + this.options.operatorToken) };
  }

  async #pass(request: Request): Promise<Caller | undefined> {
    const text = this.#passCookie.read(request);
    const pass = text ? (await this.store.values.get<Pass>(this.#keyOf(text)))?.value : undefined;
    if (!pass?.credential) return pass;
    const { user, credential, reach } = pass;
    const revoked = await this.store.tokens.revoked(credential.tokenId ? [credential.tokenId] : []);
    return revoked.length === 0 ? this.callers.admit(user, credential, reach) : undefined;
  }

  async #givePass(request: Request): Promise<SetCookies> {
    const { user, credential, reach } = await this.callers.requireUser(request);
    const isRenewal = (await this.#pass(request))?.user === user;
    const text = (isRenewal && this.#passCookie.read(request)) || `${newToken()}.${user}`;
    const expiresAt = Math.floor(
      Math.min(Date.now() + PASS_MS, credential?.expiresAt ?? Number.POSITIVE_INFINITY),
    );
    await this.store.values.set(this.#keyOf(text), { user, credential, reach } satisfies Pass, { expiresAt });
    return [this.#passCookie.write(text)];
  }

  async #dropPass(request: Request): Promise<SetCookies> {
    const text = this.#passCookie.read(request);
    if (!text) return [];
    await this.store.values.delete(this.#keyOf(text));
    return [this.#passCookie.clear()];
  }
}
