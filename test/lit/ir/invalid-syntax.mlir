// RUN: ppl-opt %s -split-input-file -verify-diagnostics

ppl.model @unnamed_argument {
  // expected-error @below {{takes arguments by name, as in loc = 0.0}}
  %d = ppl.dist Normal(0.0, 1.0)
}

// -----

ppl.model @argument_without_type {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{needs the type of the value, as in %s : tensor<f64>}}
  %d = ppl.dist Normal(loc = %s, scale = 1.0)
}

// -----

ppl.model @exponent_without_point {
  // expected-error @below {{needs a point in a number with an exponent, as in 1.0e3}}
  %d = ppl.dist Normal(loc = 0.0, scale = 1e-3)
}

// -----

ppl.model @integer_that_would_wrap {
  // expected-error @below {{has an integer that is too large; write it with a point}}
  %d = ppl.dist Normal(loc = 10000000000000000000, scale = 1.0)
}

// -----

ppl.model @minus_without_number {
  // expected-error @below {{needs a number after the minus sign}}
  %d = ppl.dist Normal(loc = -true, scale = 1.0)
}

// -----

ppl.model @vector_as_literal {
  // expected-error @below {{needs a size here: a whole number, or a tensor<i64> value}}
  %d = ppl.dist Dirichlet(concentration = [1.0, 2.0])
}

// -----

ppl.model @negative_size {
  // expected-error @below {{cannot have the negative size or position -3}}
  %p = ppl.plate "p" size -3 dim -1
}

// -----

ppl.model @text_as_argument {
  // expected-error @below {{takes numbers, shapes and SSA values as arguments, not "zero"}}
  %d = ppl.dist Normal(loc = "zero", scale = 1.0)
}

// -----

ppl.model @single_precision_argument {
  // expected-error @below {{takes numbers, shapes and SSA values as arguments}}
  %d = ppl.dist Normal(loc = 0.0 : f32, scale = 1.0)
}

// -----

ppl.model @missing_operand {
  // expected-error @below {{needs one name for each argument, and one argument for each operand}}
  %d = "ppl.dist"() <{callee = "Exponential", names = ["rate"], literals = [unit]}> : () -> !ppl.dist
}

// -----

ppl.model @unknown_attribute {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{'ppl.factor' has no attribute 'scale'}}
  ppl.factor "f" (%s : tensor<f64>) {scale = 2.0}
}
