// The `cpu` backend's kernels, as a Node addon. src/tensor/backends/cpu/backend.ts calls them.
#include "adam.h"
#include "dense.h"
#include "device.h"
#include "losses.h"
#include "lstm.h"
#include "rows.h"
#include "scoring.h"
#include "tagging.h"
#include "transformer.h"

namespace {

void useThreads(const Call& call) { threads.growTo(call.number("count")); }

template <auto kernel>
napi_value run(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value arguments, result = nullptr;
  napi_get_cb_info(env, info, &count, &arguments, nullptr, nullptr);
  try {
    [[maybe_unused]] const FlushDenormals flushing;
    const Call call(env, arguments);
    if constexpr (std::is_void_v<decltype(kernel(call))>) kernel(call);
    else napi_create_double(env, kernel(call), &result);
  } catch (const std::invalid_argument& error) {
    napi_throw_range_error(env, nullptr, (std::string("A kernel cannot take ") + error.what() + ".").c_str());
  } catch (const std::exception& error) {
    napi_throw_error(env, nullptr, error.what());
  }
  return result;
}

}  // namespace

#define KERNEL(name) {#name, nullptr, run<name>, nullptr, nullptr, nullptr, napi_enumerable, nullptr}

NAPI_MODULE_INIT() {
  const napi_property_descriptor kernels[] = {
      KERNEL(useThreads), KERNEL(allocate), KERNEL(release), KERNEL(upload), KERNEL(download),
      KERNEL(map), KERNEL(reduce),
      KERNEL(product), KERNEL(pack), KERNEL(packedProduct),
      KERNEL(takeRows), KERNEL(scatterRows), KERNEL(sumOfRows), KERNEL(mix), KERNEL(maxPool), KERNEL(maxPoolBackward),
      KERNEL(lstmForward), KERNEL(lstmBackward), KERNEL(lstmStep), KERNEL(greedyTags),
      KERNEL(scoreForward), KERNEL(scoreBackward), KERNEL(binaryLoss), KERNEL(rankingLoss),
      KERNEL(layerNorm), KERNEL(layerNormBackward), KERNEL(gelu), KERNEL(attention), KERNEL(attentionBackward),
      KERNEL(adamStep),
  };
  napi_define_properties(env, exports, std::size(kernels), kernels);
  return exports;
}
