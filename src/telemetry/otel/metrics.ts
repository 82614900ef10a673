// No attribute of a metric holds a user, a session or anything that one typed.
import type { Histogram, Meter } from "@opentelemetry/api";
import type { Observer } from "../../agent/observer.ts";
import { modelOperation, type Operation, toolOperation, turnOperation } from "./conventions.ts";

// The conventions' own boundaries.
const SECONDS = Array.from({ length: 14 }, (_, power) => 0.01 * 2 ** power);
const TOKENS = Array.from({ length: 14 }, (_, power) => 4 ** power);

function timed<Outcome>(histogram: Histogram, operation: Operation<Outcome>): (outcome?: Outcome) => void {
  const started = performance.now();
  return (outcome) => {
    const attributes = { ...operation.attributes, "error.type": operation.errorType(outcome) };
    const known = Object.entries(attributes).filter(([, value]) => value !== undefined);
    histogram.record((performance.now() - started) / 1000, Object.fromEntries(known));
  };
}

export function metricsObserver(meter: Meter): Observer {
  const histogram = (name: string, unit: string, explicitBucketBoundaries: number[]): Histogram =>
    meter.createHistogram(name, { unit, advice: { explicitBucketBoundaries } });
  const turns = histogram("gen_ai.invoke_agent.duration", "s", SECONDS);
  const calls = histogram("gen_ai.client.operation.duration", "s", SECONDS);
  const tools = histogram("gen_ai.execute_tool.duration", "s", SECONDS);
  const tokens = histogram("gen_ai.client.token.usage", "{token}", TOKENS);
  const cost = meter.createCounter("ab.cost", { unit: "{USD}" });

  return {
    turn: (turn) => timed(turns, turnOperation(turn)),
    tool: (tool) => timed(tools, toolOperation(tool)),
    model(call) {
      const operation = modelOperation(call);
      const { attributes } = operation;
      const stop = timed(calls, operation);
      return (reply) => {
        stop(reply);
        const { inputTokens, outputTokens, costUsd } = call.usage;
        if (inputTokens) tokens.record(inputTokens, { ...attributes, "gen_ai.token.type": "input" });
        if (outputTokens) tokens.record(outputTokens, { ...attributes, "gen_ai.token.type": "output" });
        if (costUsd) cost.add(costUsd, attributes);
      };
    },
  };
}
