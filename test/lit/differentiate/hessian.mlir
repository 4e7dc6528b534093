// RUN: ppl-opt %s --ppl-differentiate=hessian --ppl-simplify | FileCheck %s

// CHECK-LABEL: @second_derivative
// CHECK:       %[[EXP:.+]] = math.exp %u
// CHECK:       ppl.objective %[[EXP]]
// CHECK:       %[[V:.+]] = ppl.input "u.direction"
// CHECK:       %[[PRODUCT:.+]] = arith.mulf %[[V]], %[[EXP]]
// CHECK:       ppl.output "u" %[[PRODUCT]]
ppl.model @second_derivative {
  %u = ppl.input "u" : tensor<f64>
  %e = math.exp %u : tensor<f64>
  ppl.objective %e : tensor<f64>
}

// CHECK-LABEL: @mixed
// CHECK:       %[[A:.+]] = ppl.input "a.direction"
// CHECK:       %[[B:.+]] = ppl.input "b.direction"
// CHECK:       ppl.output "a" %[[B]]
// CHECK:       ppl.output "b" %[[A]]
ppl.model @mixed {
  %a = ppl.input "a" : tensor<f64>
  %b = ppl.input "b" : tensor<f64>
  %product = arith.mulf %a, %b : tensor<f64>
  ppl.objective %product : tensor<f64>
}

// CHECK-LABEL: @linear
// CHECK:       %[[ZERO:.+]] = arith.constant dense<0.000000e+00>
// CHECK:       ppl.output "u" %[[ZERO]]
ppl.model @linear {
  %u = ppl.input "u" : tensor<f64>
  ppl.objective %u : tensor<f64>
}

// The gradient is the detached factor, which moves with the input.
// CHECK-LABEL: @detached
// CHECK:       %[[V:.+]] = ppl.input "u.direction"
// CHECK:       ppl.output "u" %[[V]]
ppl.model @detached {
  %u = ppl.input "u" : tensor<f64>
  %fixed = ppl.detach %u : tensor<f64>
  %product = arith.mulf %u, %fixed : tensor<f64>
  ppl.objective %product : tensor<f64>
}
