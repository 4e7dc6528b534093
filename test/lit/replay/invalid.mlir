// RUN: ppl-opt %s --ppl-replay="sites=x params=p" -split-input-file -verify-diagnostics

// expected-error @below {{the model has no site 'x'}}
ppl.model @no_such_site {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %normal : tensor<f64>
}

// -----

// expected-error @below {{the model has no site 'p'}}
ppl.model @no_such_param {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  ppl.factor "f" (%x : tensor<f64>)
}

// -----

ppl.model @observed {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // expected-error @below {{site 'x': it is not latent, so replay leaves it alone; set it with --ppl-condition}}
  %x = ppl.sample "x" from %normal observed(%s : tensor<f64>) : tensor<f64>
}

// -----

ppl.model @latent_among_params {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  // expected-error @below {{site 'p': it is not a param; set it with sites= of --ppl-replay}}
  %p = ppl.sample "p" from %normal : tensor<f64>
  ppl.factor "f" (%x : tensor<f64>)
}
