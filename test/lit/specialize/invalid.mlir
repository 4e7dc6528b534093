// RUN: ppl-opt %s --ppl-specialize=data=%S/Inputs/data.json -split-input-file -verify-diagnostics

ppl.model @missing_key {
  // expected-error @below {{did you mean 'pair'?}}
  %e = ppl.data "pairs" : tensor<?xf64>
}

// -----

ppl.model @wrong_rank {
  // expected-error @below {{the model needs 'm' to have the shape [?], but it has [2, 3]}}
  %e = ppl.data "m" : tensor<?xf64>
}

// -----

ppl.model @fraction {
  // expected-error @below {{the model needs 'v' to hold whole numbers, but element [1] is 2.5}}
  %e = ppl.data "v" : tensor<?xi64>
}

// -----

ppl.model @number_as_boolean {
  // expected-error @below {{the model needs 'i' to hold booleans, or 0 and 1, but element [2] is 2}}
  %e = ppl.data "i" : tensor<?xi1>
}

// -----

ppl.model @sizes_that_differ {
  %three = ppl.data "v" : tensor<?xf64>
  %two = ppl.data "pair" : tensor<?xf64>
  // expected-error @below {{the operands of 'arith.addf' have the shapes [3] and [2]}}
  %sum = arith.addf %three, %two : tensor<?xf64>
}

// -----

ppl.model @negative_size {
  %size = ppl.data "minus" : tensor<i64>
  // expected-error @below {{plate 'p' has the negative size -2}}
  %p = ppl.plate "p" size %size dim -1
}

// -----

ppl.model @stale_number {
  %n = ppl.data "n" : tensor<i64>
  // expected-error @below {{the program was made by taking the number 8 out of the data, and this data gives 3}}
  ppl.assume %n : tensor<i64> is dense<8> : tensor<i64>
}

// -----

ppl.model @stale_numbers {
  %i = ppl.data "i" : tensor<3xi64>
  // expected-error @below {{the program was made by taking numbers out of the data, and this data gives others}}
  ppl.assume %i : tensor<3xi64> is dense<[2, 1, 0]> : tensor<3xi64>
}
