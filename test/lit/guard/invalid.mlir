// RUN: ppl-opt %s --ppl-guard -split-input-file -verify-diagnostics

ppl.model @empty_table {
  %w = ppl.input "w" : tensor<3xf64>
  %none = ppl.data "none" : tensor<0xf64>
  // expected-error @below {{an axis of size 0 cannot be indexed}}
  %picked = ppl.gather %none[%w] axis 0 : tensor<0xf64>[tensor<3xf64>] -> tensor<3xf64>
  ppl.output "picked" %picked : tensor<3xf64>
}

// -----

ppl.model @sites {
  %u = ppl.input "u" : tensor<f64>
  // expected-error @below {{this pass needs a model without sites}}
  ppl.factor "f" (%u : tensor<f64>)
}
