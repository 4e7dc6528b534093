// RUN: ppl-opt %s --ppl-choose-coordinates -verify-diagnostics

ppl.model @open_sizes {
  // expected-error @below {{run --ppl-specialize}}
  %y = ppl.data "y" : tensor<?xf64>
}
