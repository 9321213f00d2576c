// A shell gives a pipeline the status of its last program, so `train | tee log` ends well when `train` crashes.
// `pipefail` is no cure: dash lacks it, and it fails `yes | train`. So each program before a pipe tells its own status.
import type { Launch } from "../../src/task/task.js";

const SHELL = /(^|\/)(ba|da|k|z)?sh$/;
/** 141 is SIGPIPE: the reader had had enough. */
const TELL = `trap 's=$?; case $s in 0|141) ;; *) printf "{\\"note\\":\\"piped\\",\\"value\\":%s}\\n" $s >> "$SWEEP_HOOK_FILE";; esac' EXIT;`;
/** Scripts that look after their pipes themselves, and syntax that is not followed here. */
const LEFT_ALONE = /pipefail|pipestatus|<<|\[\[|\(\(|\bcase\s.*\sin\s|"[^"]*\$\([^)]*"/i;
const TOKEN =
  /#.*|\|[|&]?|&&|&(?!>)|[;\n)]|[$<>]?\(|(?:\\[\s\S]|"(?:\\[\s\S]|[^"\\])*"|'[^']*'|`[^`]*`|\$\{[^}]*\}|[<>]&|&>|>\||(?![$<>]\()[^\s;&|()])+/g;
const SEPARATOR = /^(\|\||&&|[;&\n]|do|then|else)$/;
const FORGIVING = /^\|\|[\s\\]*(true|:|echo)(?!\w)/;
const OPENER = /^([$<>]?\(|\{|for|while|until|if)$/;
const CLOSER = /^(\)|\}|done|fi)$/;
/** These only show or filter something, and a status of 1 may mean that they found nothing. */
const UTILITY =
  /^(yes|echo|printf|cat|tee|[ef]?grep|rg|sed|awk|head|tail|sort|uniq|cut|tr|wc|diff|ls\w*|find|which|ps|df|du|free|git|pip3?|nvidia-smi)\s/;
const SCRIPT = /\.(py|[cm]?[jt]s|sh|R|jl|rb|pl|lua)\b|\s-m\s(?!pip\b)|^\.\//;

/** The command that is being read, at one depth of brackets and blocks. */
interface Level {
  start?: number;
  /** Whether the script itself uses its outcome, as a condition or for its text. */
  isUsed: boolean;
  isCondition?: boolean;
  /** How many marks there were when its list of `&&` and `||` began. */
  marked: number;
}

/** Whether `stage` does the trial's work, given the text after its pipe. */
function isWork(stage: string, rest: string): boolean {
  const isLast = !/(;|&&|\n)\s*\S/.test(rest);
  const [, next] = /^[\s\\]*(\w*)/.exec(rest) as string[];
  // `head` closes the pipe, of which Python dies with a status of 1.
  return !UTILITY.test(`${stage} `) && (isLast || next === "tee" || (next !== "head" && SCRIPT.test(stage)));
}

export function watchPipes(script: string): string {
  if (!script.includes("|") || LEFT_ALONE.test(script)) return script;
  const levels: Level[] = [{ isUsed: false, marked: 0 }];
  const marks: [index: number, text: string][] = [];
  for (const { 0: token, index } of script.matchAll(TOKEN)) {
    const level = levels.at(-1);
    if (!level) return script;
    const { start, isUsed, isCondition } = level;
    const isSyntax = start === undefined || /^([$<>]?\(|\)|\|\||&&|[;&\n])$/.test(token);
    if (token === "|" || token === "|&") {
      const stage = script.slice(start ?? index, index);
      if (start !== undefined && !isUsed && !isCondition && isWork(stage, script.slice(index + token.length)))
        marks.push([start, `( ${TELL} `], [index, " ) "]);
      level.start = undefined;
    } else if (isSyntax && SEPARATOR.test(token)) {
      level.start = undefined;
      if (token === "||" && FORGIVING.test(script.slice(index))) marks.length = level.marked;
      if (token !== "||" && token !== "&&") level.marked = marks.length;
      if (token === "do" || token === "then") level.isCondition = false;
    } else if (isSyntax && token === "elif") level.isCondition = true;
    else if (isSyntax && CLOSER.test(token)) levels.pop();
    else if (!/^(#.*|!|\\\n)$/.test(token)) {
      // The body of a function, which follows its `()`, begins a command.
      const opens = (isSyntax || /\(\)\s*$/.test(script.slice(0, index))) && OPENER.test(token);
      level.start ??= index;
      const isInner = isUsed || isCondition === true || /^.\($/.test(token);
      if (opens) levels.push({ isUsed: isInner, marked: marks.length, isCondition: /^(while|until|if)$/.test(token) });
    }
  }
  if (levels.length !== 1) return script;
  return marks
    .sort(([a], [b]) => b - a)
    .reduce((text, [index, mark]) => text.slice(0, index) + mark + text.slice(index), script);
}

/** The arguments of a command that may be `sh -c SCRIPT`. A shell behind `ssh` or `docker` could not reach the hook's file. */
export function withPipesWatched({ program, args, readers }: Launch): string[] {
  const words = [program, ...args];
  const shell = words.findIndex((word) => !/(^|\/)env$|^\w+=/.test(word));
  const script = words.findIndex((word, index) => index > shell && !word.startsWith("-"));
  const isLine = readers && SHELL.test(words[shell] ?? "") && /^-[a-z]*c[a-z]*$/.test(words[script - 1] ?? "");
  return isLine ? args.with(script - 1, watchPipes(words[script])) : args;
}
