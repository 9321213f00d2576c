// Plain text as LaTeX in ASCII, which every engine sets alike without a font package.
import { oneLine } from "../wording.js";

const GREEK =
  "α alpha β beta γ gamma δ delta ε varepsilon ϵ epsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu µ mu ν nu ξ xi " +
  "π pi ρ rho σ sigma τ tau υ upsilon φ varphi ϕ phi χ chi ψ psi ω omega Γ Gamma Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi " +
  "Σ Sigma Φ Phi Ψ Psi Ω Omega";
const OPERATORS =
  "± pm × times · cdot ≤ leq ≥ geq ≠ neq ≈ approx → rightarrow ← leftarrow ↑ uparrow ↓ downarrow ∞ infty";
const LETTERS = "ß ss æ ae Æ AE œ oe Œ OE ø o Ø O ł l Ł L ı i § S … ldots © copyright";

function commands(pairs: string, wrap: (command: string) => string): [string, string][] {
  return [...pairs.matchAll(/(\S) (\w+)/g)].map(([, character, name]) => [character, wrap(`\\${name}`)]);
}

const REPLACEMENTS = new Map<string, string>([
  ...commands(`${GREEK} ${OPERATORS}`, (command) => `$${command}$`),
  ...commands(LETTERS, (command) => `{${command}}`),
  ...[..."#$%&_{}"].map((character): [string, string] => [character, `\\${character}`]),
  // After \\ or a rule, these would be read as its arguments.
  ...[..."[]*"].map((character): [string, string] => [character, `{${character}}`]),
  ...Object.entries({
    "\\": "\\textbackslash{}",
    "^": "\\textasciicircum{}",
    "~": "\\textasciitilde{}",
    "<": "\\textless{}",
    ">": "\\textgreater{}",
    "|": "\\textbar{}",
    '"': "\\texttt{\\char34}",
    "`": "\\texttt{\\char18}",
    "†": "$^\\dagger$",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "‘": "{`}",
    "’": "'",
    "“": "{``}",
    "”": "''",
    "²": "$^2$",
    "³": "$^3$",
    "°": "$^\\circ$",
    "\u00a0": "~",
  }),
]);

/** Combining marks, and the commands that draw them. */
const ACCENTS = new Map(
  [..."\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"].map((mark, at) => [
    mark,
    "`'^~=u.\"rHvc"[at],
  ]),
);

function escapeCharacter(character: string): string {
  const replacement = REPLACEMENTS.get(character);
  if (replacement !== undefined) return replacement;
  if (character <= "~") return character;
  const [letter, mark, ...more] = character.normalize("NFD");
  if (/[A-Za-z]/.test(letter) && ACCENTS.has(mark) && more.length === 0) return `\\${ACCENTS.get(mark)}{${letter}}`;
  // pdfLaTeX stops at a character that it has no font for.
  return `{[}U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}{]}`;
}

export function escapeLatex(text: string): string {
  // Each hyphen but the last of a run is closed off, or --flag would be set with a dash.
  return oneLine(text)
    .normalize("NFC")
    .replace(/./gu, (character, at: number, all: string) =>
      character === "-" && all[at + 1] === "-" ? "-{}" : escapeCharacter(character),
    );
}
