// RUN: ppl-opt %s --ppl-simplify | FileCheck %s --implicit-check-not=math.exp

// Whether an exponential is positive does not need the exponential.
// CHECK: arith.constant dense<-745.133{{[0-9]+}}>
// CHECK: arith.cmpf olt
ppl.model @positive {
  %u = ppl.input "u" : tensor<4xf64>
  %scale = math.exp %u : tensor<4xf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %zeros = ppl.broadcast %zero : tensor<f64> -> tensor<4xf64>
  %valid = arith.cmpf olt, %zeros, %scale : tensor<4xf64>
  ppl.output "valid" %valid : tensor<4xi1>
}
