// Whether this machine confines commands with Seatbelt. Nothing else in this folder is loaded unless it does.

export const IS_MAC = process.platform === "darwin";

/** The variable is for tests. It runs this backend on Linux, where the library uses bubblewrap in Seatbelt's place. */
export const USES_SEATBELT = IS_MAC || process.env.AB_TEST_SEATBELT === "1";
