// Loaded before each script of script.ts, so that an error which the user can fix comes without a stack.
import { InputError } from "../errors.js";

process.on("uncaughtException", (error) => {
  console.error(error instanceof InputError ? error.message : error);
  process.exit(error instanceof InputError ? 2 : 1);
});
