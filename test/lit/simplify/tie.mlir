// RUN: ppl-opt %s --ppl-simplify | FileCheck %s --implicit-check-not=ppl.softplus

// The difference stays, since it is NaN for an infinite operand.
// CHECK: arith.subf %[[U:.*]], %[[U]]
// CHECK: arith.constant dense<0.693{{[0-9]+}}>
ppl.model @tie {
  %u = ppl.input "u" : tensor<f64>
  %gap = arith.subf %u, %u : tensor<f64>
  %excess = ppl.softplus %gap : tensor<f64>
  ppl.objective %excess : tensor<f64>
}
