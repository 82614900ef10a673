// Passes a host's MCP frames to its plugin's server and back, unchanged, and puts them in the trace on the way.

import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { PARSE_ERROR } from "../../serve/json-rpc.ts";
import { describeError } from "../../wire/failure.ts";
import type { HostName } from "../../wire/hooks.ts";
import { tryParse } from "../../wire/json.ts";
import type { Epoch } from "../project/epoch.ts";
import { pluginServer } from "../project/installs.ts";
import type { McpTap } from "./recorder.ts";
import type { McpSessions } from "./sessions.ts";

interface RelayOptions {
  epoch: Epoch;
  host: HostName;
  server: string;
  /** The host session that it serves, if the dev server started the host. */
  sessionId?: string;
  sessions: McpSessions;
}

interface Peer {
  send(text: string): unknown;
  close(): void;
}

const NOT_JSON = JSON.stringify({
  jsonrpc: "2.0",
  id: null,
  error: { code: PARSE_ERROR, message: "Parse error" },
});

export class HostRelay {
  /** Settles once the server's process has gone. */
  ended: Promise<void> = Promise.resolve();
  readonly #stop = Promise.withResolvers<string>();
  readonly #ready = Promise.withResolvers<(text: string) => void>();

  constructor(private readonly options: RelayOptions) {}

  /** Never rejects. */
  run(peer: Peer): Promise<void> {
    this.ended = this.#relay(peer);
    return this.ended;
  }

  /** Frames that come before the server has started wait, in order. */
  receive(text: string): void {
    void this.#ready.promise.then((pass) => pass(text));
  }

  stop(reason = "the host left"): void {
    this.#stop.resolve(reason);
  }

  async #relay(peer: Peer): Promise<void> {
    const { epoch, host, server, sessionId, sessions } = this.options;
    using _ = epoch.agent.hold();
    const tap = sessions.pluginTap(() => epoch, host, server, "host", sessionId ? { sessionId } : {});
    let transport: Transport | undefined;
    try {
      const { rawTransport } = await import("../../mcp/raw.ts");
      transport = rawTransport(pluginServer(epoch, host, server), (text, type) => tap.see({ type, text }));
      await this.#connect(peer, transport, tap);
    } catch (error) {
      this.stop(describeError(error));
    }
    const reason = await this.#stop.promise;
    peer.close();
    await transport?.close();
    tap.see({ type: "closed", reason });
    tap.close();
  }

  async #connect(peer: Peer, transport: Transport, tap: McpTap): Promise<void> {
    transport.onclose = () => this.stop("its process ended");
    transport.onmessage = (message) => {
      peer.send(JSON.stringify(message));
      tap.see({ type: "frame", direction: "received", message });
    };
    await transport.start();
    tap.see({ type: "opened" });
    this.#ready.resolve((text) => {
      const message = tryParse(text) as JSONRPCMessage | undefined;
      if (message === undefined) return void peer.send(NOT_JSON);
      tap.see({ type: "frame", direction: "sent", message });
      transport.send(message).catch((error) => this.stop(describeError(error)));
    });
  }
}
