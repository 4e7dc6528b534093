// The class Tensor, with its operators. Indexing and NumPy's protocols are written in Python.

#include "Bindings.h"

#include <sstream>

namespace ppl::python {

namespace {

using Binary = Tensor (*)(const Operand &, const Operand &);

void bindOperators(nb::class_<Tensor> &tensor) {
  auto define = [&](const std::string &name, Binary function, bool hasReflection) {
    tensor.def(("__" + name + "__").c_str(),
               [function](const Tensor &a, const Value &b) { return function(a, b); },
               nb::is_operator(), atUserLine);
    if (hasReflection)
      tensor.def(("__r" + name + "__").c_str(),
                 [function](const Tensor &a, const Value &b) { return function(b, a); },
                 nb::is_operator(), atUserLine);
  };
  using Table = std::initializer_list<std::pair<const char *, Binary>>;
  for (const auto &[name, function] : Table{{"add", ppl::operator+},
                                            {"sub", ppl::operator-},
                                            {"mul", ppl::operator*},
                                            {"truediv", ppl::operator/},
                                            {"floordiv", floorDivide<>},
                                            {"mod", ppl::operator% <>},
                                            {"pow", ppl::pow},
                                            {"matmul", matmul},
                                            {"and", ppl::operator&},
                                            {"or", ppl::operator|}})
    define(name, function, true);
  for (const auto &[name, function] : Table{{"eq", ppl::operator==},
                                            {"ne", ppl::operator!=},
                                            {"lt", ppl::operator<},
                                            {"le", ppl::operator<=},
                                            {"gt", ppl::operator>},
                                            {"ge", ppl::operator>=}})
    define(name, function, false);
  tensor.def(
            "__neg__", [](const Tensor &x) { return -x; }, atUserLine)
      .def(
          "__pos__", [](const Tensor &x) { return +x; }, atUserLine)
      .def(
          "__abs__", [](const Tensor &x) { return abs(x); }, atUserLine)
      .def("__invert__", [](const Tensor &x) { return !x; }, atUserLine);
}

void bindNumbers(nb::class_<Tensor> &tensor) {
  tensor
      .def(
          "item",
          [](const Tensor &x) -> std::variant<bool, int64_t, double> {
            if (x.dtype() == DType::Real)
              return x.item();
            if (x.dtype() == DType::Int)
              return x.item<int64_t>();
            return x.item<bool>();
          },
          atUserLine, "The number in a tensor of one element.")
      .def("numpy", toArray, atUserLine, "A copy of the numbers.")
      .def(
          "__bool__", [](const Tensor &x) { return x.item<bool>(); }, atUserLine)
      .def(
          "__float__", [](const Tensor &x) { return x.item(); }, atUserLine)
      .def(
          "__int__", [](const Tensor &x) { return cast(x, DType::Int).item<int64_t>(); },
          atUserLine)
      .def(
          "__index__", [](const Tensor &x) { return x.item<int64_t>(); }, atUserLine)
      .def(
          "__len__", [](const Tensor &x) { return int64_t{x.size(0)}; }, atUserLine)
      .def("__repr__", [](const Tensor &x) {
        std::ostringstream text;
        text << "tensor(" << x << ")";
        return text.str();
      });
}

/// Makes a function of the package a method. `rest` is its signature after `self`.
void forward(nb::class_<Tensor> &tensor, const std::string &name, const std::string &rest,
             const char *module, const char *function) {
  tensor.def(
      name.c_str(),
      [=](nb::handle self, const nb::args &args, const nb::kwargs &kwargs) {
        return packageFunction(module, function)(self, *args, **kwargs);
      },
      nb::sig(("def " + name + "(self" + rest).c_str()));
}

} // namespace

void bindTensor(nb::module_ &module) {
  nb::enum_<DType>(module, "DType")
      .value("BOOL", DType::Bool)
      .value("INT", DType::Int)
      .value("REAL", DType::Real);

  nb::class_<Tensor> tensor(module, "Tensor",
                            "An immutable array of doubles, 64-bit integers or booleans.");
  tensor.def_prop_ro("shape", [](const Tensor &x) { return x.shape(); })
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro(
          "T", [](const Tensor &x) { return x.rank() < 2 ? x : transpose(x); }, atUserLine,
          "With the last two axes swapped.")
      .def("__hash__", [](nb::handle self) { return reinterpret_cast<intptr_t>(self.ptr()); });
  bindOperators(tensor);
  bindNumbers(tensor);
  forward(tensor, "__getitem__", ", key: Any, /) -> Tensor", "_indexing", "get_item");
  forward(tensor, "__iter__", ") -> Iterator[Tensor]", "_indexing", "rows_of");
  forward(tensor, "reshape", ", *shape: Any) -> Tensor", "_numpy", "reshape");
  forward(tensor, "__array__", ", dtype: Any = None, copy: Any = None) -> Any", "_numpy", "array");
  forward(tensor, "__array_ufunc__", ", *args: Any, **kwargs: Any) -> Any", "_numpy", "ufunc");
  forward(tensor, "__array_function__", ", *args: Any) -> Any", "_numpy", "function");

  module.def("tensor", toTensor, "values"_a.none(), atUserLine,
             "A tensor from a number, an array or a nested list.");
}

} // namespace ppl::python
