// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// CHECK-LABEL: @exposure
// CHECK-NOT:   math.exp
// CHECK:       %[[OFFSET:.+]] = math.log %time
// CHECK-NEXT:  arith.addf %[[OFFSET]], %u
ppl.model @exposure {
  %u = ppl.input "u" : tensor<4xf64>
  %time = ppl.data "time" : tensor<4xf64>
  %risk = math.exp %u : tensor<4xf64>
  %rate = arith.mulf %time, %risk : tensor<4xf64>
  %r = math.log %rate : tensor<4xf64>
  ppl.output "r" %r : tensor<4xf64>
}

// CHECK-LABEL: @log_odds
// CHECK-NOT:   {{ppl.softplus|math.log }}
// CHECK:       math.log1p
ppl.model @log_odds {
  %odds = ppl.input "odds" : tensor<4xf64>
  %logit = math.log %odds : tensor<4xf64>
  %r = ppl.softplus %logit : tensor<4xf64>
  ppl.output "r" %r : tensor<4xf64>
}

// CHECK-LABEL: @a_divisor_leaves_its_sum
// CHECK:       %[[TOTAL:.+]] = ppl.sum %u
// CHECK-NEXT:  arith.divf %[[TOTAL]], %s
ppl.model @a_divisor_leaves_its_sum {
  %u = ppl.input "u" : tensor<4xf64>
  %s = ppl.input "s" : tensor<f64>
  %wide = ppl.broadcast %s : tensor<f64> -> tensor<4xf64>
  %shares = arith.divf %u, %wide : tensor<4xf64>
  %r = ppl.sum %shares over [0] : tensor<4xf64> -> tensor<f64>
  ppl.output "r" %r : tensor<f64>
}

// CHECK-LABEL: @logarithms_with_one_factor_are_summed_apart
// CHECK:       %[[LOGS:.+]] = math.log %u
// CHECK-NEXT:  %[[TOTAL:.+]] = ppl.sum %[[LOGS]]
// CHECK-NEXT:  ppl.mul_or_zero %s, %[[TOTAL]]
ppl.model @logarithms_with_one_factor_are_summed_apart {
  %u = ppl.input "u" : tensor<64xf64>
  %s = ppl.input "s" : tensor<f64>
  %wide = ppl.broadcast %s : tensor<f64> -> tensor<64xf64>
  %logs = math.log %u : tensor<64xf64>
  %scaled = ppl.mul_or_zero %wide, %logs : tensor<64xf64>
  %terms = arith.subf %u, %scaled : tensor<64xf64>
  %r = ppl.sum %terms over [0] : tensor<64xf64> -> tensor<f64>
  ppl.output "r" %r : tensor<f64>
}
