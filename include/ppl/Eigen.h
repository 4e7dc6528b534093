#pragma once

// Conversions between tensors and Eigen's dense types, by copying. This is the one header of pplc
// that needs Eigen on the include path.

#include "ppl/Tensor/Tensor.h"

#include <Eigen/Core>

namespace ppl {

/// An Eigen matrix, array or expression as a constant tensor, with a dtype that follows its scalar.
/// A type that is a row or column vector at compile time gives rank 1, and any other rank 2.
template <class Derived>
Tensor fromEigen(const Eigen::DenseBase<Derived> &x) {
  using Given = typename Derived::Scalar;
  static_assert(std::is_arithmetic_v<Given>, "a tensor holds reals, integers or booleans");
  using Scalar = std::conditional_t<std::is_floating_point_v<Given>, double,
                                    std::conditional_t<std::is_same_v<Given, bool>, bool, int64_t>>;
  const Eigen::Array<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> rows =
      x.derived().array().template cast<Scalar>();
  const Shape shape = Derived::IsVectorAtCompileTime ? Shape{x.size()} : Shape{x.rows(), x.cols()};
  if constexpr (std::is_same_v<Scalar, bool>)
    return tensor(std::vector<bool>(rows.data(), rows.data() + rows.size()), shape);
  else
    return tensor(std::span<const Scalar>(rows.data(), static_cast<size_t>(rows.size())), shape);
}

/// A tensor as an Eigen matrix or array of floating-point numbers, such as `Eigen::VectorXd` or
/// `Eigen::Matrix3f`. Throws ErrorKind::ShapeMismatch unless the tensor has rank 1 for a vector
/// type and rank 2 for any other, and the sizes that the type fixes. Under compile, the rules of
/// Tensor::item() apply.
template <class Result = Eigen::MatrixXd>
  requires std::floating_point<typename Result::Scalar>
Result toEigen(const Tensor &x, std::source_location location = std::source_location::current()) {
  const std::vector<double> elements = x.toVector(location);
  auto mismatch = [&](const std::string &need) {
    return Error(ErrorKind::ShapeMismatch,
                 "the Eigen type needs " + need + ", but the shape is " + x.shape().str(),
                 location);
  };
  constexpr int rank = Result::IsVectorAtCompileTime ? 1 : 2;
  if (x.rank() != rank)
    throw mismatch("a tensor of rank " + std::to_string(rank));

  const Eigen::Index rows = rank == 1 && Result::RowsAtCompileTime == 1 ? 1 : x.size(0).peek();
  const Eigen::Index columns = rank == 1 && Result::RowsAtCompileTime != 1 ? 1 : x.size(-1).peek();
  auto require = [&](Eigen::Index size, int fixed, int most, const char *unit) {
    if (fixed != Eigen::Dynamic && size != fixed)
      throw mismatch(std::to_string(fixed) + unit);
    if (most != Eigen::Dynamic && size > most)
      throw mismatch("at most " + std::to_string(most) + unit);
  };
  require(rows, Result::RowsAtCompileTime, Result::MaxRowsAtCompileTime, " rows");
  require(columns, Result::ColsAtCompileTime, Result::MaxColsAtCompileTime, " columns");

  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Result(RowMajor::Map(elements.data(), rows, columns).cast<typename Result::Scalar>());
}

} // namespace ppl
