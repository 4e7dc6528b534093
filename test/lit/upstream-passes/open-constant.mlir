// RUN: ppl-opt %s --canonicalize -split-input-file -verify-diagnostics

ppl.model @folded_to_a_constant_of_unknown_shape {
  %flags = ppl.data "flags" : tensor<?xi1>
  // expected-error @below {{a constant cannot have open sizes; if --canonicalize has made this one, run --ppl-specialize first}}
  %none = arith.xori %flags, %flags : tensor<?xi1>
  ppl.output "none" %none : tensor<?xi1>
}
