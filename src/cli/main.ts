#!/usr/bin/env node
import { CommanderError } from "commander";
import { InputError } from "../support/errors.js";
import { loadProgram } from "./program.js";

const program = await loadProgram(process.argv[2]);

// A reader that has had enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit();
  console.error(`error: cannot write the output: ${error.message}`);
  process.exit(2);
});
// Ctrl-C ends `tee` too, and a terminal may close, while trials are still saving.
process.stderr.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof InputError || (error instanceof Error && "syscall" in error)) {
    // A system call's error names its cause and its file, and is no fault of this program.
    console.error(`error: ${error.message}`);
    process.exitCode = 2;
  } else {
    throw error;
  }
}
