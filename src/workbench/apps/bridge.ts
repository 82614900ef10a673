// The host's side of the MCP Apps protocol.
import type { CallToolResult } from "@modelcontextprotocol/client";
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { AppNotification } from "../../wire/dev/apps.ts";
import { describeError } from "../../wire/failure.ts";
import { post } from "../client/api.ts";
import { follow } from "../client/follow.ts";
import { cancelOperations, operate } from "../protocol/sessions.ts";
import { newId } from "../ui/ids.ts";
import { appPath, type ShownCall } from "./calls.ts";

/** What the page does for an App. */
export interface AppHost {
  /** Resolves to whether the user agrees to the call. The question is withdrawn if `signal` aborts. */
  consent(name: string, args: unknown, signal: AbortSignal): Promise<boolean>;
  /** Something that passed between the two. */
  note(title: string, value: unknown): void;
}

const NOTES: Record<AppNotification["method"], string> = {
  "ui/notifications/tool-input": "Input sent to the App",
  "ui/notifications/tool-result": "Result sent to the App",
  "ui/notifications/tool-cancelled": "The App was told of the cancellation",
};

export function connectApp(frame: Window, { sessionId, preview }: ShownCall, host: AppHost): AppBridge {
  const path = appPath(preview.bindingId);
  const capabilities = {
    serverTools: {},
    serverResources: {},
    logging: {},
    openLinks: {},
    message: { text: {} },
  };
  const hostContext = { platform: "web", displayMode: "inline" } as const;
  const bridge = new AppBridge(null, { name: "ab Workbench", version: "1" }, capabilities, { hostContext });

  bridge.oncalltool = async ({ name, arguments: args }, { mcpReq: { signal } }) => {
    const requestId = newId("call");
    let ending = "was denied";
    try {
      if (!(await host.consent(name, args, signal))) throw new Error("The user did not allow this call.");
      ending = "failed";
      signal.addEventListener("abort", () => cancelOperations(sessionId, requestId).catch(console.warn));
      const call = { name, arguments: args, requestId, consent: true };
      const { result } = await post<{ result: CallToolResult }>(`${path}/calls`, call);
      host.note(result.isError ? `The App's call of ${name} failed` : `The App called ${name}`, result);
      return result;
    } catch (error) {
      const why = signal.aborted ? {} : { error: describeError(error) };
      host.note(`The App's call of ${name} ${signal.aborted ? "was withdrawn" : ending}`, {
        arguments: args,
        ...why,
      });
      throw error;
    }
  };
  bridge.onreadresource = ({ uri }) => operate(sessionId, { operation: "resources/read", uri });
  bridge.onlistresources = async () => ({
    resources: await operate(sessionId, { operation: "resources/list" }),
  });

  // There is no conversation here for these to join, so they are shown and go no further.
  const noting =
    (title: string) =>
    async (params: unknown): Promise<Record<string, never>> => {
      host.note(title, params);
      return {};
    };
  bridge.onmessage = noting("The App sent a message");
  bridge.onopenlink = noting("The App asked to open a link");
  bridge.onupdatemodelcontext = noting("The App updated the model's context");
  bridge.addEventListener("loggingmessage", noting("The App logged"));

  let stop: (() => void) | undefined;
  bridge.addEventListener("initialized", () => {
    stop?.();
    stop = follow<AppNotification>(`${path}/stream`, {
      onMessage({ method, params }) {
        void bridge.notification({ method, params });
        host.note(NOTES[method], params);
      },
    });
  });
  bridge.onclose = () => stop?.();
  void bridge.connect(new PostMessageTransport(frame, frame));
  return bridge;
}
