// `ctx.state` and `ctx.sharedState`, as a tool sees them. The parent keeps the values, and holds them to the limits.
import type { StateRequest } from "./messages.ts";

interface State {
  get(key: string): Promise<unknown>;
  set(key: string, value: unknown): Promise<void>;
  delete(key: string): Promise<boolean>;
  update(key: string, change: (value: unknown) => unknown): Promise<unknown>;
}

export function createState(isShared: boolean, ask: (request: StateRequest) => Promise<unknown>): State {
  const read = (key: string): Promise<{ value?: unknown; revision: number }> =>
    ask({ isShared, key, action: "get" }) as ReturnType<typeof read>;

  async function write(key: string, value: unknown, revision?: number): Promise<boolean> {
    const change =
      value === undefined ? { action: "delete" as const } : { action: "set" as const, json: jsonOf(value) };
    return Boolean(await ask({ isShared, key, revision, ...change }));
  }

  return {
    get: async (key) => (await read(key)).value,
    set: async (key, value) => void (await write(key, value)),
    delete: (key) => write(key, undefined),
    async update(key, change) {
      // A round is lost only to another call's write, so one of them always succeeds.
      while (true) {
        const { value, revision } = await read(key);
        const next = await change(value);
        if ((next === undefined && value === undefined) || (await write(key, next, revision))) return next;
      }
    },
  };
}

/** Refuses what JSON would lose in silence. */
function jsonOf(value: unknown): string {
  return JSON.stringify(value, (_, item) => {
    const isLost =
      ["function", "symbol"].includes(typeof item) ||
      [Map, Set, Promise].some((type) => item instanceof type) ||
      (typeof item === "number" && !Number.isFinite(item));
    if (!isLost) return item;
    throw new Error(
      `state holds only JSON, and not ${typeof item === "number" ? item : `a ${item.constructor.name}`}`,
    );
  });
}
