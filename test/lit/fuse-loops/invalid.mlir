// RUN: ppl-opt %s --ppl-fuse-loops -split-input-file -verify-diagnostics

ppl.model @before_split_data {
  %n = ppl.data "n" : tensor<i64>
  // expected-error @below {{loops cannot hold this; run --ppl-guard, --ppl-simplify and --ppl-split-data first}}
  ppl.assume %n : tensor<i64> is dense<3> : tensor<i64>
}

// -----

ppl.model @before_guard {
  %v = ppl.data "v" : tensor<3xf64>
  %w = ppl.input "w" : tensor<3xf64>
  // expected-error @below {{an index is not an integer; run --ppl-guard first}}
  %picked = ppl.gather %w[%v] axis 0 : tensor<3xf64>[tensor<3xf64>] -> tensor<3xf64>
  ppl.output "picked" %picked : tensor<3xf64>
}

// -----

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
