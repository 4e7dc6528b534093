// RUN: ppl-opt %s -split-input-file --ppl-split-data | FileCheck %s

// CHECK-LABEL: @work_bind version 1 at_bind
// CHECK:       %[[LGAMMA:.+]] = ppl.lgamma %v
// CHECK:       ppl.output "0" %[[LGAMMA]]
// CHECK-LABEL: @work version 1 {
// CHECK-NOT:   ppl.lgamma
// CHECK:       %[[PREPARED:.+]] = ppl.data "0" : tensor<3xf64>
// CHECK:       arith.mulf %[[PREPARED]], %w
ppl.model @work {
  %v = ppl.data "v" : tensor<3xf64>
  %w = ppl.input "w" : tensor<3xf64>
  %lgamma = ppl.lgamma %v : tensor<3xf64>
  %product = arith.mulf %lgamma, %w : tensor<3xf64>
  ppl.output "product" %product : tensor<3xf64>
}

// -----

// CHECK-LABEL: @view_bind
// CHECK:       ppl.output "0" %m : tensor<2x3xf64>
// CHECK-LABEL: @view version 1 {
// CHECK:       ppl.transpose
ppl.model @view {
  %m = ppl.data "m" : tensor<2x3xf64>
  %flipped = ppl.transpose %m order [1, 0] : tensor<2x3xf64> -> tensor<3x2xf64>
  ppl.output "flipped" %flipped : tensor<3x2xf64>
}

// -----

// A check at bind cannot show a value that depends on an input.
// CHECK-LABEL: @conditions_bind
// CHECK:       ppl.assume %n
// CHECK:       ppl.check value "of data" %b : tensor<3xi1> of %v :
// CHECK:       ppl.check value "of an input" %b : tensor<3xi1> of %b :
// CHECK-LABEL: @conditions version 1 {
// CHECK-NOT:   {{ppl.(assume|check)}}
ppl.model @conditions {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  %n = ppl.data "n" : tensor<i64>
  %w = ppl.input "w" : tensor<3xf64>
  ppl.assume %n : tensor<i64> is dense<3> : tensor<i64>
  ppl.check value "of data" %b : tensor<3xi1> of %v : tensor<3xf64>
  ppl.check value "of an input" %b : tensor<3xi1> of %w : tensor<3xf64>
}
