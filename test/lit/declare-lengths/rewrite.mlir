// RUN: ppl-opt %s --split-input-file --ppl-declare-lengths=data=%S/Inputs/data.json | FileCheck %s

// CHECK-LABEL: @equal_lengths version 1 at_bind
// CHECK:       ppl.output "ppl.length.0"
// CHECK-NOT:   ppl.output
// CHECK:       ppl.check {{.*}}"the length of axis 0 of 'y' must equal the length of axis 0 of 'x'"
// CHECK-LABEL: @equal version 1
// CHECK-SAME:  ppl.typical = array<i64: 256, 256>
// CHECK:       %[[N:.+]] = ppl.data "ppl.length.0" : tensor<i64>
// CHECK:       ppl.data "x" sizes(%[[N]]) : tensor<?xf64>
// CHECK:       ppl.data "y" sizes(%[[N]]) : tensor<?xf64>
ppl.model @equal {
  %x = ppl.data "x" : tensor<?xf64>
  %y = ppl.data "y" : tensor<?xf64>
  %sum = arith.addf %x, %y : tensor<?xf64>
  ppl.factor "f" (%sum : tensor<?xf64>)
}

// -----

// CHECK-LABEL: @offset_lengths
// CHECK:       ppl.check {{.*}}"the length of axis 0 of 'steps' must fit the length of axis 0 of 'x'"
// CHECK:       ppl.check {{.*}}"the data must be long enough
// CHECK-LABEL: @offset version 1
// CHECK:       %[[N:.+]] = ppl.data "ppl.length.0"
// CHECK:       %[[LESS:.+]] = arith.addi %[[N]], %{{.+}}
// CHECK:       ppl.data "steps" sizes(%[[LESS]])
ppl.model @offset {
  %x = ppl.data "x" : tensor<?xf64>
  %steps = ppl.data "steps" : tensor<?xf64>
  %n = ppl.size %x[0] : tensor<?xf64>
  %one = arith.constant dense<1> : tensor<i64>
  %rest = arith.subi %n, %one : tensor<i64>
  %tail = ppl.slice %x axis 0 from 1 length %rest : tensor<?xf64> -> tensor<?xf64>
  %sum = arith.addf %tail, %steps : tensor<?xf64>
  ppl.factor "f" (%sum : tensor<?xf64>)
}

// -----

// CHECK-LABEL: @products_lengths
// CHECK:       ppl.check {{.*}}"'n' must be 4"
// CHECK-LABEL: @products version 1
// CHECK-SAME:  "'n' must stay 4, since it must fit another size
ppl.model @products {
  %m = ppl.data "m" : tensor<?x?xf64>
  %n = ppl.data "n" : tensor<i64>
  %square = arith.muli %n, %n : tensor<i64>
  %rows = ppl.size %m[0] : tensor<?x?xf64>
  %twice = arith.addi %rows, %rows : tensor<i64>
  %columns = ppl.size %m[1] : tensor<?x?xf64>
  %u = ppl.input "u" sizes(%twice, %columns) : tensor<?x?xf64>
  %flat = ppl.reshape %u sizes(%square) : tensor<?x?xf64> -> tensor<?xf64>
  ppl.factor "f" (%flat : tensor<?xf64>)
}
