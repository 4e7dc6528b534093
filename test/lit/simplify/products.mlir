// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// a * 1 => a
// CHECK-LABEL: @times_one
// CHECK:       ppl.output "r" %a :
ppl.model @times_one {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<1.0> : tensor<f64>
  %mul = arith.mulf %a, %number : tensor<f64>
  ppl.output "r" %mul : tensor<f64>
}

// (a * 2) * (-0.5 * -c) => a c
// CHECK-LABEL: @powers_of_two_cancel
// CHECK:       %[[R:.+]] = arith.mulf %a, %c
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @powers_of_two_cancel {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<2.0> : tensor<f64>
  %mul = arith.mulf %a, %number : tensor<f64>
  %number2 = arith.constant dense<-0.5> : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %neg = arith.negf %c : tensor<f64>
  %mul2 = arith.mulf %number2, %neg : tensor<f64>
  %mul3 = arith.mulf %mul, %mul2 : tensor<f64>
  ppl.output "r" %mul3 : tensor<f64>
}

// 3 * (2 * a) => 6 a
// CHECK-LABEL: @number_absorbs_a_power_of_two
// CHECK:       %[[C:.+]] = arith.constant dense<6.000000e+00>
// CHECK:       %[[R:.+]] = arith.mulf %[[C]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @number_absorbs_a_power_of_two {
  %number = arith.constant dense<3.0> : tensor<f64>
  %number2 = arith.constant dense<2.0> : tensor<f64>
  %a = ppl.input "a" : tensor<f64>
  %mul = arith.mulf %number2, %a : tensor<f64>
  %mul2 = arith.mulf %number, %mul : tensor<f64>
  ppl.output "r" %mul2 : tensor<f64>
}

// 0 * a => itself, since 0 inf is not 0
// CHECK-LABEL: @times_zero_stays
// CHECK:       %[[C:.+]] = arith.constant dense<0.000000e+00>
// CHECK:       %[[R:.+]] = arith.mulf %[[C]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @times_zero_stays {
  %number = arith.constant dense<0.0> : tensor<f64>
  %a = ppl.input "a" : tensor<f64>
  %mul = arith.mulf %number, %a : tensor<f64>
  ppl.output "r" %mul : tensor<f64>
}

// a / 4 => 0.25 a
// CHECK-LABEL: @divide_by_a_power_of_two
// CHECK:       %[[C:.+]] = arith.constant dense<2.500000e-01>
// CHECK:       %[[R:.+]] = arith.mulf %[[C]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @divide_by_a_power_of_two {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<4.0> : tensor<f64>
  %div = arith.divf %a, %number : tensor<f64>
  ppl.output "r" %div : tensor<f64>
}

// a / 3 => itself
// CHECK-LABEL: @other_quotients_stay
// CHECK:       %[[C:.+]] = arith.constant dense<3.000000e+00>
// CHECK:       %[[R:.+]] = arith.divf %a, %[[C]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @other_quotients_stay {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<3.0> : tensor<f64>
  %div = arith.divf %a, %number : tensor<f64>
  ppl.output "r" %div : tensor<f64>
}

// -(-a / c) => a / c
// CHECK-LABEL: @sign_leaves_a_quotient
// CHECK:       %[[R:.+]] = arith.divf %a, %c
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @sign_leaves_a_quotient {
  %a = ppl.input "a" : tensor<f64>
  %neg = arith.negf %a : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %div = arith.divf %neg, %c : tensor<f64>
  %neg2 = arith.negf %div : tensor<f64>
  ppl.output "r" %neg2 : tensor<f64>
}

// mul_or_zero(0, a) => 0
// CHECK-LABEL: @mul_or_zero_by_zero
// CHECK:       %[[R:.+]] = arith.constant dense<0.000000e+00>
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @mul_or_zero_by_zero {
  %number = arith.constant dense<0.0> : tensor<f64>
  %a = ppl.input "a" : tensor<f64>
  %mul_or_zero = ppl.mul_or_zero %number, %a : tensor<f64>
  ppl.output "r" %mul_or_zero : tensor<f64>
}

// mul_or_zero(3, a) => 3 a
// CHECK-LABEL: @mul_or_zero_by_a_number
// CHECK:       %[[C:.+]] = arith.constant dense<3.000000e+00>
// CHECK:       %[[R:.+]] = arith.mulf %[[C]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @mul_or_zero_by_a_number {
  %number = arith.constant dense<3.0> : tensor<f64>
  %a = ppl.input "a" : tensor<f64>
  %mul_or_zero = ppl.mul_or_zero %number, %a : tensor<f64>
  ppl.output "r" %mul_or_zero : tensor<f64>
}

// a ** 0 => 1
// CHECK-LABEL: @power_zero
// CHECK:       %[[R:.+]] = arith.constant dense<1.000000e+00>
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @power_zero {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<0.0> : tensor<f64>
  %pow = math.powf %a, %number : tensor<f64>
  ppl.output "r" %pow : tensor<f64>
}

// a ** 1 => a
// CHECK-LABEL: @power_one
// CHECK:       ppl.output "r" %a :
ppl.model @power_one {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<1.0> : tensor<f64>
  %pow = math.powf %a, %number : tensor<f64>
  ppl.output "r" %pow : tensor<f64>
}

// a ** -1 => 1 / a
// CHECK-LABEL: @power_minus_one
// CHECK:       %[[C:.+]] = arith.constant dense<1.000000e+00>
// CHECK:       %[[R:.+]] = arith.divf %[[C]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @power_minus_one {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<-1.0> : tensor<f64>
  %pow = math.powf %a, %number : tensor<f64>
  ppl.output "r" %pow : tensor<f64>
}

// a ** 3 => (a a) a
// CHECK-LABEL: @cube
// CHECK:       %[[T:.+]] = arith.mulf %a, %a
// CHECK:       %[[R:.+]] = arith.mulf %[[T]], %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @cube {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<3.0> : tensor<f64>
  %pow = math.powf %a, %number : tensor<f64>
  ppl.output "r" %pow : tensor<f64>
}

// a ** 0.5 => sqrt(a), but inf at -inf
// CHECK-LABEL: @square_root
// CHECK:       %[[T:.+]] = math.sqrt %a
// CHECK:       %[[R:.+]] = arith.select %{{.+}}, %{{.+}}, %[[T]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @square_root {
  %a = ppl.input "a" : tensor<f64>
  %number = arith.constant dense<0.5> : tensor<f64>
  %pow = math.powf %a, %number : tensor<f64>
  ppl.output "r" %pow : tensor<f64>
}
