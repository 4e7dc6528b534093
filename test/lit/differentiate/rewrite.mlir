// RUN: ppl-opt %s --ppl-differentiate --ppl-simplify | FileCheck %s

// CHECK-LABEL: @chain_rule
// CHECK:       %[[EXP:.+]] = math.exp %u
// CHECK:       ppl.objective %[[EXP]]
// CHECK:       ppl.output "u" %[[EXP]]
ppl.model @chain_rule {
  %u = ppl.input "u" : tensor<f64>
  %e = math.exp %u : tensor<f64>
  ppl.objective %e : tensor<f64>
}

// CHECK-LABEL: @gather_becomes_scatter_add
// CHECK:       %[[ADJOINT:.+]] = ppl.scatter_add %{{.+}}[%i] axis 0
// CHECK:       ppl.output "w" %[[ADJOINT]]
ppl.model @gather_becomes_scatter_add {
  %i = ppl.data "i" : tensor<3xi64>
  %w = ppl.input "w" : tensor<3xf64>
  %picked = ppl.gather %w[%i] axis 0 : tensor<3xf64>[tensor<3xi64>] -> tensor<3xf64>
  %total = ppl.sum %picked over [0] : tensor<3xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// CHECK-LABEL: @detached
// CHECK:       %[[ZERO:.+]] = arith.constant dense<0.000000e+00>
// CHECK:       ppl.output "u" %[[ZERO]]
ppl.model @detached {
  %u = ppl.input "u" : tensor<f64>
  %fixed = ppl.detach %u : tensor<f64>
  ppl.objective %fixed : tensor<f64>
}

// CHECK-LABEL: @integer_input_has_no_gradient
// CHECK-NOT:   ppl.output
ppl.model @integer_input_has_no_gradient {
  %k = ppl.input "k" : tensor<i64>
  %real = arith.sitofp %k : tensor<i64> to tensor<f64>
  ppl.objective %real : tensor<f64>
}
