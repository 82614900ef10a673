// What `ab serve` tells its chat page about signing in.

export interface PageSession {
  /** The identity provider's host, if users can sign in at one. */
  provider?: string;
  /** What the provider calls the user, if the browser has signed in. */
  signedInAs?: string;
}

/** A sign-in that fails comes back to the page with one of these in `#sign-in=`. */
export const SIGN_IN_FAULTS = {
  refused: "That account is not admitted here. Try another, or ask whoever runs this server.",
  cancelled: "The identity provider did not sign you in.",
  stale: "That sign-in took too long, or began in another browser. Try again.",
  failed: "Signing in failed. Try again, or ask whoever runs this server to read its log.",
};

export type SignInFault = keyof typeof SIGN_IN_FAULTS;
