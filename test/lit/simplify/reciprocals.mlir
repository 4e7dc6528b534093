// RUN: ppl-opt %s --ppl-simplify=reciprocals=true | FileCheck %s

// a / s => a (1 / s)
// CHECK-LABEL: @divisor_from_the_data
// CHECK:       %[[T:.+]] = arith.divf %{{.+}}, %s
// CHECK:       %[[R:.+]] = arith.mulf %a, %[[T]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @divisor_from_the_data {
  %a = ppl.input "a" : tensor<f64>
  %s = ppl.data "s" : tensor<f64>
  %div = arith.divf %a, %s : tensor<f64>
  ppl.output "r" %div : tensor<f64>
}

// a / c => itself
// CHECK-LABEL: @nothing_to_hoist
// CHECK:       %[[R:.+]] = arith.divf %a, %c
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @nothing_to_hoist {
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %div = arith.divf %a, %c : tensor<f64>
  ppl.output "r" %div : tensor<f64>
}

// CHECK-LABEL: @divisor_with_fewer_axes
// CHECK:       arith.divf %{{.+}}, %u : tensor<f64>
// CHECK:       arith.mulf %w,
ppl.model @divisor_with_fewer_axes {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<3xf64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %quotient = arith.divf %w, %row : tensor<3xf64>
  ppl.output "r" %quotient : tensor<3xf64>
}

// CHECK-LABEL: @quotient_of_an_integer_stays_exact
// CHECK:       %[[REAL:.+]] = arith.sitofp
// CHECK:       arith.divf %[[REAL]], %s
ppl.model @quotient_of_an_integer_stays_exact {
  %s = ppl.data "s" : tensor<f64>
  %k = ppl.input "k" : tensor<i64>
  %real = arith.sitofp %k : tensor<i64> to tensor<f64>
  %quotient = arith.divf %real, %s : tensor<f64>
  ppl.output "r" %quotient : tensor<f64>
}

// a / c, b / c, 2 / c => two divisions
// CHECK-LABEL:   @shared_divisor
// CHECK-COUNT-2: arith.divf
// CHECK-NOT:     arith.divf
ppl.model @shared_divisor {
  %a = ppl.input "a" : tensor<9xf64>
  %b = ppl.input "b" : tensor<9xf64>
  %c = ppl.input "c" : tensor<9xf64>
  %two = arith.constant dense<2.0> : tensor<9xf64>
  %first = arith.divf %a, %c : tensor<9xf64>
  %second = arith.divf %b, %c : tensor<9xf64>
  %third = arith.divf %two, %c : tensor<9xf64>
  ppl.output "first" %first : tensor<9xf64>
  ppl.output "second" %second : tensor<9xf64>
  ppl.output "third" %third : tensor<9xf64>
}

// a / c + b / c => one division
// CHECK-LABEL: @divisor_shared_in_one_result
// CHECK:       arith.divf
// CHECK-NOT:   arith.divf
ppl.model @divisor_shared_in_one_result {
  %a = ppl.input "a" : tensor<9xf64>
  %b = ppl.input "b" : tensor<9xf64>
  %c = ppl.input "c" : tensor<9xf64>
  %first = arith.divf %a, %c : tensor<9xf64>
  %second = arith.divf %b, %c : tensor<9xf64>
  %sum = arith.addf %first, %second : tensor<9xf64>
  ppl.output "r" %sum : tensor<9xf64>
}

// CHECK-LABEL: @dividend_from_the_data
// CHECK:       arith.divf %{{.+}}, %u : tensor<f64>
// CHECK:       arith.mulf %y,
ppl.model @dividend_from_the_data {
  %y = ppl.data "y" : tensor<3xf64>
  %u = ppl.input "u" : tensor<f64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<3xf64>
  %quotient = arith.divf %y, %row : tensor<3xf64>
  ppl.output "r" %quotient : tensor<3xf64>
}
