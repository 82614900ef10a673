/** The user that a terminal, the operator's token and the stdio parent act as. */
export const OPERATOR = "operator";

/** Whoever calls without naming a user. Many people share this name, so nothing is remembered under it. */
export const ANONYMOUS = ":anonymous";

/** Many people may be behind these names, so the limits of one user do not apply to them. */
export const isCrowd = (user: string): boolean => user === OPERATOR || user === ANONYMOUS;

/** What a user was let in on, without its secret. It lapses when the token is revoked or the time has come. */
export interface Credential {
  tokenId?: string;
  expiresAt?: number;
}

/** Stored data belongs to a user of a bundle. */
export interface Tenant {
  bundle: string;
  user: string;
}

/** Starts the id of a session whose answers others read. Being in the id, it is known wherever the session is. */
export const PUBLIC_SESSION = "pub";

/** Such a session has none of its user's memories, and never the workspace that their other sessions share. */
export const isPublic = (sessionId: string): boolean => sessionId.startsWith(`${PUBLIC_SESSION}_`);
