// One of `constraints`, parsed by jsep and turned into a function of a configuration. Nothing is evaluated as code.
// It reads the operators of JavaScript and of Python, but converts no types: `"2" < 3` is an error.
import jsep from "jsep";
import { InputError, type Location, messageOf, suggestion } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import { type Point, plain } from "./axis.js";

/** Undefined where the value depends on a parameter that is absent. */
type Term = (point: Point) => Json | undefined;

jsep.addBinaryOp("or", jsep.binary_ops["||"]);
jsep.addBinaryOp("and", jsep.binary_ops["&&"]);
jsep.addBinaryOp("in", jsep.binary_ops["<"]);
jsep.addBinaryOp("not in", jsep.binary_ops["<"]);
jsep.addUnaryOp("not");
jsep.addLiteral("True", true);
jsep.addLiteral("False", false);
jsep.addLiteral("None", null);

/** Allows for rounding, so that 0.1 + 0.2 is at most 0.3. */
function isClose(a: number, b: number): boolean {
  return a === b || Math.abs(a - b) <= 1e-14 * Math.min(Math.abs(a), Math.abs(b));
}

function isEqual(a: Json, b: Json): boolean {
  return typeof a === "number" && typeof b === "number" ? isClose(a, b) : canonicalJson(a) === canonicalJson(b);
}

const ON_NUMBERS = new Map<string, (a: number, b: number) => Json>([
  ["+", (a, b) => a + b],
  ["-", (a, b) => a - b],
  ["*", (a, b) => a * b],
  ["/", (a, b) => a / b],
  ["%", (a, b) => a % b],
  ["**", (a, b) => a ** b],
  ["<", (a, b) => a < b && !isClose(a, b)],
  [">", (a, b) => a > b && !isClose(a, b)],
  ["<=", (a, b) => a < b || isClose(a, b)],
  [">=", (a, b) => a > b || isClose(a, b)],
]);

const OF_ONE_NUMBER = ["abs", "ceil", "floor", "log", "log2", "log10", "sqrt"] as const;
const FUNCTIONS = [...OF_ONE_NUMBER, "min", "max"] as const;

function dottedName(node: jsep.CoreExpression): string | undefined {
  if (node.type === "Identifier") return node.name;
  if (node.type !== "MemberExpression" || node.computed) return undefined;
  const group = dottedName(node.object as jsep.CoreExpression);
  return group && `${group}.${node.property.name}`;
}

/** Applies `operation` once all the terms have values. */
function strictly(terms: Term[], operation: (...values: Json[]) => Json): Term {
  return (point) => {
    const values = terms.map((term) => term(point));
    return values.includes(undefined) ? undefined : operation(...(values as Json[]));
  };
}

export class Rule {
  /** The axes that it names. */
  readonly axes: number[] = [];
  private readonly term: Term;

  constructor(
    readonly expression: string,
    readonly location: Location,
    private readonly names: string[],
    private readonly whyUnknown: (name: string, names: string[]) => string,
  ) {
    let tree: jsep.Expression;
    try {
      tree = jsep(expression);
    } catch (error) {
      const hint = /(?<![=!<>])=(?!=)/.test(expression) ? " To compare, write ==." : "";
      this.fail(`cannot be read: ${messageOf(error)}.${hint}`);
    }
    this.term = this.compile(tree);
    if (this.axes.length === 0) this.fail("names no parameter.");
  }

  /** A rule that depends on an absent parameter does not apply, and so holds. */
  holds(point: Point): boolean {
    const value = this.term(point);
    if (value === undefined || typeof value === "boolean") return value !== false;
    return this.fail(`gives ${JSON.stringify(value)}, not true or false. Compare it with something.`);
  }

  private fail(reason: string): never {
    throw new InputError(`the constraint "${this.expression}" ${reason}`, this.location);
  }

  private number(value: Json, operator: string): number {
    if (typeof value === "number") return value;
    const hint = typeof value === "boolean" ? " Join comparisons with &&, as in 1 < x && x < 5." : "";
    return this.fail(`applies ${operator} to ${JSON.stringify(value)}, which is not a number.${hint}`);
  }

  private truth(value: Json | undefined, operator: string): boolean | undefined {
    if (value === undefined || typeof value === "boolean") return value;
    return this.fail(
      `applies ${operator} to ${JSON.stringify(value)}, which is not true or false. Check its brackets.`,
    );
  }

  private compile(expression: jsep.Expression | null): Term {
    const node = expression as jsep.CoreExpression | null;
    const name = node && dottedName(node);
    if (name) return this.parameter(name);
    switch (node?.type) {
      case "Literal":
        return () => node.value as Json;
      case "ArrayExpression":
        return strictly(
          node.elements.map((element) => this.compile(element)),
          (...values) => values,
        );
      case "UnaryExpression":
        return this.unary(node.operator, this.compile(node.argument));
      case "BinaryExpression":
        return this.binary(node.operator, this.compile(node.left), this.compile(node.right));
      case "CallExpression":
        return this.call(node);
      default:
        return this.fail('must be one comparison, such as "batch * steps <= 256", or several joined by && or ||.');
    }
  }

  private parameter(name: string): Term {
    const { names } = this;
    // A name such as batch-size would read as a subtraction, so it is written batch_size.
    const written = names.map((other) => other.replace(/[^\p{L}\p{N}_$.]/gu, "_"));
    const axis = names.includes(name) ? names.indexOf(name) : written.indexOf(name);
    if (axis < 0) {
      this.fail(`names ${name}, which is not a parameter. ${this.whyUnknown(name, written)} Text needs quotes.`);
    }
    this.axes.push(axis);
    return (point) => (point[axis] === undefined ? undefined : plain(point[axis]));
  }

  private unary(operator: string, term: Term): Term {
    if (operator === "!" || operator === "not") return strictly([term], (value) => !this.truth(value, operator));
    if (operator === "~") this.fail("has the unknown operator ~.");
    return strictly([term], (value) => (operator === "-" ? -1 : 1) * this.number(value, operator));
  }

  private binary(operator: string, left: Term, right: Term): Term {
    const onNumbers = ON_NUMBERS.get(operator);
    if (onNumbers) {
      return strictly([left, right], (a, b) => onNumbers(this.number(a, operator), this.number(b, operator)));
    }
    if (/^[=!]==?$/.test(operator)) return strictly([left, right], (a, b) => isEqual(a, b) === (operator[0] === "="));
    if (operator.endsWith("in")) {
      return strictly([left, right], (value, list) =>
        Array.isArray(list)
          ? list.some((item) => isEqual(value, item)) === (operator === "in")
          : this.fail(`needs a list after ${operator}, such as [1, 2].`),
      );
    }
    if (!["&&", "and", "||", "or"].includes(operator)) {
      this.fail(`has the unknown operator ${operator}.${operator === "^" ? " For a power, write **." : ""}`);
    }
    const decisive = operator === "||" || operator === "or";
    return (point) => {
      const first = this.truth(left(point), operator);
      if (first === decisive) return first;
      const second = this.truth(right(point), operator);
      return second === decisive || first !== undefined ? second : undefined;
    };
  }

  private call({ callee, arguments: given }: jsep.CallExpression): Term {
    const called = dottedName(callee as jsep.CoreExpression) ?? "something";
    const name = FUNCTIONS.find((known) => known === called);
    if (!name) this.fail(`calls ${called}, which is not a known function. ${suggestion(called, FUNCTIONS)}`);
    const takesOne = OF_ONE_NUMBER.some((known) => known === name);
    if (takesOne !== (given.length === 1) || given.length === 0) {
      this.fail(`must give ${name} ${takesOne ? "one number" : "two or more numbers"}.`);
    }
    const apply: (...numbers: number[]) => number = Math[name];
    return strictly(
      given.map((argument) => this.compile(argument)),
      (...values) => apply(...values.map((value) => this.number(value, name))),
    );
  }
}
