// The proxy never sees a connection to the sandbox's own loopback, so one that failed is known only by what was printed.

const REFUSED = /ECONNREFUSED|Connection refused|Failed to connect to|Couldn't connect/;
const ADDRESS = /\b(localhost|127\.0\.0\.1)(?::| port |', port=)(\d{1,5})\b/;

export function noteAboutLoopback(command: string, output: string): string | undefined {
  const [, host, port] = (REFUSED.test(output) && ADDRESS.exec(`${output}\n${command}`)) || [];
  if (!host) return undefined;
  return (
    `${host}:${port} is on the sandbox's own loopback. ` +
    `If the server runs outside, the operator can permit it with --allow-net ${host}:${port}.`
  );
}
