// RUN: ppl-opt %s --ppl-unconstrain -split-input-file -verify-diagnostics

ppl.model @discrete {
  %d = ppl.dist Bernoulli(probs = 0.5)
  // expected-error @below {{site 'coin': the site is discrete and has no value}}
  %coin = ppl.sample "coin" from %d : tensor<f64>
}

// -----

ppl.model @subsample {
  %d = ppl.dist Subsample(size = 10, subsample_size = 2)
  // expected-error @below {{site 'rows': the plate draws a random subsample}}
  %rows = ppl.sample "rows" from %d : tensor<2xi64>
}

// -----

ppl.model @before_specialize {
  // expected-error @below {{the rank of 'weight' is open; run --ppl-specialize with the data first}}
  %weight = ppl.data "weight" : tensor<*xf64>
}
