// Every way in which the dev server refuses a request.

export const DEV_ERRORS = {
  notJson: ["AB8001", 400],
  foreignOrigin: ["AB8003", 403],
  badToken: ["AB8004", 403],
  noSuchPath: ["AB8007", 404],
  wrongMethod: ["AB8007", 405],
  internal: ["AB8007", 500],
  foreignHost: ["AB8008", 400],
  wrongMediaType: ["AB8009", 415],
  bodyTooLarge: ["AB8010", 413],
  projectRequest: ["AB8011", 400],
  skillUnknown: ["AB8012", 404],
  toolsUnavailable: ["AB8013", 409],

  mcpUnknown: ["AB8015", 404],
  mcpRequest: ["AB8016", 400],
  mcpCursorAhead: ["AB8017", 409],
  mcpEpochGone: ["AB8018", 409],
  mcpOpenFailed: ["AB8019", 400],
  mcpOperationFailed: ["AB8019", 502],
  proxyForbidden: ["AB8020", 403],

  appRequest: ["AB8021", 400],
  appUnknown: ["AB8022", 404],
  appFailed: ["AB8023", 502],

  logCursor: ["AB8091", 400],
  logCursorAhead: ["AB8092", 409],
  logClosed: ["AB8093", 503],

  runUnknown: ["AB8201", 404],
  runRequest: ["AB8203", 400],
  runGeneration: ["AB8204", 409],

  invocationUnknown: ["AB8231", 404],
  noEpoch: ["AB8232", 409],
  /** Reported in an invocation's `diagnostics`: a failed run still answers 200. */
  invocationFailed: ["AB8236", 200],
  invocationRequest: ["AB8237", 400],
  fixtureUnknown: ["AB8238", 400],
  invocationFinal: ["AB8256", 409],

  traceCursor: ["AB8240", 400],
  traceCursorAhead: ["AB8241", 409],
  traceClosed: ["AB8242", 503],

  receiptForbidden: ["AB8247", 403],
  receiptRequest: ["AB8248", 400],
  receiptTooLarge: ["AB8249", 413],

  callRequest: ["AB8270", 400],
  callUnknown: ["AB8271", 404],

  evalRequest: ["AB8280", 400],
  evalUnknown: ["AB8281", 404],
  evalState: ["AB8282", 409],
  evalUnsavable: ["AB8283", 409],

  noPty: ["AB8260", 503],
  sessionRequest: ["AB8261", 400],
  sessionState: ["AB8261", 409],
  sessionTooLarge: ["AB8261", 413],
  sessionUnknown: ["AB8262", 404],
  sessionLaunch: ["AB8263", 409],
  sessionLimit: ["AB8264", 409],
  sessionsClosed: ["AB8265", 503],
  badDevSession: ["AB8266", 400],
} as const satisfies Record<string, readonly [code: string, status: number]>;

export type DevErrorName = keyof typeof DEV_ERRORS;

export interface DevDiagnostic {
  code: string;
  message: string;
}

/** The body of every refusal. */
export interface DevErrorReply {
  diagnostic: DevDiagnostic;
}
