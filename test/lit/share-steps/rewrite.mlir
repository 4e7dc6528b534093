// RUN: ppl-opt %s --ppl-share-steps | ppl-opt | FileCheck %s

// CHECK-LABEL: @a_copy_becomes_an_output
// CHECK:       %[[R:.+]]:2 = ppl.recurrence
// CHECK:       %[[E:.+]] = math.exp
// CHECK:       ppl.yield next(%{{.+}} : tensor<5xf64>) outputs(%[[E]] : tensor<5xf64>)
// CHECK-NOT:   math.exp
// CHECK:       ppl.output "e" %[[R]]#1
ppl.model @a_copy_becomes_an_output {
  %u = ppl.input "u" : tensor<5xf64>
  %r = ppl.recurrence (%c = %u : tensor<5xf64>) {
    %e = math.exp %c : tensor<5xf64>
    %next = arith.subf %c, %e : tensor<5xf64>
    ppl.yield next(%next : tensor<5xf64>)
  } -> tensor<9x5xf64>
  %again = math.exp %r : tensor<9x5xf64>
  ppl.output "e" %again : tensor<9x5xf64>
}

// CHECK-LABEL: @one_product_is_cheaper_than_a_store
// CHECK-NOT:   outputs
// CHECK:       arith.mulf %{{.+}} : tensor<9x5xf64>
ppl.model @one_product_is_cheaper_than_a_store {
  %u = ppl.input "u" : tensor<5xf64>
  %r = ppl.recurrence (%c = %u : tensor<5xf64>) {
    %square = arith.mulf %c, %c : tensor<5xf64>
    %next = math.sin %square : tensor<5xf64>
    ppl.yield next(%next : tensor<5xf64>)
  } -> tensor<9x5xf64>
  %again = arith.mulf %r, %r : tensor<9x5xf64>
  ppl.output "square" %again : tensor<9x5xf64>
}

// The copy runs in lanes, and the loop does not.
// CHECK-LABEL: @a_loop_on_numbers_shares_nothing
// CHECK-NOT:   outputs
// CHECK:       math.exp %{{.+}} : tensor<9xf64>
ppl.model @a_loop_on_numbers_shares_nothing {
  %u = ppl.input "u" : tensor<f64>
  %r = ppl.recurrence (%c = %u : tensor<f64>) {
    %e = math.exp %c : tensor<f64>
    %next = arith.subf %c, %e : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  %again = math.exp %r : tensor<9xf64>
  ppl.output "e" %again : tensor<9xf64>
}
