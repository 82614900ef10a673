// Previews of MCP Apps. Each is served from a port of its own, so that it shares an origin with nothing else.
import type { Tool as McpTool, ReadResourceResult } from "@modelcontextprotocol/client";
import { newId } from "../../system/ids.ts";
import type { AppCallRequest, AppNotification, AppPreview, AppRequest } from "../../wire/dev/apps.ts";
import { describeError } from "../../wire/failure.ts";
import { ReplayBuffer } from "../../wire/replay.ts";
import { DevError } from "../error.ts";
import { type AppFrame, serveFrame } from "./app-frame.ts";
import type { DrivenSession } from "./session.ts";

const APP_TYPE = /^text\/html\s*;\s*profile=mcp-app$/i;
const MAX_BINDINGS = 32;

type Terminal = { result: Record<string, unknown> } | { cancelled: string };

/** The second spelling is the extension's older one. */
export function appUriOf({ _meta: meta }: McpTool): string | undefined {
  const uri = Object(meta?.ui).resourceUri ?? meta?.["ui/resourceUri"];
  return typeof uri === "string" && uri.startsWith("ui://") ? uri : undefined;
}

export class AppBinding {
  readonly notifications = new ReplayBuffer<AppNotification>({ maxCount: 2, maxBytes: 0, sizeOf: () => 0 });

  constructor(
    readonly preview: AppPreview,
    readonly session: DrivenSession,
    private readonly tools: McpTool[],
    private readonly frame: AppFrame,
  ) {}

  /** False if the App has had its one terminal notification. */
  settle(terminal: Terminal): boolean {
    if (this.notifications.closed) return false;
    this.notifications.push(
      "result" in terminal
        ? { jsonrpc: "2.0", method: "ui/notifications/tool-result", params: terminal.result }
        : {
            jsonrpc: "2.0",
            method: "ui/notifications/tool-cancelled",
            params: { reason: terminal.cancelled },
          },
    );
    this.notifications.close();
    return true;
  }

  call({ consent, ...call }: AppCallRequest): Promise<unknown> {
    const tool = this.tools.find(({ name }) => name === call.name);
    const { visibility = ["app"] } = Object(tool?._meta?.ui);
    if (!tool || !Array.isArray(visibility) || !visibility.includes("app")) {
      throw new DevError("appRequest", `The server offers its Apps no tool "${call.name}".`);
    }
    return viaSession(this.session.perform({ operation: "tools/call", ...call }));
  }

  close(): void {
    this.notifications.close();
    this.frame.stop();
  }
}

function viaSession<T>(work: Promise<unknown>): Promise<T> {
  return work.catch((error) => Promise.reject(new DevError("appFailed", describeError(error)))) as Promise<T>;
}

async function readApp(
  session: DrivenSession,
  uri: string,
): Promise<{ html: string; mimeType: string; csp: unknown }> {
  const { contents } = await viaSession<ReadResourceResult>(
    session.perform({ operation: "resources/read", uri }),
  );
  const page = contents.find(({ mimeType = "" }) => APP_TYPE.test(mimeType));
  if (!page) throw new DevError("appFailed", `${uri} is not of the type text/html;profile=mcp-app.`);
  const html = "text" in page ? page.text : Buffer.from(page.blob, "base64").toString();
  return { html, mimeType: `${page.mimeType}`, csp: Object(page._meta?.ui).csp };
}

export class Apps {
  readonly #bindings = new Map<string, AppBinding>();

  /** Only a page of `parent`, the Workbench's origin, may show the frame. */
  async bind(
    session: DrivenSession,
    { toolName, input, result }: AppRequest,
    parent: string,
  ): Promise<AppPreview> {
    const tools = await viaSession<McpTool[]>(session.perform({ operation: "tools/list" }));
    const tool = tools.find(({ name }) => name === toolName);
    const uri = tool && appUriOf(tool);
    if (!uri) throw new DevError("appRequest", `The server has no tool "${toolName}" with an App.`);
    const { html, mimeType, csp } = await readApp(session, uri);
    if (session.closed.aborted) throw new DevError("appUnknown", "The MCP session has closed.");

    const frame = serveFrame(html, csp, parent);
    const bindingId = newId("app");
    const preview = { bindingId, resource: { uri, mimeType, csp: frame.csp }, frame: frame.attributes };
    const binding = new AppBinding(preview, session, tools, frame);
    binding.notifications.push({
      jsonrpc: "2.0",
      method: "ui/notifications/tool-input",
      params: { arguments: input },
    });
    if (result) binding.settle({ result });

    this.#bindings.set(bindingId, binding);
    session.closed.addEventListener("abort", () => this.close(bindingId));
    const [oldest = ""] = this.#bindings.keys();
    if (this.#bindings.size > MAX_BINDINGS) this.close(oldest);
    return preview;
  }

  get(id: string): AppBinding {
    const binding = this.#bindings.get(id);
    if (!binding) throw new DevError("appUnknown", `There is no App binding ${id}; it may have been closed.`);
    return binding;
  }

  close(id: string): void {
    this.#bindings.get(id)?.close();
    this.#bindings.delete(id);
  }
}
