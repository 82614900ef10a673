export default {
  description: "Throws",
  input: { type: "object" },
  run: () => Promise.reject(new Error("Out of order")),
};
