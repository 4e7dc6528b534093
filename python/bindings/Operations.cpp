// The functions on tensors, under the snake-case forms of their names in C++.

#include "Bindings.h"

namespace ppl::python {

namespace {

template <class F>
using Table = std::initializer_list<std::pair<const char *, F *>>;
using X = const Operand &;
using V = const Value &;
using AxisList = std::optional<std::variant<int64_t, std::vector<int64_t>>>;

Axes toAxes(const AxisList &axis) {
  return axis ? std::visit([](const auto &given) { return Axes(given); }, *axis) : Axes();
}

void bindElementwise(nb::module_ &m) {
  for (const auto &[name, f] : Table<Tensor(X)>{{"abs", ppl::abs},
                                                {"acos", ppl::acos<>},
                                                {"asin", ppl::asin<>},
                                                {"atan", ppl::atan<>},
                                                {"ceil", ppl::ceil},
                                                {"cos", ppl::cos},
                                                {"cosh", ppl::cosh<>},
                                                {"digamma", digamma},
                                                {"erf", ppl::erf},
                                                {"erfc", ppl::erfc},
                                                {"exp", ppl::exp},
                                                {"expm1", ppl::expm1},
                                                {"floor", ppl::floor},
                                                {"isfinite", isFinite},
                                                {"isnan", isNan},
                                                {"lgamma", ppl::lgamma},
                                                {"log", ppl::log},
                                                {"log1p", ppl::log1p},
                                                {"log_ndtr", logNdtr},
                                                {"log_sigmoid", logSigmoid},
                                                {"logit", logit},
                                                {"ndtr", ndtr},
                                                {"sigmoid", sigmoid},
                                                {"sign", sign},
                                                {"sin", ppl::sin},
                                                {"sinh", ppl::sinh<>},
                                                {"softplus", softplus},
                                                {"sqrt", ppl::sqrt},
                                                {"square", square},
                                                {"tan", ppl::tan},
                                                {"tanh", ppl::tanh},
                                                // Those of one whole tensor.
                                                {"cholesky", cholesky},
                                                {"constant", constant},
                                                {"detach", detach},
                                                {"diag", diag},
                                                {"diagonal", diagonal},
                                                {"flatten", flatten},
                                                {"inverse", inverse<>},
                                                {"log_det", logDet},
                                                {"matrix_exp", matrixExp<>},
                                                {"variable", variable}})
    m.def(name, [f](V x) { return f(x); }, "x"_a, atUserLine);

  for (const auto &[name, f] : Table<Tensor(X, X)>{{"atan2", ppl::atan2<>},
                                                   {"gammainc", gammainc<>},
                                                   {"gammaincc", gammaincc<>},
                                                   {"logaddexp", logaddexp},
                                                   {"maximum", maximum},
                                                   {"minimum", minimum},
                                                   {"mul_or_zero", mulOrZero},
                                                   {"xlog1py", xlog1py},
                                                   {"xlogy", xlogy},
                                                   // Those of two whole tensors.
                                                   {"cholesky_solve", choleskySolve},
                                                   {"matmul", matmul},
                                                   {"outer", outer},
                                                   {"solve", solve<>}})
    m.def(name, [f](V a, V b) { return f(a, b); }, atUserLine);

  for (const auto &[name, f] : Table<Tensor(X, X, X)>{{"betainc", betainc<>},
                                                      {"betaincc", betaincc<>},
                                                      {"clamp", clamp},
                                                      {"interp", interp<>},
                                                      {"where", where}})
    m.def(name, [f](V a, V b, V c) { return f(a, b, c); }, atUserLine);

  m.def(
       "cast", [](V x, DType dtype) { return cast(x, dtype); }, "x"_a, "dtype"_a, atUserLine)
      .def(
          "polygamma", [](int64_t order, V x) { return polygamma(order, x); }, "order"_a, "x"_a,
          atUserLine);
}

/// Each is a function and a method.
void bindReductions(nb::module_ &m) {
  auto tensor = nb::borrow<nb::class_<Tensor>>(nb::type<Tensor>());
  for (const auto &[name, f] :
       Table<Tensor(X, const Axes &, ReduceOptions)>{{"all", all},
                                                     {"any", any},
                                                     {"logsumexp", logsumexp},
                                                     {"max", max},
                                                     {"mean", mean},
                                                     {"min", min},
                                                     {"prod", prod},
                                                     {"sum", sum}}) {
    auto call = [f](V x, const AxisList &axis, bool keep) { return f(x, toAxes(axis), {keep}); };
    m.def(name, call, "x"_a, "axis"_a = nb::none(), "keepdims"_a = false, atUserLine);
    tensor.def(name, call, "axis"_a = nb::none(), "keepdims"_a = false, atUserLine);
  }
  for (const auto &[name, f] :
       Table<Tensor(X, const Axes &, VarianceOptions)>{{"std", stddev}, {"var", variance}}) {
    auto call = [f](V x, const AxisList &axis, int64_t ddof, bool keep) {
      return f(x, toAxes(axis), {.ddof = ddof, .keepDims = keep});
    };
    m.def(name, call, "x"_a, "axis"_a = nb::none(), "ddof"_a = 0, "keepdims"_a = false, atUserLine);
    tensor.def(name, call, "axis"_a = nb::none(), "ddof"_a = 0, "keepdims"_a = false, atUserLine);
  }
  for (const auto &[name, f] : Table<Tensor(X, AxisNumber)>{{"argmax", argmax},
                                                            {"argmin", argmin},
                                                            {"argsort", argsort<>},
                                                            {"cumprod", cumprod<>},
                                                            {"cumsum", cumsum},
                                                            {"flip", flip},
                                                            {"log_cumsum_exp", logCumsumExp<>},
                                                            {"log_softmax", logSoftmax},
                                                            {"softmax", softmax},
                                                            {"sort", sort<>},
                                                            {"squeeze", squeeze},
                                                            {"unsqueeze", unsqueeze}}) {
    auto call = [f](V x, int64_t axis) { return f(x, axis); };
    m.def(name, call, "x"_a, "axis"_a = -1, atUserLine);
    tensor.def(name, call, "axis"_a = -1, atUserLine);
  }
}

void bindShaping(nb::module_ &m) {
  using Many = const std::vector<Value> &;
  m.def(
       "zeros", [](const Shape &shape) { return zeros(shape); }, "shape"_a, atUserLine)
      .def(
          "ones", [](const Shape &shape) { return ones(shape); }, "shape"_a, atUserLine)
      .def(
          "eye", [](const Size &size) { return eye(size); }, "size"_a, atUserLine)
      .def(
          "arange", [](const Size &stop) { return arange(stop); }, atUserLine)
      .def(
          "arange", [](const Size &start, const Size &stop) { return arange(start, stop); },
          atUserLine)
      .def(
          "expand", [](V x, const Shape &shape) { return expand(x, shape); }, "x"_a, "shape"_a,
          atUserLine)
      .def(
          "reshape", [](V x, const Shape &shape) { return reshape(x, shape); }, "x"_a, "shape"_a,
          atUserLine)
      .def(
          "transpose",
          [](V x, int64_t first, int64_t second) { return transpose(x, first, second); }, "x"_a,
          "first"_a = -2, "second"_a = -1, atUserLine)
      .def(
          "permute", [](V x, const std::vector<int64_t> &order) { return permute(x, order); },
          "x"_a, "order"_a, atUserLine)
      .def(
          "cat", [](Many parts, int64_t axis) { return cat(toTensors(parts), axis); }, "parts"_a,
          "axis"_a = 0, atUserLine)
      .def(
          "stack", [](Many parts, int64_t axis) { return stack(toTensors(parts), axis); },
          "parts"_a, "axis"_a = 0, atUserLine);

  m.def(
       "slice",
       [](V x, int64_t axis, const Size &start, const std::optional<Size> &stop, int64_t step) {
         return slice(x, axis, start, stop, step);
       },
       "x"_a, "axis"_a, "start"_a, "stop"_a.none(), "step"_a = 1, atUserLine)
      .def(
          "slice_at",
          [](V x, int64_t axis, V start, V stop, int64_t step) {
            return slice(x, axis, start, stop, step);
          },
          atUserLine)
      .def(
          "select", [](V x, int64_t axis, int64_t position) { return select(x, axis, position); },
          atUserLine)
      .def(
          "select", [](V x, int64_t axis, V position) { return select(x, axis, position); },
          atUserLine)
      .def(
          "index", [](V x, Many indices) { return index(x, toTensors(indices)); }, atUserLine)
      .def(
          "gather", [](V x, int64_t axis, V positions) { return gather(x, axis, positions); },
          "x"_a, "axis"_a, "index"_a, atUserLine)
      .def(
          "scatter_add",
          [](V x, int64_t axis, V positions, V source) {
            return scatterAdd(x, axis, positions, source);
          },
          "x"_a, "axis"_a, "index"_a, "source"_a, atUserLine)
      .def(
          "with_element",
          [](V x, int64_t axis, V position, V value) {
            return withElement(x, axis, position, value);
          },
          "x"_a, "axis"_a, "position"_a, "value"_a, atUserLine)
      .def(
          "with_slice",
          [](V x, int64_t axis, V start, V stop, V value) {
            return withSlice(x, axis, start, stop, value);
          },
          "x"_a, "axis"_a, "start"_a, "stop"_a, "value"_a, atUserLine)
      .def("is_abstract", &Tensor::isAbstract);
}

void bindMatricesAndSeries(nb::module_ &m) {
  for (const auto &[name, f] : Table<Tensor(X, int64_t)>{{"tril", tril}, {"triu", triu}})
    m.def(
        name, [f](V x, int64_t offset) { return f(x, offset); }, "x"_a, "offset"_a = 0, atUserLine);
  m.def(
       "solve_triangular",
       [](V a, V b, bool transposed, bool upper) {
         return solveTriangular(a, b, {.transpose = transposed, .upper = upper});
       },
       "a"_a, "b"_a, "transpose"_a = false, "upper"_a = false, atUserLine)
      .def(
          "eigh",
          [](V x) {
            auto [values, vectors] = eigh(x);
            return std::pair(values, vectors);
          },
          "x"_a, atUserLine)
      .def(
          "qr",
          [](V x) {
            auto [q, r] = qr(x);
            return std::pair(q, r);
          },
          "x"_a, atUserLine)
      .def(
          "sparse_matmul",
          [](V values, V rows, V columns, const Shape &shape, V b) {
            return sparseMatmul(values, rows, columns, shape, b);
          },
          "values"_a, "rows"_a, "columns"_a, "shape"_a, "b"_a, atUserLine);

  for (const auto &[name, f] : Table<FftResult(X)>{{"fft", fft<>}, {"rfft", rfft<>}})
    m.def(
        name,
        [f](V x) {
          auto [re, im] = f(x);
          return std::pair(re, im);
        },
        "x"_a, atUserLine);
  m.def(
       "ifft", [](V re, V im) { return ifft(re, im); }, "real"_a, "imag"_a, atUserLine)
      .def(
          "irfft", [](V re, V im, const Size &length) { return irfft(re, im, length); }, "real"_a,
          "imag"_a, "length"_a, atUserLine)
      .def(
          "convolve",
          [](V x, V weights, std::string_view mode) {
            return convolve(
                x, weights,
                {choose<ConvolveMode>("mode", mode, {"full", "same", "valid", "causal"})});
          },
          "x"_a, "weights"_a, "mode"_a = "full", atUserLine);
}

} // namespace

void bindOperations(nb::module_ &module) {
  bindElementwise(module);
  bindReductions(module);
  bindShaping(module);
  bindMatricesAndSeries(module);
  module
      .def(
          "grad", [](V y, const std::vector<Tensor> &xs) { return grad(y, xs); }, "y"_a, "xs"_a,
          atUserLine)
      .def(
          "jvp",
          [](V y, const std::vector<Tensor> &xs, const std::vector<Value> &directions) {
            return jvp(y, xs, toTensors(directions));
          },
          "y"_a, "xs"_a, "directions"_a, atUserLine);
}

} // namespace ppl::python
