// RUN: ppl-opt %s -split-input-file -verify-diagnostics

ppl.model @scalar_that_is_no_tensor {
  // expected-error @below {{'arith.constant' has a value of type f64, but a model computes on tensors of known rank}}
  %c = arith.constant 1.0 : f64
}

// -----

ppl.model @unranked_arithmetic {
  %any = ppl.data "any" : tensor<*xf64>
  // expected-error @below {{'math.exp' has a value of type tensor<*xf64>}}
  %r = math.exp %any : tensor<*xf64>
}

// -----

ppl.model @single_precision_constant {
  // expected-error @below {{a model's tensors hold f64, i64 or i1, unlike tensor<3xf32>}}
  %c = arith.constant dense<1.0> : tensor<3xf32>
}

// -----

ppl.model @sparse_constant {
  // expected-error @below {{a constant in a model is a dense tensor}}
  %c = arith.constant sparse<[[0]], [1.0]> : tensor<3xf64>
}

// -----

ppl.model @unsupported_op {
  %i = ppl.data "i" : tensor<3xi64>
  // expected-error @below {{a model cannot use 'arith.divsi' to make a tensor<3xi64>}}
  %r = arith.divsi %i, %i : tensor<3xi64>
}

// -----

ppl.model @unsupported_element_type {
  %i = ppl.data "i" : tensor<3xi64>
  // expected-error @below {{a model cannot use 'arith.andi' to make a tensor<3xi64>}}
  %r = arith.andi %i, %i : tensor<3xi64>
}

// -----

ppl.model @open_types_that_hide_a_mismatch {
  %three = arith.constant dense<3> : tensor<i64>
  %one = arith.constant dense<1> : tensor<i64>
  %long = ppl.iota sizes(%three) : tensor<?xi64>
  %short = ppl.iota sizes(%one) : tensor<?xi64>
  // expected-error @below {{the operands of 'arith.addi' have the shapes [3] and [1]}}
  %r = arith.addi %long, %short : tensor<?xi64>
}

// -----

ppl.model @open_size_not_given {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{there must be one size operand for each ?, as in sizes(%n), but there are 0 for 1}}
  %r = ppl.broadcast %s : tensor<f64> -> tensor<?xf64>
}

// -----

ppl.model @negative_size {
  %v = ppl.data "v" : tensor<3xf64>
  %size = arith.constant dense<-1> : tensor<i64>
  // expected-error @below {{the shape [-1] has a negative size}}
  %r = ppl.reshape %v sizes(%size) : tensor<3xf64> -> tensor<?xf64>
}

// -----

ppl.model @huge_size {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{the shape [4000000000000, 4000000000000] is too large}}
  %r = ppl.broadcast %s : tensor<f64> -> tensor<4000000000000x4000000000000xf64>
}

// -----

ppl.model @huge_order {
  %s = ppl.data "s" : tensor<f64>
  // expected-error @below {{whose maximum value is 1000}}
  %r = ppl.polygamma %s order 4000000000000 : tensor<f64>
}

// -----

ppl.model @wrong_result {
  %m = ppl.data "m" : tensor<2x3xf64>
  // expected-error @below {{the result is declared as tensor<2xf64>, but it is tensor<3xf64>}}
  %r = ppl.sum %m over [0] : tensor<2x3xf64> -> tensor<2xf64>
}

// -----

ppl.model @axis_out_of_range {
  %v = ppl.data "v" : tensor<3xf64>
  // expected-error @below {{there is no axis 1 in a tensor of rank 1}}
  %r = ppl.size %v[1] : tensor<3xf64>
}

// -----

ppl.model @axis_twice {
  %m = ppl.data "m" : tensor<2x3xf64>
  // expected-error @below {{a reduction names the same axis twice}}
  %r = ppl.sum %m over [0, -2] : tensor<2x3xf64> -> tensor<3xf64>
}

// -----

ppl.model @broadcast {
  %v = ppl.data "v" : tensor<3xf64>
  // expected-error @below {{the shape [3] does not broadcast to [4]}}
  %r = ppl.broadcast %v : tensor<3xf64> -> tensor<4xf64>
}

// -----

ppl.model @reshape {
  %v = ppl.data "v" : tensor<3xf64>
  // expected-error @below {{the shape [3] cannot be reshaped to [2, 2]}}
  %r = ppl.reshape %v : tensor<3xf64> -> tensor<2x2xf64>
}

// -----

ppl.model @transpose {
  %m = ppl.data "m" : tensor<2x3xf64>
  // expected-error @below {{an order must name each axis of the shape [2, 3] once}}
  %r = ppl.transpose %m order [0, 0] : tensor<2x3xf64> -> tensor<3x2xf64>
}

// -----

ppl.model @slice {
  %v = ppl.data "v" : tensor<3xf64>
  // expected-error @below {{the slice from 2 to 4 is out of range for an axis of size 3}}
  %r = ppl.slice %v axis 0 from 2 length 2 : tensor<3xf64> -> tensor<2xf64>
}

// -----

ppl.model @assemble_without_a_start {
  %v = ppl.data "v" : tensor<3xf64>
  // expected-error @below {{there must be one start for each part}}
  %r = ppl.assemble %v, %v axis 0 at 0 : tensor<3xf64>, tensor<3xf64> -> tensor<6xf64>
}

// -----

ppl.model @assemble_of_two_types {
  %v = ppl.data "v" : tensor<3xf64>
  %i = ppl.data "i" : tensor<3xi64>
  // expected-error @below {{the parts must have the element type of the result}}
  %r = ppl.assemble %v, %i axis 0 at 0, 3 : tensor<3xf64>, tensor<3xi64> -> tensor<6xf64>
}

// -----

ppl.model @gather {
  %m = ppl.data "m" : tensor<2x3xf64>
  %i = ppl.data "i" : tensor<3xi64>
  // expected-error @below {{gather needs equal ranks, but the shapes are [2, 3] and [3]}}
  %r = ppl.gather %m[%i] axis 0 : tensor<2x3xf64>[tensor<3xi64>] -> tensor<3x3xf64>
}

// -----

ppl.model @scatter_add {
  %m = ppl.data "m" : tensor<2x3xf64>
  %i = ppl.data "i" : tensor<3xi64>
  // expected-error @below {{a source of shape [2, 3] cannot be scattered into [3] by an index of shape [3]}}
  %r = ppl.scatter_add %m[%i] axis 0 : tensor<2x3xf64>[tensor<3xi64>] -> tensor<3xf64>
}

// -----

ppl.model @matmul {
  %m = ppl.data "m" : tensor<2x3xf64>
  // expected-error @below {{the shapes [2, 3] and [2, 3] do not fit together in matmul}}
  %r = ppl.matmul %m, %m : tensor<2x3xf64>, tensor<2x3xf64> -> tensor<2x3xf64>
}

// -----

ppl.model @cholesky {
  %m = ppl.data "m" : tensor<2x3xf64>
  // expected-error @below {{cholesky needs square matrices, but the shape is [2, 3]}}
  %r = ppl.cholesky %m : tensor<2x3xf64> -> tensor<2x3xf64>
}
