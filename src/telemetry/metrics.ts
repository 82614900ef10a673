// Counts what happens, in Prometheus's text format. No label holds a user, a session or anything that one typed.
import type { Observer } from "../agent/observer.ts";

const COUNTERS = {
  ab_turns_total: "Turns that have ended, by outcome.",
  ab_tool_calls_total: "Tool calls that have ended, by outcome.",
  ab_model_retries_total: "Model calls that failed and were tried again.",
  ab_tokens_total: "Tokens of all model calls, by kind.",
};

const TURN_SECONDS = [0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300];
const OUTCOMES = { "assistant.final": "answered", "session.interrupted": "interrupted", error: "failed" };

export class Metrics {
  readonly #counts = new Map<string, number>();

  readonly observer: Observer = {
    turn: () => {
      const started = performance.now();
      return (end) => {
        // A turn that is handed to another process ends there.
        if (!end) return;
        const isIncomplete = end.type === "assistant.final" && end.stop;
        this.#add(`ab_turns_total{outcome="${isIncomplete ? "incomplete" : OUTCOMES[end.type]}"}`);
        this.#time((performance.now() - started) / 1000);
      };
    },
    model: (call) => () => {
      this.#add('ab_tokens_total{kind="input"}', call.usage.inputTokens);
      this.#add('ab_tokens_total{kind="output"}', call.usage.outputTokens);
    },
    retry: () => void this.#add("ab_model_retries_total"),
    tool: () => (end) => {
      const ran = !end || end.result.isError ? "failed" : "succeeded";
      this.#add(`ab_tool_calls_total{outcome="${end?.denial ? "denied" : ran}"}`);
    },
  };

  /** `gauges` maps a name to its help text and its value now. */
  render(gauges: Record<string, [help: string, value: number]>): string {
    const family = (name: string, type: string, help: string): string[] => [
      `# HELP ${name} ${help}`,
      `# TYPE ${name} ${type}`,
      ...[...this.#counts].flatMap(([series, value]) =>
        series.startsWith(name) ? `${series} ${value}` : [],
      ),
    ];
    const lines = [
      ...Object.entries(COUNTERS).flatMap(([name, help]) => family(name, "counter", help)),
      ...family("ab_turn_duration_seconds", "histogram", "From a prompt to the end of its turn."),
      ...Object.entries(gauges).flatMap(([name, [help, value]]) => [
        ...family(name, "gauge", help),
        `${name} ${value}`,
      ]),
    ];
    return `${lines.join("\n")}\n`;
  }

  #time(seconds: number): void {
    for (const bound of TURN_SECONDS) {
      this.#add(`ab_turn_duration_seconds_bucket{le="${bound}"}`, Number(seconds <= bound));
    }
    this.#add('ab_turn_duration_seconds_bucket{le="+Inf"}');
    this.#add("ab_turn_duration_seconds_sum", seconds);
    this.#add("ab_turn_duration_seconds_count");
  }

  #add(series: string, amount = 1): void {
    this.#counts.set(series, (this.#counts.get(series) ?? 0) + amount);
  }
}
