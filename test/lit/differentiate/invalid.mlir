// RUN: ppl-opt %s --ppl-differentiate=wrt=theta -split-input-file -verify-diagnostics

// expected-error @below {{the model has no real input 'theta'}}
ppl.model @unknown_input {
  %u = ppl.input "u" : tensor<f64>
  ppl.objective %u : tensor<f64>
}

// -----

// expected-error @below {{the model has no objective; run --ppl-sum-factors first}}
ppl.model @no_objective {
  %u = ppl.input "u" : tensor<f64>
  ppl.output "copy" %u : tensor<f64>
}

// -----

ppl.model @sites {
  %u = ppl.input "u" : tensor<f64>
  // expected-error @below {{this pass needs a model without sites; run --ppl-unconstrain, --ppl-expand-densities and --ppl-sum-factors first}}
  ppl.factor "f" (%u : tensor<f64>)
}
