// RUN: ppl-opt %s -split-input-file -verify-diagnostics

// The address in a file is never followed.
ppl.model @m {
  %x = ppl.data "x" : tensor<1xf64>
  // expected-error @+1 {{the external function 'bessel' is C++, which text cannot hold}}
  %y = ppl.kernel "external"(%x) [0, 4096] {ppl.function = "bessel"} : tensor<1xf64> -> tensor<1xf64>
}

// -----

ppl.model @m {
  %x = ppl.data "x" : tensor<1xf64>
  // expected-error @+1 {{the operands and options of external must number 1 and 2}}
  %y = ppl.kernel "external"(%x) [] : tensor<1xf64> -> tensor<1xf64>
}
