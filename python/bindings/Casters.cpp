#include "Bindings.h"
#include "Tensor/Graph/Recording.h"

namespace ppl::python {

using detail::Element;

namespace {

using Dense = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// From booleans, 64-bit integers or doubles.
Tensor fromDense(const Dense &array) {
  const Shape shape(std::span<const int64_t>(array.shape_ptr(), array.ndim()));
  const DType dtype = array.dtype() == nb::dtype<bool>()      ? DType::Bool
                      : array.dtype() == nb::dtype<int64_t>() ? DType::Int
                                                              : DType::Real;
  return detail::makeConstant(dtype, shape, [&](Element *out) {
    if (dtype != DType::Bool)
      std::copy_n(static_cast<const Element *>(array.data()), array.size(), out);
    else
      for (const bool flag : std::span(static_cast<const bool *>(array.data()), array.size()))
        out++->integer = flag;
  });
}

template <class T>
Array copyOf(const Tensor &value, T (*read)(const Element &)) {
  const std::vector<int64_t> sizes = value.shape().peek();
  const std::vector<size_t> shape(sizes.begin(), sizes.end());
  const int64_t count = detail::peekCount(value.shape());
  T *numbers = new T[count];
  const nb::capsule owner(numbers, [](void *owned) noexcept { delete[] static_cast<T *>(owned); });
  for (int64_t i = 0; i < count; ++i)
    numbers[i] = read(detail::nodeOf(value).elements[i]);
  return {numbers, shape.size(), shape.data(), owner, nullptr, nb::dtype<T>()};
}

} // namespace

Tensor toTensor(nb::handle object) {
  if (nb::isinstance<Tensor>(object))
    return nb::cast<Tensor>(object);
  if (PyFloat_Check(object.ptr()))
    return PyFloat_AsDouble(object.ptr());
  if (PyBool_Check(object.ptr()))
    return object.ptr() == Py_True;
  if (int64_t number = 0; PyLong_Check(object.ptr()) && nb::try_cast(object, number))
    return number;
  const nb::object numbers = packageFunction("_arrays", "numbers_of")(object);
  return nb::isinstance<Tensor>(numbers) ? nb::cast<Tensor>(numbers)
                                         : fromDense(nb::cast<Dense>(numbers));
}

Array toArray(const Tensor &tensor) {
  const Tensor value = constant(tensor);
  if (value.dtype() == DType::Real)
    return copyOf<double>(value, [](const Element &x) { return x.real; });
  if (value.dtype() == DType::Int)
    return copyOf<int64_t>(value, [](const Element &x) { return x.integer; });
  return copyOf<bool>(value, [](const Element &x) { return x.integer != 0; });
}

nb::object fromSize(const Size &size) {
  if (size.isSymbolic() && detail::Recording::current())
    return nb::cast(Tensor(size));
  return nb::int_(size.peek());
}

Arrays toArrays(const Data &data) {
  Arrays arrays;
  for (const std::string &key : data.keys())
    arrays[nb::cast(key)] = toArray(data.given(key));
  return arrays;
}

} // namespace ppl::python
