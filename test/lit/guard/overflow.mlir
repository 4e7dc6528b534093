// RUN: ppl-opt %s --ppl-guard | FileCheck %s

// A product that may wrap round is computed in reals too, and a cast takes the one that is right.
// CHECK-LABEL: @cast
// CHECK-DAG:   arith.muli
// CHECK-DAG:   %[[REAL:.+]] = arith.mulf
// CHECK:       %[[R:.+]] = arith.select %{{.+}}, %{{.+}}, %[[REAL]]
// CHECK:       ppl.output "r" %[[R]]
ppl.model @cast {
  %n = ppl.input "n" : tensor<i64>
  %square = arith.muli %n, %n : tensor<i64>
  %real = arith.sitofp %square : tensor<i64> to tensor<f64>
  ppl.output "r" %real : tensor<f64>
}

// One that must stay an integer is a failure if it does not fit.
// CHECK-LABEL: @integer
// CHECK:       %[[IMPOSSIBLE:.+]] = arith.constant dense<0xFFF0000000000000>
// CHECK:       %[[OBJECTIVE:.+]] = arith.select %{{.+}}, %u, %[[IMPOSSIBLE]]
// CHECK:       ppl.objective %[[OBJECTIVE]]
ppl.model @integer {
  %n = ppl.input "n" : tensor<i64>
  %u = ppl.input "u" : tensor<f64>
  %square = arith.muli %n, %n : tensor<i64>
  ppl.output "r" %square : tensor<i64>
  ppl.objective %u : tensor<f64>
}

// A count cannot overflow.
// CHECK-LABEL: @count
// CHECK-NOT:   f64
ppl.model @count {
  %b = ppl.input "b" : tensor<9xi1>
  %ones = arith.extui %b : tensor<9xi1> to tensor<9xi64>
  %count = ppl.sum %ones over [0] : tensor<9xi64> -> tensor<i64>
  ppl.output "r" %count : tensor<i64>
}
