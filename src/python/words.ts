// Words for the commands of sweeps that no file describes.

/** Keeps what would be one of our macros as text. */
export function literal(word: string): string {
  return word.replace(/\$\{(seed|trial|output_dir|checkpoint_dir|fold|after_step|until_step)\}/g, "$$$&");
}
