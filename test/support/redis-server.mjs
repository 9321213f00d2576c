// The benchmarks share it, so it is compiled with them.
export * from "../../dist/bench/redis-server.js";
