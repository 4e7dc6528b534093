#pragma once

// How Python's values become the library's, and back.

#include "ppl/ppl.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;

namespace ppl::python {

/// An argument that may be a tensor, a number, an array or a nested list.
struct Value : Tensor {};
using MaybeValue = std::optional<Value>;

/// None is the undefined tensor.
inline Tensor orUndefined(const MaybeValue &value) { return value ? Tensor(*value) : Tensor(); }
inline std::vector<Tensor> toTensors(const std::vector<Value> &values) {
  return {values.begin(), values.end()};
}

using Array = nb::ndarray<nb::numpy>;
using Vector = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using MutableVector = nb::ndarray<double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class V>
auto spanOf(const V &vector) {
  return std::span(vector.data(), vector.size());
}

/// Throws an error that names the cause, if the object holds no numbers.
Tensor toTensor(nb::handle object);
/// A copy of the numbers. Under compile, the rules of Tensor::item() apply.
Array toArray(const Tensor &tensor);
/// An int, unless a model is being compiled and the size came from its data: then it is a scalar
/// tensor, so that it stays symbolic.
nb::object fromSize(const Size &size);
using Arrays = nb::typed<nb::dict, nb::str, Array>;
Arrays toArrays(const Data &data);
inline nb::typed<nb::iterator, nb::str> iterate(const std::vector<std::string> &names) {
  return nb::iter(nb::cast(names));
}

} // namespace ppl::python

namespace nanobind::detail {

template <>
struct type_caster<ppl::python::Value> {
  NB_TYPE_CASTER(ppl::python::Value, const_name("TensorLike"))

  bool from_python(handle object, uint32_t, cleanup_list *) noexcept {
    try {
      value = {ppl::python::toTensor(object)};
      return true;
    } catch (const std::exception &) {
      return false;
    }
  }
};

template <>
struct type_caster<ppl::Size> {
  NB_TYPE_CASTER(ppl::Size, io_name("SizeLike", "Any"))

  bool from_python(handle object, uint32_t, cleanup_list *) noexcept {
    try {
      value = ppl::Size(ppl::python::toTensor(object));
      return true;
    } catch (const std::exception &) {
      return false;
    }
  }
  static handle from_cpp(const ppl::Size &size, rv_policy, cleanup_list *) noexcept {
    return ppl::python::fromSize(size).release();
  }
};

template <>
struct type_caster<ppl::Shape> {
  NB_TYPE_CASTER(ppl::Shape, io_name("ShapeLike", "tuple[Any, ...]"))

  bool from_python(handle object, uint32_t flags, cleanup_list *cleanup) noexcept {
    const bool isMany = isinstance<nb::tuple>(object) || isinstance<list>(object);
    make_caster<std::vector<ppl::Size>> sizes;
    if (!sizes.from_python(isMany ? borrow(object) : make_tuple(object), flags, cleanup))
      return false;
    value = ppl::Shape(sizes.value);
    return true;
  }
  static handle from_cpp(const ppl::Shape &shape, rv_policy, cleanup_list *) noexcept {
    list sizes;
    for (const ppl::Size &size : shape)
      sizes.append(ppl::python::fromSize(size));
    return nb::tuple(sizes).release();
  }
};

} // namespace nanobind::detail
