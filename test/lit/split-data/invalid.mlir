// RUN: ppl-opt %s --ppl-split-data -split-input-file -verify-diagnostics

ppl.model @before_guard {
  %s = ppl.data "s" : tensor<f64>
  %u = ppl.input "u" : tensor<f64>
  %above = arith.cmpf ogt, %u, %s : tensor<f64>
  // expected-error @below {{a check depends on an input; run --ppl-guard first}}
  ppl.check parameter "u must be above s" %above : tensor<i1> of %u : tensor<f64>
}

// -----

ppl.model @before_specialize {
  // expected-error @below {{a size is open; run --ppl-specialize with the data first}}
  %e = ppl.data "e" : tensor<?xf64>
}

// -----

ppl.model @sites {
  %u = ppl.input "u" : tensor<f64>
  // expected-error @below {{this pass needs a model without sites}}
  ppl.factor "f" (%u : tensor<f64>)
}

// -----

ppl.model @twice_bind at_bind {
}
// expected-error @below {{there is a @twice_bind already; run --ppl-split-data only once}}
ppl.model @twice {
}
