// An OTLP/HTTP receiver on loopback. It decodes traces and metrics, sent as protobuf or as JSON.
import { parse } from "protobufjs";

/** The fields of opentelemetry-proto that tests read, under their numbers there. */
const { root } = parse(`
  syntax = "proto3";
  message Value {
    oneof value { string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4; List array_value = 5; }
  }
  message List { repeated Value values = 1; }
  message Pair { string key = 1; Value value = 2; }
  message Resource { repeated Pair attributes = 1; }

  message traces { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
  message ScopeSpans { repeated Span spans = 2; }
  message Span {
    bytes trace_id = 1; bytes span_id = 2; string trace_state = 3; bytes parent_span_id = 4; string name = 5;
    int32 kind = 6; repeated Pair attributes = 9; repeated Event events = 11; Status status = 15;
  }
  message Event { string name = 2; repeated Pair attributes = 3; }
  message Status { string message = 2; int32 code = 3; }

  message metrics { repeated ResourceMetrics resource_metrics = 1; }
  message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scope_metrics = 2; }
  message ScopeMetrics { repeated Metric metrics = 2; }
  message Metric { string name = 1; string unit = 3; Sum sum = 7; Histogram histogram = 9; }
  message Sum { repeated NumberPoint data_points = 1; }
  message NumberPoint { double as_double = 4; repeated Pair attributes = 7; }
  message Histogram { repeated HistogramPoint data_points = 1; }
  message HistogramPoint { fixed64 count = 4; double sum = 5; repeated Pair attributes = 9; }
`);

const plain = (value) => value.arrayValue?.values.map(plain) ?? Object.values(value)[0];
const recordOf = (pairs = []) => Object.fromEntries(pairs.map(({ key, value }) => [key, plain(value)]));
const hex = (id) => (typeof id === "object" ? Buffer.from(id).toString("hex") : id);

function spansOf({ resourceSpans = [] }) {
  return resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap(({ spans }) => spans)
      .map((span) => ({
        ...span,
        traceId: hex(span.traceId),
        spanId: hex(span.spanId),
        parentSpanId: hex(span.parentSpanId),
        attributes: recordOf(span.attributes),
        resource: recordOf(resource.attributes),
      })),
  );
}

function pointsOf({ resourceMetrics = [] }) {
  const metrics = resourceMetrics.flatMap(({ scopeMetrics }) =>
    scopeMetrics.flatMap((scope) => scope.metrics),
  );
  return metrics.flatMap(({ name, unit, sum, histogram }) =>
    (sum ?? histogram).dataPoints.map((point) => ({
      name,
      unit,
      count: point.count,
      sum: point.sum ?? point.asDouble,
      attributes: recordOf(point.attributes),
    })),
  );
}

/**
 * `spans` and `points` grow as data comes, with ids in hex and attributes as objects. `raw()` is every byte that was
 * sent, as text. `env` points `ab` here and makes it send spans at once; metrics come at its exit.
 */
export function startOtlp() {
  const [spans, points, requests] = [[], [], []];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = Buffer.from(await request.arrayBuffer());
      const type = root.lookupType(new URL(request.url).pathname.replace("/v1/", ""));
      const isJson = request.headers.get("content-type") === "application/json";
      const data = isJson ? JSON.parse(body.toString()) : type.toObject(type.decode(body), { longs: Number });
      requests.push({ headers: request.headers, body });
      spans.push(...spansOf(data));
      points.push(...pointsOf(data));
      return new Response(isJson ? "{}" : "", {
        headers: { "content-type": request.headers.get("content-type") },
      });
    },
  });
  return {
    spans,
    points,
    requests,
    raw: () => requests.map(({ body }) => body.toString()).join("\n"),
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: server.url.origin, OTEL_BSP_SCHEDULE_DELAY: "10" },
    [Symbol.dispose]: () => void server.stop(true),
  };
}
