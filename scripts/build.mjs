// Compiles src/ and workers/ into dist/, and bundles the dashboard's page.
import { spawnSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const { status } = spawnSync("tsc", { stdio: "inherit", shell: process.platform === "win32" });
if (status !== 0) process.exit(status ?? 1);
await build({
  entryPoints: ["main.tsx", "style.css", "index.html"].map((name) => `src/ui/client/${name}`),
  outdir: "dist/src/ui/client",
  bundle: true,
  minify: true,
  format: "esm",
  loader: { ".html": "copy" },
  external: ["/figures.ttf"],
});
chmodSync("dist/src/cli/main.js", 0o755);
process.exitCode = spawnSync(process.execPath, ["dist/scripts/build-tracer.js"], { stdio: "inherit" }).status ?? 1;
