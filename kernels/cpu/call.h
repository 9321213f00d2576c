// The named arguments of one call from JavaScript. A kernel writes into tensors that its caller has made.
// A tensor is TensorFlow.js's, with the `dataId` of src/tensor/backends/device/tensors.ts. Its last axis is its columns.
#pragma once
#include <node_api.h>

#include <string>

#include "matrix.h"

class Call {
  const napi_env env;
  const napi_value arguments;

  static void check(napi_status status, const char* name) { require(status == napi_ok, name); }

  napi_value property(const char* name) const {
    napi_value value;
    check(napi_get_named_property(env, arguments, name, &value), name);
    return value;
  }

  napi_valuetype typeOf(const char* name) const {
    napi_valuetype type;
    check(napi_typeof(env, property(name), &type), name);
    return type;
  }

  template <class Element>
  std::pair<Element*, int> elements(const char* name, napi_typedarray_type wanted) const {
    napi_typedarray_type type;
    size_t length;
    void* data;
    check(napi_get_typedarray_info(env, property(name), &type, &length, &data, nullptr, nullptr), name);
    require(type == wanted && length <= INT32_MAX, name);
    return {static_cast<Element*>(data), int(length)};
  }

 public:
  Call(napi_env env, napi_value arguments) : env(env), arguments(arguments) {}

  bool has(const char* name) const { return typeOf(name) != napi_undefined; }
  bool isNumber(const char* name) const { return typeOf(name) == napi_number; }
  Call part(const char* name) const { return {env, property(name)}; }

  std::vector<Call> list(const char* name) const {
    const napi_value array = property(name);
    uint32_t length;
    check(napi_get_array_length(env, array, &length), name);
    std::vector<Call> items;
    for (uint32_t index = 0; index < length; index++) {
      napi_value item;
      check(napi_get_element(env, array, index, &item), name);
      items.emplace_back(env, item);
    }
    return items;
  }

  double number(const char* name) const {
    double value;
    check(napi_get_value_double(env, property(name), &value), name);
    return value;
  }

  float* address(const char* name) const { return reinterpret_cast<float*>(uintptr_t(number(name))); }

  bool flag(const char* name) const {
    bool value = false;
    if (has(name)) check(napi_get_value_bool(env, property(name), &value), name);
    return value;
  }

  std::string word(const char* name) const {
    char text[32];
    check(napi_get_value_string_utf8(env, property(name), text, sizeof text, nullptr), name);
    return text;
  }

  Indices indices(const char* name) const {
    const auto [data, length] = elements<int32_t>(name, napi_int32_array);
    return {data, length};
  }

  // A bare Float32Array, as one row.
  Matrix floats(const char* name) const {
    const auto [data, length] = elements<float>(name, napi_float32_array);
    return {data, 1, length, length};
  }

  Matrix matrix(const char* name) const {
    const Call tensor = part(name);
    const std::vector<Call> shape = tensor.list("shape");
    const int64_t size = tensor.number("size");
    int32_t columns = 1;
    if (!shape.empty()) check(napi_get_value_int32(env, shape.back().arguments, &columns), name);
    require(columns > 0 && size <= INT32_MAX, name);
    return {tensor.part("dataId").address("address"), int(size / columns), columns, columns};
  }

  Matrix matrix(const char* name, int rows, int columns) const {
    const Matrix found = matrix(name);
    require(found.is(rows, columns), name);
    return found;
  }

  Matrix optionalMatrix(const char* name, int rows, int columns) const {
    return has(name) ? matrix(name, rows, columns) : Matrix{};
  }

  // The same, after filling it with zeros.
  Matrix zeros(const char* name, int rows, int columns) const {
    const Matrix found = matrix(name, rows, columns);
    std::fill(found[0], found[rows], 0.0f);
    return found;
  }
};
