// RUN: ppl-opt %s -split-input-file -verify-diagnostics

ppl.model @lu {
  %a = arith.constant dense<1.0> : tensor<2x3xf64>
  // expected-error @+1 {{solve needs square matrices}}
  %y = ppl.kernel "lu"(%a) [] : tensor<2x3xf64> -> tensor<2x3xf64>
}

// -----

ppl.model @lu_solve {
  %a = arith.constant dense<1.0> : tensor<2x2xf64>
  %b = arith.constant dense<1.0> : tensor<2x2xf64>
  %c = arith.constant dense<1.0> : tensor<2x1xf64>
  // expected-error @+1 {{have no LU factors of shape [2, 2]}}
  %y = ppl.kernel "lu_solve"(%a, %b, %c) [0] : tensor<2x2xf64>, tensor<2x2xf64>, tensor<2x1xf64> -> tensor<2x1xf64>
}

// -----

ppl.model @lu_solve {
  %a = arith.constant dense<1.0> : tensor<2x2xf64>
  %b = arith.constant dense<1.0> : tensor<5x2xf64>
  %c = arith.constant dense<1.0> : tensor<3x1xf64>
  // expected-error @+1 {{do not fit together in solve}}
  %y = ppl.kernel "lu_solve"(%a, %b, %c) [0] : tensor<2x2xf64>, tensor<5x2xf64>, tensor<3x1xf64> -> tensor<3x1xf64>
}

// -----

ppl.model @eigh {
  %a = arith.constant dense<1.0> : tensor<2xf64>
  // expected-error @+1 {{eigh needs square matrices}}
  %y = ppl.kernel "eigh"(%a) [] : tensor<2xf64> -> tensor<2xf64>
}

// -----

ppl.model @qr {
  %a = arith.constant dense<1.0> : tensor<2x3xf64>
  // expected-error @+1 {{this qr needs at least as many rows as columns}}
  %y = ppl.kernel "qr"(%a) [] : tensor<2x3xf64> -> tensor<2x3xf64>
}

// -----

ppl.model @matrix_exp_slope {
  %a = arith.constant dense<1.0> : tensor<2x2xf64>
  %b = arith.constant dense<1.0> : tensor<3x3xf64>
  // expected-error @+1 {{a direction of shape [3, 3] does not fit matrixExp}}
  %y = ppl.kernel "matrix_exp_slope"(%a, %b) [] : tensor<2x2xf64>, tensor<3x3xf64> -> tensor<3x3xf64>
}

// -----

ppl.model @argsort {
  %a = arith.constant dense<1.0> : tensor<f64>
  // expected-error @+1 {{argsort needs at least 1 axis}}
  %y = ppl.kernel "argsort"(%a) [] : tensor<f64> -> tensor<f64>
}

// -----

ppl.model @count_knots {
  %a = arith.constant dense<1.0> : tensor<2x3xf64>
  %b = arith.constant dense<1.0> : tensor<3x3xf64>
  // expected-error @+1 {{knots of shape [2, 3] do not fit points of shape [3, 3]}}
  %y = ppl.kernel "count_knots"(%a, %b) [] : tensor<2x3xf64>, tensor<3x3xf64> -> tensor<3x3xf64>
}

// -----

ppl.model @linear_recurrence {
  %a = arith.constant dense<1.0> : tensor<2xf64>
  %b = arith.constant dense<1.0> : tensor<3xf64>
  // expected-error @+1 {{the shapes [2] and [3] differ in linear_recurrence}}
  %y = ppl.kernel "linear_recurrence"(%a, %b) [0] : tensor<2xf64>, tensor<3xf64> -> tensor<3xf64>
}

// -----

ppl.model @convolve {
  %a = arith.constant dense<1.0> : tensor<0xf64>
  %b = arith.constant dense<1.0> : tensor<3xf64>
  // expected-error @+1 {{convolve needs at least one element}}
  %y = ppl.kernel "convolve"(%a, %b) [] : tensor<0xf64>, tensor<3xf64> -> tensor<3xf64>
}

// -----

ppl.model @correlate {
  %a = arith.constant dense<1.0> : tensor<2xf64>
  %b = arith.constant dense<1.0> : tensor<3xf64>
  // expected-error @+1 {{the shapes [2] and [3] do not fit together in convolve}}
  %y = ppl.kernel "correlate"(%a, %b) [] : tensor<2xf64>, tensor<3xf64> -> tensor<3xf64>
}

// -----

ppl.model @hartley {
  %a = arith.constant dense<1.0> : tensor<f64>
  // expected-error @+1 {{fft needs at least 1 axis}}
  %y = ppl.kernel "hartley"(%a) [] : tensor<f64> -> tensor<f64>
}

// -----

ppl.model @divide_integers {
  %a = arith.constant dense<1.0> : tensor<2xf64>
  %b = arith.constant dense<1.0> : tensor<2xf64>
  // expected-error @+1 {{divide_integers needs integers of one shape}}
  %y = ppl.kernel "divide_integers"(%a, %b) [0] : tensor<2xf64>, tensor<2xf64> -> tensor<2xf64>
}
