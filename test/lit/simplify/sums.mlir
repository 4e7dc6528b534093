// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// (a * c) / (c * a) => t / t
// CHECK-LABEL: @equal_values_are_shared
// CHECK:       %[[T:.+]] = arith.mulf
// CHECK:       %[[R:.+]] = arith.divf %[[T]], %[[T]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @equal_values_are_shared {
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %mul = arith.mulf %a, %c : tensor<f64>
  %mul2 = arith.mulf %c, %a : tensor<f64>
  %div = arith.divf %mul, %mul2 : tensor<f64>
  ppl.output "r" %div : tensor<f64>
}

// 0 + (a - 0) => a
// CHECK-LABEL: @add_zero
// CHECK:       ppl.output "r" %a :
ppl.model @add_zero {
  %number = arith.constant dense<0.0> : tensor<f64>
  %a = ppl.input "a" : tensor<f64>
  %number2 = arith.constant dense<0.0> : tensor<f64>
  %sub = arith.subf %a, %number2 : tensor<f64>
  %add = arith.addf %number, %sub : tensor<f64>
  ppl.output "r" %add : tensor<f64>
}

// a + a => 2 a
// CHECK-LABEL: @double
// CHECK:       %[[C:.+]] = arith.constant dense<2.000000e+00>
// CHECK:       %[[R:.+]] = arith.mulf %[[C]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @double {
  %a = ppl.input "a" : tensor<f64>
  %add = arith.addf %a, %a : tensor<f64>
  ppl.output "r" %add : tensor<f64>
}

// a - a => itself, since inf - inf is not 0
// CHECK-LABEL: @opposite_terms_stay
// CHECK:       %[[R:.+]] = arith.subf %a, %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @opposite_terms_stay {
  %a = ppl.input "a" : tensor<f64>
  %sub = arith.subf %a, %a : tensor<f64>
  ppl.output "r" %sub : tensor<f64>
}

// (a + c) + c => a + 2 c
// CHECK-LABEL: @added_twice
// CHECK:       %[[C:.+]] = arith.constant dense<2.000000e+00>
// CHECK:       %[[T:.+]] = arith.mulf %[[C]], %c
// CHECK:       %[[R:.+]] = arith.addf %a, %[[T]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @added_twice {
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %add = arith.addf %a, %c : tensor<f64>
  %add2 = arith.addf %add, %c : tensor<f64>
  ppl.output "r" %add2 : tensor<f64>
}

// (a - c) - c => a + -2 c
// CHECK-LABEL: @subtracted_twice
// CHECK:       %[[C:.+]] = arith.constant dense<-2.000000e+00>
// CHECK:       %[[T:.+]] = arith.mulf %[[C]], %c
// CHECK:       %[[R:.+]] = arith.addf %a, %[[T]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @subtracted_twice {
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %sub = arith.subf %a, %c : tensor<f64>
  %sub2 = arith.subf %sub, %c : tensor<f64>
  ppl.output "r" %sub2 : tensor<f64>
}

// -a + c => c - a
// CHECK-LABEL: @negative_first
// CHECK:       %[[R:.+]] = arith.subf %c, %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @negative_first {
  %a = ppl.input "a" : tensor<f64>
  %neg = arith.negf %a : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %add = arith.addf %neg, %c : tensor<f64>
  ppl.output "r" %add : tensor<f64>
}

// a - -c => a + c
// CHECK-LABEL: @negative_second
// CHECK:       %[[R:.+]] = arith.addf %a, %c
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @negative_second {
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %neg = arith.negf %c : tensor<f64>
  %sub = arith.subf %a, %neg : tensor<f64>
  ppl.output "r" %sub : tensor<f64>
}

// -(-a - c) => a + c
// CHECK-LABEL: @both_negative
// CHECK:       %[[R:.+]] = arith.addf %a, %c
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @both_negative {
  %a = ppl.input "a" : tensor<f64>
  %neg = arith.negf %a : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %sub = arith.subf %neg, %c : tensor<f64>
  %neg2 = arith.negf %sub : tensor<f64>
  ppl.output "r" %neg2 : tensor<f64>
}
