// RUN: ppl-opt %s --ppl-sum-factors -split-input-file -verify-diagnostics

ppl.model @before_expand_densities {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{site 'z': only factors can be summed; run --ppl-expand-densities first}}
  %z = ppl.sample "z" from %normal : tensor<f64>
}

// -----

ppl.model @open_shape {
  // expected-error @below {{a size is open; run --ppl-specialize with the data first}}
  %e = ppl.data "e" : tensor<?xf64>
}

// -----

ppl.model @open_size {
  %n = ppl.data "n" : tensor<i64>
  // expected-error @below {{a size is open; run --ppl-specialize with the data first}}
  %p = ppl.plate "p" size %n dim -1
}
