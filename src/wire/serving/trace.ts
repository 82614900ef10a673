/** A place in a distributed trace, as W3C Trace Context writes it. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** From the first of these headers, `_meta` objects or messages that has one. The SDK checks its form. */
export function traceContextOf(...carriers: (object | null | undefined)[]): TraceContext | undefined {
  for (const carrier of carriers) {
    const read = (name: string): string | undefined => {
      const value = carrier instanceof Headers ? carrier.get(name) : carrier && Reflect.get(carrier, name);
      return typeof value === "string" ? value : undefined;
    };
    const traceparent = read("traceparent");
    if (traceparent) return { traceparent, tracestate: read("tracestate") };
  }
  return undefined;
}
