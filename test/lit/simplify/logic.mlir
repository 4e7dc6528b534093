// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// (True & p) | False => p
// CHECK-LABEL: @neutral
// CHECK:       ppl.output "r" %p :
ppl.model @neutral {
  %true = arith.constant dense<true> : tensor<i1>
  %p = ppl.input "p" : tensor<i1>
  %and = arith.andi %true, %p : tensor<i1>
  %false = arith.constant dense<false> : tensor<i1>
  %or = arith.ori %and, %false : tensor<i1>
  ppl.output "r" %or : tensor<i1>
}

// p & False => False
// CHECK-LABEL: @absorbing
// CHECK:       %[[R:.+]] = arith.constant dense<false>
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @absorbing {
  %p = ppl.input "p" : tensor<i1>
  %false = arith.constant dense<false> : tensor<i1>
  %and = arith.andi %p, %false : tensor<i1>
  ppl.output "r" %and : tensor<i1>
}

// p | p => p
// CHECK-LABEL: @idempotent
// CHECK:       ppl.output "r" %p :
ppl.model @idempotent {
  %p = ppl.input "p" : tensor<i1>
  %or = arith.ori %p, %p : tensor<i1>
  ppl.output "r" %or : tensor<i1>
}

// ((p ^ True) ^ True) ^ False => p
// CHECK-LABEL: @double_negation
// CHECK:       ppl.output "r" %p :
ppl.model @double_negation {
  %p = ppl.input "p" : tensor<i1>
  %true = arith.constant dense<true> : tensor<i1>
  %xor = arith.xori %p, %true : tensor<i1>
  %true2 = arith.constant dense<true> : tensor<i1>
  %xor2 = arith.xori %xor, %true2 : tensor<i1>
  %false = arith.constant dense<false> : tensor<i1>
  %xor3 = arith.xori %xor2, %false : tensor<i1>
  ppl.output "r" %xor3 : tensor<i1>
}

// p | (p ^ True) => True
// CHECK-LABEL: @excluded_middle
// CHECK:       %[[R:.+]] = arith.constant dense<true>
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @excluded_middle {
  %p = ppl.input "p" : tensor<i1>
  %true = arith.constant dense<true> : tensor<i1>
  %xor = arith.xori %p, %true : tensor<i1>
  %or = arith.ori %p, %xor : tensor<i1>
  ppl.output "r" %or : tensor<i1>
}

// select(False, a, c) => c
// CHECK-LABEL: @known_condition
// CHECK:       ppl.output "r" %c :
ppl.model @known_condition {
  %false = arith.constant dense<false> : tensor<i1>
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %select = arith.select %false, %a, %c : tensor<i1>, tensor<f64>
  ppl.output "r" %select : tensor<f64>
}

// select(p, a, a) => a
// CHECK-LABEL: @equal_branches
// CHECK:       ppl.output "r" %a :
ppl.model @equal_branches {
  %p = ppl.input "p" : tensor<i1>
  %a = ppl.input "a" : tensor<f64>
  %select = arith.select %p, %a, %a : tensor<i1>, tensor<f64>
  ppl.output "r" %select : tensor<f64>
}

// select(p, select(p, a, c), d) => select(p, a, d)
// CHECK-LABEL: @one_condition_twice
// CHECK:       %[[R:.+]] = arith.select %p, %a, %d
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @one_condition_twice {
  %p = ppl.input "p" : tensor<i1>
  %a = ppl.input "a" : tensor<f64>
  %c = ppl.input "c" : tensor<f64>
  %select = arith.select %p, %a, %c : tensor<i1>, tensor<f64>
  %d = ppl.input "d" : tensor<f64>
  %select2 = arith.select %p, %select, %d : tensor<i1>, tensor<f64>
  ppl.output "r" %select2 : tensor<f64>
}

// 0 < int(p) => p
// CHECK-LABEL: @positive_flag
// CHECK:       ppl.output "r" %p :
ppl.model @positive_flag {
  %p = ppl.input "p" : tensor<i1>
  %count = arith.extui %p : tensor<i1> to tensor<i64>
  %zero = arith.constant dense<0> : tensor<i64>
  %any = arith.cmpi slt, %zero, %count : tensor<i64>
  ppl.output "r" %any : tensor<i1>
}

// CHECK-LABEL: @check_that_always_holds
// CHECK-NOT:   ppl.check
ppl.model @check_that_always_holds {
  %s = ppl.data "s" : tensor<f64>
  %b = ppl.data "b" : tensor<3xi1>
  %true = arith.constant dense<true> : tensor<3xi1>
  %holds = arith.ori %b, %true : tensor<3xi1>
  %count = arith.extui %holds : tensor<3xi1> to tensor<3xi64>
  %total = ppl.max %count over [0] : tensor<3xi64> -> tensor<i64>
  %zero = arith.constant dense<0> : tensor<i64>
  %any = arith.cmpi slt, %zero, %total : tensor<i64>
  ppl.check value "some must hold" %any : tensor<i1> of %s : tensor<f64>
}

// any([true, a < b]) => true
// CHECK-LABEL: @true_whatever_the_rest_is
// CHECK:       %[[R:.+]] = arith.constant dense<true>
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @true_whatever_the_rest_is {
  %a = ppl.input "a" : tensor<1xf64>
  %b = ppl.input "b" : tensor<1xf64>
  %zero = arith.constant dense<0> : tensor<i64>
  %one = arith.constant dense<1> : tensor<1xi64>
  %less = arith.cmpf olt, %a, %b : tensor<1xf64>
  %count = arith.extui %less : tensor<1xi1> to tensor<1xi64>
  %both = ppl.assemble %one, %count axis 0 at 0, 1 : tensor<1xi64>, tensor<1xi64> -> tensor<2xi64>
  %most = ppl.max %both over [0] : tensor<2xi64> -> tensor<i64>
  %any = arith.cmpi slt, %zero, %most : tensor<i64>
  ppl.output "r" %any : tensor<i1>
}
