// Where users sign in, and who may: the rules of `--oidc-allow`.
import type { ValueKey } from "../../store/types.ts";
import { sha256 } from "../../system/ids.ts";
import { clip } from "../../wire/text.ts";

export const GOOGLE = "https://accounts.google.com";

export interface OidcOptions {
  issuer: string;
  clientId: string;
  clientSecret?: string;
  /** The rules that admit a user. */
  allow: string[];
  scopes: string[];
  publicUrl: URL;
}

/** A sign-in holds only where the same people are admitted, so a change to that signs everybody out. */
export const realmOf = ({ publicUrl, issuer, clientId, allow }: OidcOptions): string =>
  JSON.stringify([publicUrl, issuer, clientId, allow.toSorted()]);

/** The row that exists for as long as the user's last sign-in under these rules lasts. */
export const admissionOf = (user: string, realm: string): ValueKey => ({
  user,
  bundle: "",
  kind: "admission",
  name: sha256(realm),
});

export type Claims = Record<string, unknown>;

/** `*`, `@domain`, an address, or `claim=value`. An `email=` rule would skip the check that the address is verified. */
export const isRule = (text: string): boolean => /^(\*|[^\s@=*]*@[^\s@=*]+|(?!email=)[^\s=]+=.+)$/.test(text);

export const isAdmitted = (rules: string[], claims: Claims): boolean =>
  rules.some((rule) => admits(rule, claims));

/** At many providers anybody can type in any address. Some send the flag as text. */
const verifiedAddress = ({ email, email_verified }: Claims): string | undefined =>
  typeof email === "string" && `${email_verified}` === "true" ? email : undefined;

/** What people call a user. Commands find a user by it, so one that could be somebody else's is marked. */
export function labelOf(claims: Claims): string {
  const claimed = clip(`${claims.email ?? claims.preferred_username ?? claims.sub}`, 200);
  return verifiedAddress(claims) ? claimed : `${claimed} (unverified)`;
}

/** Only ASCII: the Kelvin sign, for one, would become a `k`. */
const lower = (text: string): string => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

function admits(rule: string, claims: Claims): boolean {
  if (rule === "*") return true;
  const equals = rule.indexOf("=");
  if (equals > 0) {
    const values = [claims[rule.slice(0, equals)]].flat();
    return values.some((value) => value !== undefined && `${value}` === rule.slice(equals + 1));
  }
  const [email, wanted] = [lower(verifiedAddress(claims) ?? ""), lower(rule)];
  if (!wanted.startsWith("@")) return email === wanted;
  // A private Google account keeps a company's address after its owner has left. Only the company's own have `hd`.
  return email.endsWith(wanted) && (claims.iss !== GOOGLE || typeof claims.hd === "string");
}
