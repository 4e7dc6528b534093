// RUN: ppl-opt %s --ppl-simplify -split-input-file -verify-diagnostics

ppl.model @sites {
  %u = ppl.input "u" : tensor<f64>
  // expected-error @below {{this pass needs a model without sites}}
  ppl.factor "f" (%u : tensor<f64>)
}

// -----

ppl.model @before_specialize {
  // expected-error @below {{a size is open; run --ppl-specialize with the data first}}
  %e = ppl.data "e" : tensor<?xf64>
}
