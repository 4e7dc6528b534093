// RUN: ppl-opt %s --ppl-guard=report=true | FileCheck %s
// CHECK: ppl.output "picked"
// CHECK: ppl.output "failures" %{{.+}} : tensor<f64>

// RUN: ppl-opt %s --ppl-guard -verify-diagnostics

// expected-error @below {{an index or a check can fail, and there is no objective to show it}}
ppl.model @no_objective {
  %v = ppl.data "v" : tensor<3xf64>
  %w = ppl.input "w" : tensor<3xf64>
  %picked = ppl.gather %v[%w] axis 0 : tensor<3xf64>[tensor<3xf64>] -> tensor<3xf64>
  ppl.output "picked" %picked : tensor<3xf64>
}
