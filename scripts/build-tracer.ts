// Builds the tracer, so that a packed copy of this package needs no compiler:
//   node dist/scripts/build-tracer.js [COMPILER] [OUTPUT]
import { buildTracer, PREBUILT } from "../src/project/tracer.js";
import { findProgram } from "../src/support/machine/programs.js";

const [compiler = findProgram("cc", "gcc", "clang"), output = PREBUILT] = process.argv.slice(2);
if (compiler && process.platform === "linux") buildTracer(compiler, output);
else
  console.warn(
    "The tracer needs Linux and a C compiler. Without it, each trial counts as having read the whole project.",
  );
