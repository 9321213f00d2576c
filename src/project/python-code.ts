// Python source without what Python itself passes over, so that a comment or a blank line costs no training.

/** A string, a line that is carried on, a comment, a line's end, or a run of anything else. */
const TOKEN =
  /"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''|"(?:\\[\s\S]|[^\\"\n])*"|'(?:\\[\s\S]|[^\\'\n])*'|\\\n|#[^\n]*|\n|[^"'#\\\n]+/y;
/** In the first two lines, these comments choose the interpreter and the encoding. */
const MEANINGFUL = /^#!|coding[:=]/;
const LONGEST_SOURCE = 2 ** 20;

/** From Python 3.12 on, a field of an f-string may hold the string's own quotes, and then it does not end there. */
function endsInField(text: string): boolean {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    if (depth > 0 && text[at] === "#" && text[at - 1] !== ":") return true;
    if (depth > 0 && /["']/.test(text[at])) at = Math.max(at, text.indexOf(text[at], at + 1));
    else if (depth === 0 && text.startsWith("{{", at)) at++;
    else if (text[at] === "{") depth++;
    else if (text[at] === "}" && depth > 0) depth--;
  }
  return depth > 0;
}

/** Source that is not understood comes back whole. `source` holds one byte in each character. */
export function withoutComments(source: string): string {
  if (source.length > LONGEST_SOURCE) return source;
  const text = `${source.replace(/\r\n?/g, "\n")}\n`;
  const lines: string[] = [];
  let [line, number] = ["", 1];
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length; ) {
    const token = TOKEN.exec(text)?.[0];
    if (token === undefined) return source;
    if (/^["']/.test(token) && /\b(r?[ft]|[ft]r)$/i.test(line.slice(-3)) && endsInField(token)) return source;
    if (token === "\n") {
      if (/[^ \t]/.test(line)) lines.push(line.replace(/(?<![ \t])[ \t]+$/, ""));
      [line, number] = ["", number + 1];
    } else if (token[0] !== "#" || (number <= 2 && MEANINGFUL.test(token))) line += token;
  }
  return lines.join("\n");
}
