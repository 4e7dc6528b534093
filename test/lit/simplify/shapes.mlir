// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// CHECK-LABEL: @broadcast_comes_last
// CHECK:       %[[EXP:.+]] = math.exp %u : tensor<f64>
// CHECK:       ppl.broadcast %[[EXP]] : tensor<f64> -> tensor<2x3xf64>
ppl.model @broadcast_comes_last {
  %u = ppl.input "u" : tensor<f64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %exp = math.exp %row : tensor<3xf64>
  %rows = ppl.broadcast %exp : tensor<3xf64> -> tensor<2x3xf64>
  ppl.output "r" %rows : tensor<2x3xf64>
}

// CHECK-LABEL: @view_of_a_repeated_scalar
// CHECK:       ppl.broadcast %u : tensor<f64> -> tensor<2xf64>
// CHECK-NOT:   ppl.slice
ppl.model @view_of_a_repeated_scalar {
  %u = ppl.input "u" : tensor<f64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %part = ppl.slice %row axis 0 from 1 length 2 : tensor<3xf64> -> tensor<2xf64>
  ppl.output "r" %part : tensor<2xf64>
}

// CHECK-LABEL: @moves_that_move_nothing
// CHECK-NOT:   {{ppl.(slice|assemble|reshape|cumsum|transpose|sum)}}
// CHECK:       ppl.output "r" %w :
ppl.model @moves_that_move_nothing {
  %w = ppl.input "w" : tensor<3xf64>
  %all = ppl.slice %w axis 0 from 0 length 3 : tensor<3xf64> -> tensor<3xf64>
  %alone = ppl.assemble %all axis 0 at 0 : tensor<3xf64> -> tensor<3xf64>
  %row = ppl.reshape %alone : tensor<3xf64> -> tensor<1x3xf64>
  %running = ppl.cumsum %row axis 0 : tensor<1x3xf64> -> tensor<1x3xf64>
  %column = ppl.transpose %running order [1, 0] : tensor<1x3xf64> -> tensor<3x1xf64>
  %sums = ppl.sum %column over [1] : tensor<3x1xf64> -> tensor<3xf64>
  ppl.output "r" %sums : tensor<3xf64>
}

// CHECK-LABEL: @broadcast_follows_a_reshape
// CHECK:       %[[COLUMN:.+]] = ppl.reshape %w : tensor<3xf64> -> tensor<1x3x1xf64>
// CHECK:       ppl.broadcast %[[COLUMN]] : tensor<1x3x1xf64> -> tensor<2x3x1xf64>
ppl.model @broadcast_follows_a_reshape {
  %w = ppl.input "w" : tensor<3xf64>
  %rows = ppl.broadcast %w : tensor<3xf64> -> tensor<2x3xf64>
  %deep = ppl.reshape %rows : tensor<2x3xf64> -> tensor<2x3x1xf64>
  ppl.output "r" %deep : tensor<2x3x1xf64>
}

// CHECK-LABEL: @sign_passes_a_reshape
// CHECK:       %[[ROW:.+]] = ppl.reshape %w
// CHECK-NEXT:  ppl.output "r" %[[ROW]]
ppl.model @sign_passes_a_reshape {
  %w = ppl.input "w" : tensor<3xf64>
  %negative = arith.negf %w : tensor<3xf64>
  %row = ppl.reshape %negative : tensor<3xf64> -> tensor<1x3xf64>
  %positive = arith.negf %row : tensor<1x3xf64>
  ppl.output "r" %positive : tensor<1x3xf64>
}

// CHECK-LABEL: @reduction_of_nothing
// CHECK:       %[[ONE:.+]] = arith.constant dense<1.000000e+00>
// CHECK:       ppl.output "r" %[[ONE]]
ppl.model @reduction_of_nothing {
  %none = ppl.input "none" : tensor<0xf64>
  %exp = math.exp %none : tensor<0xf64>
  %product = ppl.prod %exp over [0] : tensor<0xf64> -> tensor<f64>
  ppl.output "r" %product : tensor<f64>
}

// CHECK-LABEL: @sum_of_repeats
// CHECK-NOT:   ppl.sum
// CHECK:       %[[THREE:.+]] = arith.constant dense<3.000000e+00>
// CHECK:       arith.mulf %[[THREE]], %u
ppl.model @sum_of_repeats {
  %u = ppl.input "u" : tensor<f64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %total = ppl.sum %row over [0] : tensor<3xf64> -> tensor<f64>
  ppl.output "r" %total : tensor<f64>
}

// CHECK-LABEL: @maximum_of_repeats
// CHECK:       ppl.output "r" %u :
ppl.model @maximum_of_repeats {
  %u = ppl.input "u" : tensor<f64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %peak = ppl.max %row over [0] : tensor<3xf64> -> tensor<f64>
  ppl.output "r" %peak : tensor<f64>
}

// CHECK-LABEL: @factor_leaves_a_sum
// CHECK:       %[[SUM:.+]] = ppl.sum %w
// CHECK:       arith.mulf %u, %[[SUM]] : tensor<f64>
ppl.model @factor_leaves_a_sum {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<3xf64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %terms = arith.mulf %w, %row : tensor<3xf64>
  %total = ppl.sum %terms over [0] : tensor<3xf64> -> tensor<f64>
  ppl.output "r" %total : tensor<f64>
}

// CHECK-LABEL: @matmul_with_an_input
// CHECK-NOT:   ppl.matmul
// CHECK:       %[[TERMS:.+]] = arith.mulf
// CHECK:       ppl.sum %[[TERMS]]
ppl.model @matmul_with_an_input {
  %m = ppl.data "m" : tensor<2x3xf64>
  %w = ppl.input "w" : tensor<3xf64>
  %product = ppl.matmul %m, %w : tensor<2x3xf64>, tensor<3xf64> -> tensor<2xf64>
  ppl.output "r" %product : tensor<2xf64>
}

// CHECK-LABEL: @matmul_of_data_stays
// CHECK:       ppl.matmul
ppl.model @matmul_of_data_stays {
  %v = ppl.data "v" : tensor<3xf64>
  %m = ppl.data "m" : tensor<2x3xf64>
  %product = ppl.matmul %m, %v : tensor<2x3xf64>, tensor<3xf64> -> tensor<2xf64>
  ppl.output "r" %product : tensor<2xf64>
}
