// RUN: ppl-opt %s --ppl-expand-densities -split-input-file -verify-diagnostics

ppl.model @before_unconstrain {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{site 'z': the site has no value; run --ppl-unconstrain first}}
  %z = ppl.sample "z" from %normal : tensor<f64>
}
