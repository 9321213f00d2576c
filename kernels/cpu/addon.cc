// The fused loops of training on one CPU thread, as a Node addon. Each has a twin in TensorFlow ops, which GPUs and
// machines without a compiler run, and which the tests compare it with. src/tensor/backends/cpu/compiled.ts has their signatures.
#include <string>

#include "adam.h"
#include "lstm.h"
#include "rows.h"
#include "scoring.h"

namespace {

void product(const Call& call) {
  Matrix left = call.matrix("left"), right = call.matrix("right");
  if (call.flag("transposeLeft")) left = left.transposed();
  if (call.flag("transposeRight")) right = right.transposed();
  require(left.columns == right.rows && left.columns > 0, "right");
  const Matrix bias = call.optionalMatrix("bias", 1, right.columns);
  multiplyLarge(left, right, bias.repeated(left.rows), call.newMatrix("result", left.rows, right.columns));
}

template <void kernel(const Call&)>
napi_value run(napi_env env, napi_callback_info info) {
  try {
    [[maybe_unused]] const FlushDenormals flushing;
    const Call call(env, info);
    kernel(call);
    return call.results;
  } catch (const std::invalid_argument& error) {
    napi_throw_range_error(env, nullptr, (std::string("A kernel cannot take ") + error.what() + ".").c_str());
  } catch (const std::exception& error) {
    napi_throw_error(env, nullptr, error.what());
  }
  return nullptr;
}

}  // namespace

NAPI_MODULE_INIT() {
  const std::pair<const char*, napi_callback> kernels[] = {
      {"product", run<product>},
      {"add", run<add>},
      {"times", run<times>},
      {"copyColumns", run<copyColumns>},
      {"takeRows", run<takeRows>},
      {"scatterRows", run<scatterRows>},
      {"sumOfRows", run<sumOfRows>},
      {"maxOfRuns", run<maxOfRuns>},
      {"mix", run<mix>},
      {"lstmForward", run<lstmForward>},
      {"lstmBackward", run<lstmBackward>},
      {"lstmPrepare", run<lstmPrepare>},
      {"lstmStep", run<lstmStep>},
      {"scoreForward", run<scoreForward>},
      {"scoreBackward", run<scoreBackward>},
      {"adamStep", run<adamStep>},
  };
  for (const auto& [name, callback] : kernels) {
    napi_value function;
    napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, nullptr, &function);
    napi_set_named_property(env, exports, name, function);
  }
  return exports;
}
