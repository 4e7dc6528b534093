#include "Algorithms/Svi/Chart.h"

#include "Distributions/Supports/Constraints.h"

#include <algorithm>

namespace ppl::detail {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::VectorXd;
using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Chart::Chart(const Layout &params, const ParamStore &store, bool straightens)
    : isLogarithmic_(params.dimension()) {
  for (const Layout::Entry &param : params)
    isLogarithmic_.segment(static_cast<Index>(param.offset), param.size) =
        !isUnconstrained(store.constraint(param.name));
  for (const Layout::Entry &matrix : params) {
    const bool isShear = matrix.name.ends_with(".shear");
    if (!straightens || matrix.shape.rank() != 2 || !(isShear || matrix.name.ends_with(".factor")))
      continue;
    const std::string name = matrix.name.substr(0, matrix.name.rfind('.')) + ".scale";
    const Index rows = matrix.shape[0].peek(), columns = matrix.shape[1].peek();
    if (params.contains(name) && params[name].shape == Shape{rows} &&
        (!isShear || rows == columns) && store.constraint(name).name() == positive.name())
      links_.push_back({static_cast<Index>(params[name].offset), static_cast<Index>(matrix.offset),
                        rows, columns, isShear});
  }
}

// A real param may be a logarithm too, so it may do no more than double.
ArrayXd Chart::longestMoves(const VectorXd &point, const VectorXd &units) const {
  return isLogarithmic_.select(1.0, point.array().abs().max(units.array()).max(2));
}

Index Chart::mostColumns() const {
  Index most = 0;
  for (const Link &link : links_)
    most = std::max(most, link.columns);
  return most;
}

bool Chart::hasFactor() const { return !std::ranges::all_of(links_, &Link::dividesColumns); }

void Chart::rescale(const Link &link, const ArrayXd &factors, VectorXd &vector) {
  auto matrix = Rows::Map(vector.data() + link.matrix, link.rows, link.columns);
  matrix.colwise() *= factors;
  if (link.dividesColumns)
    matrix.rowwise() /= factors.transpose();
}

void Chart::rescale(VectorXd &vector, double power) const {
  for (const Link &link : links_)
    rescale(link, (power * vector.segment(link.scales, link.rows).array()).exp(), vector);
}

void Chart::pullBack(const VectorXd &params, VectorXd &gradient) const {
  for (const Link &link : links_) {
    const auto shares = Rows::Map(gradient.data() + link.matrix, link.rows, link.columns) *
                        Rows::Map(params.data() + link.matrix, link.rows, link.columns);
    auto byScales = gradient.segment(link.scales, link.rows).array();
    byScales -= shares.rowwise().sum();
    if (link.dividesColumns)
      byScales += shares.colwise().sum().transpose();
    rescale(link, (-params.segment(link.scales, link.rows).array()).exp(), gradient);
  }
  clearHeld(gradient);
}

void Chart::clearHeld(VectorXd &vector) const {
  for (const Link &link : links_)
    if (held_ == Held::Matrices)
      vector.segment(link.matrix, link.rows * link.columns).setZero();
    else if (held_ == Held::ScalesOfFactors && !link.dividesColumns)
      vector.segment(link.scales, link.rows).setZero();
}

} // namespace ppl::detail
