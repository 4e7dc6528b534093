// RUN: ppl-opt %s --ppl-simplify | FileCheck %s --implicit-check-not=arith.

// A deviation keeps its digits, however small it is beside its location.
// CHECK: %[[D:.*]] = ppl.input "deviation"
// CHECK: ppl.output "residual" %[[D]]
ppl.model @residual {
  %loc = ppl.input "loc" : tensor<f64>
  %deviation = ppl.input "deviation" : tensor<4xf64>
  %locs = ppl.broadcast %loc : tensor<f64> -> tensor<4xf64>
  %x = arith.addf %locs, %deviation : tensor<4xf64>
  %residual = arith.subf %x, %locs : tensor<4xf64>
  ppl.output "residual" %residual : tensor<4xf64>
}
