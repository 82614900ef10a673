/** What the operator adds to a bundle's `network`. */
export interface NetworkGrants {
  /** Hosts, which alone may have private addresses. */
  allowed: string[];
  /** Ports of the sandbox's that appear on the machine's loopback. */
  published: number[];
}

/** Who a conversation's commands may reach through the proxy. */
export interface HostRules extends Pick<NetworkGrants, "allowed"> {
  /** The bundle's list of hosts. True for any public host. */
  listed: string[] | true;
}

/** Whoever follows a conversation's commands. */
export interface Audience {
  /** Undefined if nobody answers. */
  confirm(question: string): Promise<boolean | undefined>;
  /** Called when a host is refused, and nobody was asked about it. */
  onUnasked(): void;
  /** Tells the model and the operator why a connection failed, which most programs do not. */
  report(problem: string): void;
}

/** The authorities that commands trust. */
export interface Certificates {
  pem: string;
  /** The variables that are to name its file. */
  variables: string[];
}

/** Joins one sandbox's network namespace to `ab`. It holds nothing until the sandbox has started. */
export interface Bridge {
  /** What leads commands to the proxy. */
  variables: Record<string, string>;
  /** What goes before the shell's command line. `pass` gives the number that a descriptor has there. */
  command(pass: (fd: number) => number): string[];
  /** Takes the messages on the sandbox's IPC channel. */
  receive(message: unknown, sandbox: Pick<Bun.Subprocess, "send">, handle?: unknown): void;
  /** How many processes it leaves in the sandbox. */
  processes: number;
  close(): void;
}
