#include "Tensor/Primitives/RowStatistics.h"

#include "Tensor/Failure.h"
#include "Tensor/Primitives/Rules.h"

#include <Eigen/Core>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace ppl::detail {

using namespace rules;

namespace {

void require(bool holds, const Node &node, const char *what) {
  if (!holds || (node.dependence & (OnLatent | OnStep)))
    throw Error(ErrorKind::BadProgram, std::string(node.op->name) + " takes data alone: " + what);
}

/// The rows of several tensors side by side.
class RowView {
public:
  explicit RowView(const std::vector<Tensor> &columns) {
    for (const Tensor &column : columns)
      parts_.emplace_back(rawNode(column)->integers(),
                          peekCount(column.shape().last(column.rank() - 1)));
  }

  uint64_t hash(int64_t row) const {
    uint64_t hash = 0;
    for (auto [bits, width] : parts_)
      for (int64_t i = row * width; i < (row + 1) * width; ++i)
        hash = (std::rotl(hash, 29) ^ bits[i] ^ (bits[i] >> 32)) * 0x9e3779b97f4a7c15;
    return hash;
  }

  bool equal(int64_t a, int64_t b) const {
    return std::ranges::all_of(parts_, [&](const auto &part) {
      auto [bits, width] = part;
      return std::equal(bits + a * width, bits + (a + 1) * width, bits + b * width);
    });
  }

private:
  std::vector<std::pair<const int64_t *, int64_t>> parts_;
};

/// The triangle of a QR factorisation, which takes in rows a block at a time.
class Triangle {
public:
  explicit Triangle(int64_t size) : r_(size, size), block_(blockRows, size) { clear(); }

  void clear() { r_.setZero(); }

  template <class Row>
  void add(const Row &row) {
    block_.row(filled_++) = row;
    if (filled_ == blockRows)
      finish();
  }

  /// Householder reflections fold the block into the triangle, column by column.
  const Eigen::MatrixXd &finish() {
    auto block = block_.topRows(std::exchange(filled_, 0));
    for (Eigen::Index j = 0; j < r_.cols() && block.rows() > 0; ++j) {
      const double below = block.col(j).stableNorm(), pivot = r_(j, j);
      if (below == 0)
        continue;
      r_(j, j) = -std::copysign(std::hypot(pivot, below), pivot);
      block.col(j) /= pivot - r_(j, j);
      const double tau = (r_(j, j) - pivot) / r_(j, j);
      for (Eigen::Index k = j + 1; k < r_.cols(); ++k) {
        const double share = tau * (r_(j, k) + block.col(j).dot(block.col(k)));
        r_(j, k) -= share;
        block.col(k) -= share * block.col(j);
      }
    }
    return r_;
  }

private:
  static constexpr int64_t blockRows = 128;

  Eigen::MatrixXd r_;
  Eigen::MatrixXd block_;
  int64_t filled_ = 0;
};

void inferGroups(Node &node) {
  auto hasTheRows = [&](const Tensor &column) {
    return column.rank() > 0 && compatible(column.size(0), node.operands[0].size(0));
  };
  require(!node.operands.empty() && std::ranges::all_of(node.operands, hasTheRows), node,
          "tensors whose first axes are equal");
  node.dtype = DType::Int;
  node.shape = {2, node.operands[0].size(0)};
}

void evaluateGroups(Node &node) {
  const int64_t rows = node.shape[1].peek();
  int64_t *group = &node.allocate()->integer, *ordinal = group + rows;
  const RowView view(node.operands);
  // An open hash table of the latest row of each group.
  std::vector<int64_t> latest(std::bit_ceil(2 * static_cast<uint64_t>(rows) + 2), -1);
  const int shift = std::countl_zero(latest.size()) + 1;
  for (int64_t row = 0, groups = 0; row < rows; ++row) {
    uint64_t slot = view.hash(row) >> shift;
    while (latest[slot] >= 0 && !view.equal(latest[slot], row))
      slot = (slot + 1) & (latest.size() - 1);
    const int64_t before = std::exchange(latest[slot], row);
    group[row] = before < 0 ? groups++ : group[before];
    ordinal[row] = before < 0 ? 0 : ordinal[before] + 1;
  }
}

void inferFactors(Node &node) {
  const std::vector<Tensor> &x = node.operands;
  require(x.size() == 2 && x[0].rank() == 2 && x[0].dtype() == DType::Real && x[1].rank() == 1 &&
              x[1].dtype() == DType::Int && compatible(x[0].size(0), x[1].size(0)) &&
              node.attributes.size() == 2 && node.attributes[0] > 0 &&
              node.attributes[0] <= INT32_MAX && node.attributes[1] >= 0 &&
              node.attributes[1] <= x[0].size(1).peek(),
          node, "a matrix and the group of each row, with the numbers of groups and leading rows");
  const int64_t columns = x[0].size(1).peek();
  node.dtype = DType::Real;
  node.shape = {(node.attributes[0] - 1) * node.attributes[1] + columns, columns};
}

void evaluateFactors(Node &node) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const int64_t groups = node.attributes[0], leading = node.attributes[1];
  const int64_t rows = node.operands[0].size(0).peek(), columns = node.shape[1].peek();
  const int64_t rest = columns - leading;
  checkIndex(node.operands[1], groups);
  const int64_t *group = rawNode(node.operands[1])->integers();
  const Eigen::Map<const Matrix> matrix(rawNode(node.operands[0])->reals(), rows, columns);
  Eigen::Map<Matrix> result(&node.allocate()->real, node.shape[0].peek(), columns);

  // A counting sort, after which `ends` holds the end of each group in `order`.
  std::vector<int64_t> ends(groups), order(rows);
  for (int64_t row = 0; row < rows; ++row)
    ++ends[group[row]];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), int64_t{0});
  for (int64_t row = 0; row < rows; ++row)
    order[ends[group[row]]++] = row;

  Triangle own(columns), pooled(rest);
  for (int64_t g = 0, next = 0; g < groups; ++g) {
    own.clear();
    for (; next < ends[g]; ++next)
      own.add(matrix.row(order[next]));
    const Eigen::MatrixXd &r = own.finish();
    result.middleRows(g * leading, leading) = r.topRows(leading);
    for (int64_t j = leading; j < columns; ++j)
      pooled.add(r.row(j).tail(rest));
  }
  result.bottomLeftCorner(rest, leading).setZero();
  result.bottomRightCorner(rest, rest) = pooled.finish();
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "group_rows", .takes = Takes::Anything, .infer = inferGroups,
            .evaluate = evaluateGroups,
            .example = [](ExampleInput x) { return groupRows({x({6}) < 0.5}).group; }}),
    kernel({.name = "triangular_factors", .attributes = -1, .takes = Takes::Anything,
            .role = [](const Node &, size_t i) { return i == 0 ? OperandRole::Elements : OperandRole::Index; },
            .infer = inferFactors, .evaluate = evaluateFactors,
            .example = [](ExampleInput x) {
              return triangularFactors(x({8, 3}), cast(2 * x({8}), DType::Int), 2, 1);
            }}),
};
// clang-format on

} // namespace

extern constinit const Family rowFamily = table;

RowGroups groupRows(std::vector<Tensor> columns) {
  const Tensor both = apply(row(table, "group_rows"), std::move(columns));
  return {select(both, 0, 0), select(both, 0, 1)};
}

Tensor triangularFactors(const Tensor &matrix, const Tensor &group, int64_t groups,
                         int64_t leading) {
  return apply(row(table, "triangular_factors"), {matrix, group}, {groups, leading});
}

} // namespace ppl::detail
