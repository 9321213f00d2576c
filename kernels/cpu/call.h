// One call from JavaScript: named arguments and a function that allocates go in, and named results come out.
// A matrix is `{values: Float32Array, shape}`, whose last axis is its columns.
#pragma once
#include <node_api.h>

#include "matrix.h"

class Call {
  const napi_env env;
  napi_value arguments, allocate;

  static void check(napi_status status, const char* name) { require(status == napi_ok, name); }

  napi_value property(napi_value object, const char* name) const {
    napi_value value;
    check(napi_get_named_property(env, object, name, &value), name);
    return value;
  }

  template <class Element>
  std::pair<Element*, size_t> elements(napi_value array, napi_typedarray_type wanted, const char* name) const {
    napi_typedarray_type type;
    size_t length;
    void* data;
    check(napi_get_typedarray_info(env, array, &type, &length, &data, nullptr, nullptr), name);
    require(type == wanted && length <= INT32_MAX, name);
    return {static_cast<Element*>(data), length};
  }

 public:
  napi_value results;

  Call(napi_env env, napi_callback_info info) : env(env) {
    size_t count = 2;
    napi_value given[2];
    check(napi_get_cb_info(env, info, &count, given, nullptr, nullptr), "the arguments");
    arguments = given[0];
    allocate = given[1];
    check(napi_create_object(env, &results), "the results");
  }

  bool has(const char* name) const {
    napi_valuetype type;
    check(napi_typeof(env, property(arguments, name), &type), name);
    return type != napi_undefined;
  }

  double number(const char* name) const {
    double value;
    check(napi_get_value_double(env, property(arguments, name), &value), name);
    return value;
  }

  bool flag(const char* name) const {
    bool value;
    check(napi_get_value_bool(env, property(arguments, name), &value), name);
    return value;
  }

  Indices indices(const char* name) const {
    const auto [data, length] = elements<int32_t>(property(arguments, name), napi_int32_array, name);
    return {data, int(length)};
  }

  // A bare Float32Array, as one row.
  Matrix floats(const char* name) const {
    const auto [data, length] = elements<float>(property(arguments, name), napi_float32_array, name);
    return {data, 1, int(length), ptrdiff_t(length)};
  }

  Matrix matrix(const char* name) const {
    const napi_value object = property(arguments, name), shape = property(object, "shape");
    const auto [data, length] = elements<float>(property(object, "values"), napi_float32_array, name);
    uint32_t rank;
    int32_t columns = 1;
    napi_value last;
    check(napi_get_array_length(env, shape, &rank), name);
    if (rank > 0) {
      check(napi_get_element(env, shape, rank - 1, &last), name);
      check(napi_get_value_int32(env, last, &columns), name);
    }
    require(columns > 0 && length % columns == 0, name);
    return {data, int(length / columns), columns, columns};
  }

  Matrix matrix(const char* name, int rows, int columns) const {
    const Matrix found = matrix(name);
    require(found.is(rows, columns), name);
    return found;
  }

  Matrix optionalMatrix(const char* name, int rows, int columns) const {
    return has(name) ? matrix(name, rows, columns) : Matrix{};
  }

  // Each result is a flat array. Its values may be anything at first.
  float* newFloats(const char* name, size_t length) const {
    napi_value size, array;
    require(length <= INT32_MAX, name);
    check(napi_create_int32(env, length, &size), name);
    check(napi_call_function(env, results, allocate, 1, &size, &array), name);
    check(napi_set_named_property(env, results, name, array), name);
    const auto [data, given] = elements<float>(array, napi_float32_array, name);
    require(given == length, name);
    return data;
  }

  int32_t* newIndices(const char* name, size_t length) const {
    napi_value buffer, array;
    size_t offset;
    void* const data = std::memset(newFloats(name, length), 0, sizeof(int32_t) * length);
    check(napi_get_typedarray_info(env, property(results, name), nullptr, nullptr, nullptr, &buffer, &offset), name);
    check(napi_create_typedarray(env, napi_int32_array, length, buffer, offset, &array), name);
    check(napi_set_named_property(env, results, name, array), name);
    return static_cast<int32_t*>(data);
  }

  Matrix newMatrix(const char* name, int rows, int columns) const {
    require(rows >= 0 && columns >= 0, name);
    return {newFloats(name, size_t(rows) * columns), rows, columns, columns};
  }

  Matrix newZeros(const char* name, int rows, int columns) const {
    const Matrix zeros = newMatrix(name, rows, columns);
    std::fill(zeros[0], zeros[rows], 0.0f);
    return zeros;
  }
};
