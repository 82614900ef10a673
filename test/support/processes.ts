/** False for a process that has ended, even if nobody has collected it yet. */
export function isRunning(pid) {
  const { stdout } = Bun.spawnSync(["ps", "-o", "stat=", "-p", `${pid}`]);
  return /^[^Z]/.test(stdout.toString().trim());
}

/** It lies below those that the kernel gives out for port 0, so another suite's server cannot get it meanwhile. */
export function freePort() {
  for (let triesLeft = 20; ; triesLeft--) {
    try {
      const port = 20_000 + Math.floor(Math.random() * 12_000);
      using listener = Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } });
      return listener.port;
    } catch (error) {
      if (error.code !== "EADDRINUSE" || triesLeft === 0) throw error;
    }
  }
}
