// After these passes a handler would miss sites, or would change or strand a log Jacobian.

// RUN: ppl-opt %s -split-input-file -verify-diagnostics --ppl-condition=sites=x
// RUN: ppl-opt %s -split-input-file -verify-diagnostics --ppl-replay=sites=x
// RUN: ppl-opt %s -split-input-file -verify-diagnostics --ppl-scale=by=2
// RUN: ppl-opt %s -split-input-file -verify-diagnostics --ppl-mask=keep=false

// expected-error @below {{the model has inputs already; run the handlers before --ppl-unconstrain}}
ppl.model @unconstrained {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %u = ppl.input "u" : tensor<f64>
  %x = ppl.sample "x" from %normal replayed(%u : tensor<f64>) trusted : tensor<f64>
}

// -----

// expected-error @below {{the model has an objective already; run the handlers before --ppl-sum-factors}}
ppl.model @summed {
  %s = ppl.data "s" : tensor<f64>
  ppl.objective %s : tensor<f64>
}
