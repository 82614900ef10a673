// Sets the SDK up from the standard variables. The exporters read their own; the SDK leaves the rest to its caller.
import { DiagLogLevel, diag } from "@opentelemetry/api";
import { getNumberFromEnv, getStringFromEnv, setGlobalErrorHandler } from "@opentelemetry/core";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  type Sampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import type { Observer } from "../../agent/observer.ts";
import { VERSION } from "../../system/self.ts";
import { within } from "../../system/waiting.ts";
import { describeError } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { contentCapture, type Variables } from "./content.ts";
import { metricsObserver } from "./metrics.ts";
import { spansObserver } from "./spans.ts";

export interface Telemetry extends AsyncDisposable {
  observers: Observer[];
}

export type Signal = "TRACES" | "METRICS";

const FLUSH_MS = 2000;
const QUIET_MS = 60_000;

const EXPORTERS = {
  "http/protobuf": { Traces: ProtobufTraces, Metrics: ProtobufMetrics },
  "http/json": { Traces: JsonTraces, Metrics: JsonMetrics },
};

type Exporters = (typeof EXPORTERS)[keyof typeof EXPORTERS];

/** The specification has a bad value ignored. */
function positive(name: string): number | undefined {
  const value = getNumberFromEnv(name);
  return value && value > 0 ? value : undefined;
}

/** The variables may be meant for another program in this shell, so they do not keep `ab` from starting. */
function exportersFor(signal: Signal, log: Log): Exporters | undefined {
  const own = getStringFromEnv(`OTEL_EXPORTER_OTLP_${signal}_PROTOCOL`);
  const protocol = (own ?? getStringFromEnv("OTEL_EXPORTER_OTLP_PROTOCOL") ?? "http/protobuf").trim();
  if (Object.hasOwn(EXPORTERS, protocol)) return EXPORTERS[protocol as keyof typeof EXPORTERS];
  const remedy = "use http/protobuf, which a collector takes on port 4318";
  log("warn", `OpenTelemetry ${signal.toLowerCase()} are off: ab does not speak ${protocol}; ${remedy}`);
  return undefined;
}

function sampler(): Sampler {
  const name = getStringFromEnv("OTEL_TRACES_SAMPLER")?.trim() ?? "parentbased_always_on";
  const ratios: Record<string, number | undefined> = {
    always_off: 0,
    traceidratio: getNumberFromEnv("OTEL_TRACES_SAMPLER_ARG"),
  };
  const root = new TraceIdRatioBasedSampler(ratios[name.replace("parentbased_", "")] ?? 1);
  return name.startsWith("parentbased_") ? new ParentBasedSampler({ root }) : root;
}

function tracerProvider(resource: Resource, { Traces }: Exporters): TracerProvider {
  const processor = new BatchSpanProcessor({
    exporter: new Traces(),
    scheduledDelayMillis: positive("OTEL_BSP_SCHEDULE_DELAY"),
    exportTimeoutMillis: positive("OTEL_BSP_EXPORT_TIMEOUT"),
    maxQueueSize: positive("OTEL_BSP_MAX_QUEUE_SIZE"),
    maxExportBatchSize: positive("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),
  });
  const spanLimits = { attributeValueLengthLimit: positive("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT") };
  return new TracerProvider({ resource, sampler: sampler(), spanLimits, spanProcessors: [processor] });
}

function meterProvider(resource: Resource, { Metrics }: Exporters): MeterProvider {
  const exportIntervalMillis = positive("OTEL_METRIC_EXPORT_INTERVAL");
  const reader = new PeriodicExportingMetricReader({ exporter: new Metrics(), exportIntervalMillis });
  return new MeterProvider({ resource, readers: [reader] });
}

export function startSdk(signals: Signal[], variables: Variables, log: Log): Telemetry {
  const { env } = variables;
  // The SDK looks only among the process's own variables, and these may come from --env-file.
  for (const name in env) if (name.startsWith("OTEL_")) process.env[name] = env[name];

  let quietUntil = 0;
  function warn(problem: unknown): void {
    if (Date.now() < quietUntil) return;
    quietUntil = Date.now() + QUIET_MS;
    log("warn", `OpenTelemetry: ${describeError(problem)}`);
  }
  setGlobalErrorHandler(warn);
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);

  // Without an id of its own, each replica's sums would overwrite the others'.
  const own = {
    "service.name": "ab",
    "service.version": VERSION,
    "service.instance.id": crypto.randomUUID(),
  };
  const resource = defaultResource()
    .merge(resourceFromAttributes(own))
    .merge(detectResources({ detectors: [envDetector] }));
  const forTraces = signals.includes("TRACES") ? exportersFor("TRACES", log) : undefined;
  const forMetrics = signals.includes("METRICS") ? exportersFor("METRICS", log) : undefined;
  const traces = forTraces && tracerProvider(resource, forTraces);
  const metrics = forMetrics && meterProvider(resource, forMetrics);

  return {
    observers: [
      ...(traces ? [spansObserver(traces.getTracer("ab", VERSION), contentCapture(variables))] : []),
      ...(metrics ? [metricsObserver(metrics.getMeter("ab", VERSION))] : []),
    ],
    async [Symbol.asyncDispose]() {
      const flushed = Promise.all([traces, metrics].map((provider) => provider?.shutdown().catch(warn)));
      if (!(await within(FLUSH_MS, flushed)))
        warn(`the collector did not take the last data in ${FLUSH_MS / 1000} s`);
    },
  };
}
