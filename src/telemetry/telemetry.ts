// Decides whether OpenTelemetry is wanted. Its SDK is loaded only if it is.
import type { Environment } from "../system/environment.ts";
import type { Log } from "../wire/log.ts";
import type { Variables } from "./otel/content.ts";
import type { Signal, Telemetry } from "./otel/sdk.ts";

function isExported(env: Environment, signal: Signal): boolean {
  const exporters = env[`OTEL_${signal}_EXPORTER`]?.trim();
  if (exporters) return /\botlp\b/i.test(exporters);
  return Boolean(env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`] || env.OTEL_EXPORTER_OTLP_ENDPOINT);
}

/** Disposing of it sends what is left. */
export async function startTelemetry({ env, allowEnv }: Variables, log: Log): Promise<Telemetry | undefined> {
  const signals = (["TRACES", "METRICS"] as const).filter((signal) => isExported(env, signal));
  if (signals.length === 0 || env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return undefined;
  return (await import("./otel/sdk.ts")).startSdk(signals, { env, allowEnv }, log);
}
