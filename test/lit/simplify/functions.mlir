// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// log(exp(a)) => a
// CHECK-LABEL: @log_of_exp
// CHECK:       ppl.output "r" %a :
ppl.model @log_of_exp {
  %a = ppl.input "a" : tensor<f64>
  %exp = math.exp %a : tensor<f64>
  %log = math.log %exp : tensor<f64>
  ppl.output "r" %log : tensor<f64>
}

// -log(sigmoid(-a)) => softplus(a)
// CHECK-LABEL: @log_of_sigmoid
// CHECK:       %[[R:.+]] = ppl.softplus %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @log_of_sigmoid {
  %a = ppl.input "a" : tensor<f64>
  %neg = arith.negf %a : tensor<f64>
  %sigmoid = ppl.sigmoid %neg : tensor<f64>
  %log = math.log %sigmoid : tensor<f64>
  %neg2 = arith.negf %log : tensor<f64>
  ppl.output "r" %neg2 : tensor<f64>
}

// -log1p(-sigmoid(a)) => softplus(a)
// CHECK-LABEL: @log1p_of_minus_sigmoid
// CHECK:       %[[R:.+]] = ppl.softplus %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @log1p_of_minus_sigmoid {
  %a = ppl.input "a" : tensor<f64>
  %sigmoid = ppl.sigmoid %a : tensor<f64>
  %neg = arith.negf %sigmoid : tensor<f64>
  %log1p = math.log1p %neg : tensor<f64>
  %neg2 = arith.negf %log1p : tensor<f64>
  ppl.output "r" %neg2 : tensor<f64>
}

// log1p(exp(a)) => softplus(a)
// CHECK-LABEL: @log1p_of_exp
// CHECK:       %[[R:.+]] = ppl.softplus %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @log1p_of_exp {
  %a = ppl.input "a" : tensor<f64>
  %exp = math.exp %a : tensor<f64>
  %log1p = math.log1p %exp : tensor<f64>
  ppl.output "r" %log1p : tensor<f64>
}

// absf(exp(a)) => exp(a)
// CHECK-LABEL: @abs_of_exp
// CHECK:       %[[R:.+]] = math.exp %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @abs_of_exp {
  %a = ppl.input "a" : tensor<f64>
  %exp = math.exp %a : tensor<f64>
  %absf = math.absf %exp : tensor<f64>
  ppl.output "r" %absf : tensor<f64>
}

// absf(absf(a)) => absf(a)
// CHECK-LABEL: @abs_of_abs
// CHECK:       %[[R:.+]] = math.absf %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @abs_of_abs {
  %a = ppl.input "a" : tensor<f64>
  %absf = math.absf %a : tensor<f64>
  %absf2 = math.absf %absf : tensor<f64>
  ppl.output "r" %absf2 : tensor<f64>
}

// 1 - sigmoid(a) => sigmoid(-a)
// CHECK-LABEL: @complement_of_sigmoid
// CHECK:       %[[NEG:.+]] = arith.mulf %{{.+}}, %a
// CHECK-NEXT:  %[[R:.+]] = ppl.sigmoid %[[NEG]]
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @complement_of_sigmoid {
  %a = ppl.input "a" : tensor<f64>
  %one = arith.constant dense<1.0> : tensor<f64>
  %sigmoid = ppl.sigmoid %a : tensor<f64>
  %rest = arith.subf %one, %sigmoid : tensor<f64>
  ppl.output "r" %rest : tensor<f64>
}

// log(sqrt(h)), (a / sqrt(h))², 0 < sqrt(h) => log(h) / 2, a (a / h), 0 < h
// CHECK-LABEL: @roots_cancel
// CHECK-NOT:   math.sqrt
// CHECK:       ppl.output "positive"
ppl.model @roots_cancel {
  %a = ppl.input "a" : tensor<f64>
  %b = ppl.input "b" : tensor<f64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %h = ppl.softplus %b : tensor<f64>
  %root = math.sqrt %h : tensor<f64>
  %log = math.log %root : tensor<f64>
  %z = arith.divf %a, %root : tensor<f64>
  %square = arith.mulf %z, %z : tensor<f64>
  %positive = arith.cmpf olt, %zero, %root : tensor<f64>
  ppl.output "log" %log : tensor<f64>
  ppl.output "square" %square : tensor<f64>
  ppl.output "positive" %positive : tensor<i1>
}

// CHECK-LABEL: @root_of_any_sign_keeps_its_nan
// CHECK:       math.sqrt %h
ppl.model @root_of_any_sign_keeps_its_nan {
  %a = ppl.input "a" : tensor<f64>
  %h = ppl.input "h" : tensor<f64>
  %root = math.sqrt %h : tensor<f64>
  %z = arith.divf %a, %root : tensor<f64>
  %square = arith.mulf %z, %z : tensor<f64>
  ppl.output "r" %square : tensor<f64>
}
