// RUN: ppl-opt %s --split-input-file --verify-diagnostics

ppl.model @m {
  // expected-error @+1 {{a scan needs at least one step, but its length is 0}}
  ppl.scan %t < 0 {
    ppl.yield
  }
}

// -----

ppl.model @m {
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{the body must end in a ppl.yield with 1 next values}}
  ppl.scan %t < 2 carrying(%x = %zero : tensor<f64>) {
    ppl.yield
  }
}

// -----

ppl.model @m {
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{a carry starts as tensor<f64>, so it cannot go on as tensor<i64>}}
  ppl.scan %t < 2 carrying(%x = %zero : tensor<f64>) {
    ppl.yield next(%t : tensor<i64>)
  }
}

// -----

ppl.model @m {
  // expected-error @+1 {{the result is declared as tensor<3xi64>, but it is tensor<2xi64>}}
  %all = ppl.scan %t < 2 {
    ppl.yield outputs(%t : tensor<i64>)
  } -> tensor<3xi64>
}

// -----

ppl.model @m {
  ppl.scan %t < 2 {
    // expected-error @+1 {{'ppl.input' cannot be in a scan}}
    %x = ppl.input "x" : tensor<f64>
    ppl.yield
  }
}

// -----

ppl.model @m {
  ppl.scan %t < 2 {
    // expected-error @+1 {{a size or a position depends on the step of a scan}}
    %x = ppl.iota sizes(%t) : tensor<?xi64>
    ppl.yield
  }
}

// -----

ppl.model @m {
  %x = ppl.data "x" : tensor<?xf64>
  %n = ppl.size %x[0] : tensor<?xf64>
  // expected-error @+1 {{sizes in a recurrence must be static}}
  %all = ppl.recurrence sizes(%n) (%c = %x : tensor<?xf64>) {
    ppl.yield next(%c : tensor<?xf64>)
  } -> tensor<2x?xf64>
}

// -----

ppl.model @m {
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{a recurrence needs a carry, and a result with an axis of steps}}
  %all = ppl.recurrence (%c = %zero : tensor<f64>) {
    ppl.yield next(%c : tensor<f64>)
  } -> tensor<f64>
}

// -----

ppl.model @m {
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{a chain needs emissions [..., states, steps]}}
  %total = ppl.chain %zero gated %zero, %zero gated %zero : tensor<f64>, tensor<f64>, tensor<f64>, tensor<f64> -> tensor<f64>
}

// -----

ppl.model @m {
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{there is no kernel 'magic'}}
  %x = ppl.kernel "magic"(%zero) [] : tensor<f64> -> tensor<f64>
}
