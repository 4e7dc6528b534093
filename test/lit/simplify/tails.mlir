// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// log(1 - erfc(a) / 2) => log_ndtr(sqrt(2) a)
// CHECK-LABEL: @complement_of_a_probit
// CHECK-NOT:   math.erfc
// CHECK:       %[[R:.+]] = ppl.log_ndtr
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @complement_of_a_probit {
  %a = ppl.input "a" : tensor<f64>
  %half = arith.constant dense<-0.5> : tensor<f64>
  %erfc = math.erfc %a : tensor<f64>
  %p = arith.mulf %half, %erfc : tensor<f64>
  %log = math.log1p %p : tensor<f64>
  ppl.output "r" %log : tensor<f64>
}

// log(1 - exp(a)) => log(-expm1(a)), and log(1 - (1 - exp(a))) => a
// CHECK-LABEL: @one_minus_exp
// CHECK:       math.expm1 %a
// CHECK:       ppl.output "success"
// CHECK-NEXT:  ppl.output "failure" %a :
ppl.model @one_minus_exp {
  %a = ppl.input "a" : tensor<f64>
  %one = arith.constant dense<1.0> : tensor<f64>
  %exp = math.exp %a : tensor<f64>
  %p = arith.subf %one, %exp : tensor<f64>
  %success = math.log %p : tensor<f64>
  ppl.output "success" %success : tensor<f64>
  %neg = arith.negf %p : tensor<f64>
  %failure = math.log1p %neg : tensor<f64>
  ppl.output "failure" %failure : tensor<f64>
}

// exp(a) / (1 + exp(a)) => sigmoid(a)
// CHECK-LABEL: @sigmoid_written_out
// CHECK:       %[[R:.+]] = ppl.sigmoid %a
// CHECK-NEXT:  ppl.output "r" %[[R]] :
ppl.model @sigmoid_written_out {
  %a = ppl.input "a" : tensor<f64>
  %one = arith.constant dense<1.0> : tensor<f64>
  %exp = math.exp %a : tensor<f64>
  %sum = arith.addf %one, %exp : tensor<f64>
  %p = arith.divf %exp, %sum : tensor<f64>
  ppl.output "r" %p : tensor<f64>
}
