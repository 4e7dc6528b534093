// RUN: ppl-opt %s --split-input-file --verify-diagnostics

ppl.model @operands {
  %m = ppl.input "m" : tensor<2x2xf64>
  // expected-error @below {{the operands and options of log_det must number 2 and 1}}
  %r = ppl.kernel "log_det"(%m) [0] : tensor<2x2xf64> -> tensor<2x2xf64>
}

// -----

ppl.model @value {
  %m = ppl.input "m" : tensor<2x2xf64>
  // expected-error @below {{the value of log_det must have the shape [1, 1], but it has [2, 2]}}
  %r = ppl.kernel "log_det"(%m, %m) [0] : tensor<2x2xf64>, tensor<2x2xf64> -> tensor<2x2xf64>
}

// -----

ppl.model @sweep {
  %m = ppl.input "m" : tensor<2x2xf64>
  // expected-error @below {{the operands and options of chain_sweep must number 9 and 3}}
  %r = ppl.kernel "chain_sweep"(%m, %m) [] : tensor<2x2xf64>, tensor<2x2xf64> -> tensor<9xf64>
}
