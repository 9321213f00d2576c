// Calls TensorFlow's own ops through the binding, for those that TensorFlow.js lacks or wraps slowly.
import { type Tensor, tf } from "../../library.js";

/** A tensor inside the binding. */
export type Handle = number;

interface Output {
  id: Handle;
  shape: number[];
  dtype: number;
}

export interface Attribute {
  name: string;
  type: number;
  value: number | boolean;
}

interface NodeBackend {
  isUsingGpuDevice: boolean;
  binding: {
    TF_Version: string;
    createTensor(shape: number[], dtype: number, values: Int32Array): Handle;
    deleteTensor(handle: Handle): void;
    executeOp(name: string, attributes: Attribute[], inputs: Handle[], outputs: number): Output[];
  };
  getInputTensorIds(tensors: Tensor[]): Handle[];
  createOutputTensor(output: Output): Tensor;
}

const backend = tf.backend() as unknown as NodeBackend;

// The numbers of TF_DataType and TF_AttrType in TensorFlow's C API.
const DATA_TYPE = { float32: 1, int32: 3, int64: 9 };
export const attribute = {
  int: (name: string, value: number): Attribute => ({ name, type: 1, value }),
  float: (name: string, value: number): Attribute => ({ name, type: 2, value }),
  bool: (name: string, value: boolean): Attribute => ({ name, type: 3, value }),
  type: (name: string, value: keyof typeof DATA_TYPE): Attribute => ({ name, type: 4, value: DATA_TYPE[value] }),
};

export const usesGpu: boolean = backend.isUsingGpuDevice;

export const nativeVersion: string = backend.binding.TF_Version;

/** Runs ops on bare handles, which costs half of what an op on TensorFlow.js tensors does. */
export class Session {
  private readonly owned = new Map<Handle, Output | undefined>();

  handle(tensor: Tensor): Handle {
    return backend.getInputTensorIds([tensor])[0];
  }

  int32(values: ArrayLike<number>, shape: number[] = [values.length]): Handle {
    return this.constant(shape, DATA_TYPE.int32, values instanceof Int32Array ? values : Int32Array.from(values));
  }

  /** The binding takes each 64-bit integer as two 32-bit halves. */
  int64(values: number[], shape: number[] = [values.length]): Handle {
    return this.constant(shape, DATA_TYPE.int64, Int32Array.from(values.flatMap((value) => [value, 0])));
  }

  runMany(op: string, inputs: Handle[], attributes: Attribute[], count: number): Handle[] {
    return backend.binding.executeOp(op, attributes, inputs, count).map((output) => {
      this.owned.set(output.id, output);
      return output.id;
    });
  }

  run(op: string, inputs: Handle[], attributes: Attribute[] = []): Handle {
    return this.runMany(op, inputs, attributes, 1)[0];
  }

  concat(parts: Handle[], axis: Handle): Handle {
    return this.run("ConcatV2", [...parts, axis], [...listOf(parts), attribute.type("Tidx", "int32")]);
  }

  stack(parts: Handle[], axis: number): Handle {
    return this.run("Pack", parts, [...listOf(parts), attribute.int("axis", axis)]);
  }

  unstack(whole: Handle, count: number): Handle[] {
    return this.runMany("Unpack", [whole], [attribute.int("num", count), attribute.int("axis", 0)], count);
  }

  /** Hands an op's output over to TensorFlow.js, so that it outlives the session. */
  tensor(handle: Handle): Tensor {
    const output = this.owned.get(handle) as Output;
    this.owned.delete(handle);
    return backend.createOutputTensor(output);
  }

  free(...handles: Handle[]): void {
    for (const handle of handles) if (this.owned.delete(handle)) backend.binding.deleteTensor(handle);
  }

  close(): void {
    for (const handle of this.owned.keys()) backend.binding.deleteTensor(handle);
  }

  private constant(shape: number[], dtype: number, values: Int32Array): Handle {
    const handle = backend.binding.createTensor(shape, dtype, values);
    this.owned.set(handle, undefined);
    return handle;
  }
}

function listOf(parts: Handle[]): Attribute[] {
  return [attribute.int("N", parts.length), attribute.type("T", "float32")];
}

export function inSession<T>(work: (session: Session) => T): T {
  const session = new Session();
  try {
    return work(session);
  } finally {
    session.close();
  }
}

/** One op with one output. An input is a tensor, or a function that makes a constant. */
export function nativeOp(
  op: string,
  inputs: (Tensor | ((session: Session) => Handle))[],
  attributes: Attribute[] = [],
): Tensor {
  return inSession((session) => {
    const handles = inputs.map((input) => (typeof input === "function" ? input(session) : session.handle(input)));
    return session.tensor(session.run(op, handles, attributes));
  });
}
