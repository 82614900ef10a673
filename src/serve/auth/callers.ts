// Who is calling: the operator, the holder of a user's token, a gateway's end user, or the subject of a JWT.

import { HttpError } from "../../http/error.ts";
import { bearerToken } from "../../http/guards.ts";
import type { Lapses } from "../../sessions/lapses.ts";
import { ANONYMOUS, METRICS, OPERATOR, type TokenStore, type ValueStore } from "../../store/types.ts";
import { isSecret } from "../../system/ids.ts";
import type { Credential } from "../../wire/users.ts";
import { admissionOf, type Claims, isAdmitted, type OidcOptions, realmOf } from "./admission.ts";
import type { JwtOptions, JwtVerifier } from "./jwt.ts";

/** Ours, and the one that Open WebUI sends when it forwards its users. */
const END_USER_HEADERS = ["x-ab-user", "x-openwebui-user-id"];

export interface Caller {
  /** `ANONYMOUS` for a gateway that names nobody. */
  user: string;
  /** For the turns that it starts. The operator has none. */
  credential?: Credential;
  /** The ids of the agents that exist for it, if not all do. */
  reach?: string[];
  /** Calls `listener` if the credential is revoked or expires before `until` aborts. */
  onLapse?(until: AbortSignal, listener: () => void): void;
}

export interface CallerOptions {
  /** Without one, everybody is the operator. */
  operatorToken?: string;
  tokens: TokenStore;
  lapses: Lapses;
  jwt?: JwtOptions;
  /** Its rules hold for the JWTs of the same issuer too. */
  oidc?: OidcOptions;
  values: ValueStore;
}

export class Callers {
  #verifyJwt?: Promise<JwtVerifier>;

  constructor(private readonly options: CallerOptions) {}

  /** Whether everybody is the operator, with no token. */
  get isOpen(): boolean {
    return this.options.operatorToken === undefined;
  }

  /** Admits any valid token, a gateway's that names no end user included. */
  readonly requireCaller = (request: Request): Promise<Caller> => this.#require(request);

  readonly requireUser = (request: Request): Promise<Caller> => this.requireUserAt(request);

  /** A JWT may also have been issued for `resource`, the address that is being called. */
  async requireUserAt(request: Request, resource?: string): Promise<Caller> {
    const caller = await this.#require(request, resource);
    if (caller.user !== ANONYMOUS) return caller;
    throw new HttpError(400, "USER_REQUIRED", `A gateway must name the end user in ${END_USER_HEADERS[0]}.`);
  }

  /** The figures tell of all users' work, so a user's token is not enough. */
  readonly requireMonitor = async (request: Request): Promise<Caller> => {
    const caller = await this.requireCaller(request);
    if (caller.user === OPERATOR || caller.reach?.includes(METRICS)) return caller;
    throw new HttpError(
      403,
      "FORBIDDEN",
      "This takes the operator's token, or one from `ab token create --metrics`.",
    );
  };

  async identify(
    secret: string | undefined,
    headers: Headers,
    resource?: string,
  ): Promise<Caller | undefined> {
    const { operatorToken, tokens, jwt } = this.options;
    if (operatorToken === undefined || isSecret(secret, operatorToken)) return { user: OPERATOR };
    if (!secret) return undefined;
    if (jwt && secret.includes(".")) {
      this.#verifyJwt ??= import("./jwt.ts").then(({ jwtVerifier }) => jwtVerifier(jwt));
      const verified = await (await this.#verifyJwt)(secret, resource);
      if (!verified) return undefined;
      const user = subjectUser(jwt.issuer, verified.subject);
      await this.#requireAdmitted(user, verified.claims);
      return this.admit(user, { expiresAt: verified.expiresAt });
    }
    const token = await tokens.verify(secret);
    if (!token) return undefined;
    const user = token.gateway ? gatewayUser(token.user, headers) : token.user;
    return this.admit(user, { tokenId: token.id, expiresAt: token.expiresAt }, token.reach);
  }

  /** The caller that a stored token or a JWT stands for. */
  admit(user: string, credential: Credential, reach?: string[]): Caller {
    return {
      user,
      credential,
      reach,
      onLapse: (until, listener) => {
        if (!until.aborted)
          until.addEventListener("abort", this.options.lapses.watch(credential, listener, user));
      },
    };
  }

  /** An access token often lacks the claims that the rules name, so a recent sign-in counts too. */
  async #requireAdmitted(user: string, claims: Claims): Promise<void> {
    const { oidc, values } = this.options;
    if (!oidc || URL.parse(`${claims.iss}`)?.href !== new URL(oidc.issuer).href) return;
    if (isAdmitted(oidc.allow, claims) || (await values.get(admissionOf(user, realmOf(oidc))))) return;
    const remedy = `Sign in at ${oidc.publicUrl}, and then try again.`;
    throw new HttpError(
      403,
      "NOT_ADMITTED",
      `The token does not show that you may use this server. ${remedy}`,
    );
  }

  async #require(request: Request, resource?: string): Promise<Caller> {
    const caller = await this.identify(bearerToken(request), request.headers, resource);
    if (caller) return caller;
    throw new HttpError(401, "AUTH_REQUIRED", "Send a valid token as `Authorization: Bearer <token>`.");
  }
}

/** A subject is unique only within its issuer. A sign-in and a JWT of the same subject are the same user. */
export const subjectUser = (issuer: string, subject: string): string => `jwt:${issuer}#${subject}`;

/** A gateway's users have its name in theirs, so that it cannot speak for anybody else's. */
export function gatewayUser(gateway: string, headers: Headers): string {
  const endUser = END_USER_HEADERS.map((name) => headers.get(name)?.trim()).find(Boolean);
  return endUser ? `gateway:${gateway}:${endUser}` : ANONYMOUS;
}
