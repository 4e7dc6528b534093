// RUN: ppl-opt %s -split-input-file -verify-diagnostics

ppl.model @m {
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{the first carry of a ppl.while must be of i1}}
  %r:2 = ppl.while at most 3 (%x = %zero : tensor<f64>) {
    ppl.yield next(%x : tensor<f64>)
  } -> tensor<f64>, tensor<i64>
}

// -----

ppl.model @m {
  %true = arith.constant dense<true> : tensor<i1>
  // expected-error @+1 {{this loop has 2 results}}
  %r = ppl.while at most 3 (%more = %true : tensor<i1>) {
    ppl.yield next(%more : tensor<i1>)
  } -> tensor<i1>
}

// -----

ppl.model @m {
  %true = arith.constant dense<true> : tensor<i1>
  %two = arith.constant dense<true> : tensor<2xi1>
  // expected-error @+1 {{a carry of a loop must keep its element type and its shape [], but goes on with the shape [2]}}
  %r:2 = ppl.while at most 3 (%more = %true : tensor<i1>) {
    ppl.yield next(%two : tensor<2xi1>)
  } -> tensor<i1>, tensor<i64>
}

// -----

ppl.model @m {
  %true = arith.constant dense<true> : tensor<i1>
  %r:2 = ppl.while at most 3 (%more = %true : tensor<i1>) {
    // expected-error @+1 {{a model cannot use 'ppl.input'}}
    %x = ppl.input "x" : tensor<f64>
    ppl.yield next(%more : tensor<i1>)
  } -> tensor<i1>, tensor<i64>
}

// -----

ppl.model @m {
  %x = ppl.input "x" : tensor<f64>
  // expected-error @+1 {{the body must end in a ppl.yield with 0 next values, one for each carry, and 1 outputs}}
  %r = ppl.with_gradient %g by (%y = %x : tensor<f64>, %a = %x : tensor<f64>) {
    ppl.yield
  } -> tensor<f64>
}

// -----

ppl.model @m {
  // expected-error @+1 {{needs a value}}
  %r = ppl.with_gradient %g by () {
    ppl.yield
  } -> tensor<f64>
}

// -----

ppl.model @m {
  %x = ppl.input "x" : tensor<f64>
  // expected-error @+1 {{there is no function 'atan' of 2 operands}}
  %r = ppl.function "atan"(%x, %x) : tensor<f64>
}

// -----

loop.kernel @k inputs 0 outputs 1 {
  %flag = loop.local : memref<1xi64>
  // expected-error @+1 {{must be sequential, run forwards and read one integer to have a condition}}
  loop.for %i < 3 while %flag {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @k inputs 0 outputs 1 {
  %output = loop.output at 0 : memref<1xf64>
  // expected-error @+1 {{names no primitive with an array kernel}}
  loop.call "magic"(%output) [1] : memref<1xf64>
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}
