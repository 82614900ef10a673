import { expect, test } from "bun:test";
import { onBoth } from "./databases.ts";

onBoth("checkpoints", ({ open }) => {
  test("they come back whole and in order, and exist only while their session does", async () => {
    const { sessions, checkpoints } = await open();
    await sessions.create({ id: "s", bundle: "b", user: "u", title: "", createdAt: 0, updatedAt: 0 });
    const at = (sequence, path) => ({ sequence, folder: "/p", changes: [{ path, skip: "large" }] });
    const all = [at(1, "a"), at(7, "z\n"), at(7, "文")];
    const contents = { empty: Buffer.alloc(0), binary: Buffer.from([0, 1, 255]) };
    const write = async () => {
      for (const checkpoint of all) await checkpoints.add("s", checkpoint);
      for (const file of [...Object.entries(contents), ["empty", contents.empty]])
        await checkpoints.keep("s", ...file);
    };
    await write();
    expect(await checkpoints.since("s", 7)).toEqual(all.slice(1));
    for (const digest in contents) expect(await checkpoints.content("s", digest)).toEqual(contents[digest]);

    await sessions.delete("s");
    await write();
    expect(await checkpoints.since("s", 0)).toEqual([]);
    await expect(checkpoints.content("s", "binary")).rejects.toThrow("no copy");
  });
});
