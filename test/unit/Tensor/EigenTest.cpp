#include "ppl/Eigen.h"

#include "Support.h"

using namespace ppl;
using namespace ppl::test;

namespace {

TEST(Eigen, AnyLayoutOrExpressionBecomesATensor) {
  Eigen::MatrixXd m{{1, 2, 3}, {4, 5, 6}};
  EXPECT_SHOWS(fromEigen(m), "[[1, 2, 3], [4, 5, 6]]");
  EXPECT_SHOWS(fromEigen(m.transpose()), "[[1, 4], [2, 5], [3, 6]]");
  EXPECT_SHOWS(fromEigen(2 * m.row(1)), "[8, 10, 12]");
  EXPECT_SHOWS(fromEigen(m.rightCols(1)), "[[3], [6]]");
  EXPECT_SHOWS(fromEigen(m.col(0).array() > 2), "bool [false, true]");
  EXPECT_SHOWS(fromEigen(Eigen::Vector2i(7, 8)), "int [7, 8]");
  EXPECT_EQ(fromEigen(Eigen::MatrixXd(0, 3)).shape().str(), "[0, 3]");
}

TEST(Eigen, TensorsBecomeMatricesAndVectors) {
  Tensor x = tensor({{1, 2, 3}, {4, 5, 6}});
  EXPECT_TRUE(toEigen(x) == (Eigen::MatrixXd{{1, 2, 3}, {4, 5, 6}}));
  EXPECT_EQ((toEigen<Eigen::Array<float, 2, 3, Eigen::RowMajor>>(x)(1, 0)), 4);
  EXPECT_EQ(toEigen<Eigen::VectorXd>(arange(3))[2], 2);
  EXPECT_EQ(toEigen<Eigen::RowVectorXd>(x[1])[1], 5);
}

TEST(Eigen, RefusesAnotherRankOrSize) {
  EXPECT_ERROR_HERE(toEigen(ones(3)), ShapeMismatch, "rank 2, but the shape is [3]");
  EXPECT_ERROR_HERE(toEigen<Eigen::VectorXd>(ones({3, 1})), ShapeMismatch, "rank 1");
  EXPECT_ERROR_HERE(toEigen<Eigen::Vector2d>(ones(3)), ShapeMismatch, "2 rows");
}

} // namespace
