// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// CHECK-LABEL: @rows_then_columns_are_one_gather
// CHECK:       %[[FLAT:.+]] = ppl.reshape %table : tensor<3x5xf64> -> tensor<1x15xf64>
// CHECK:       %[[R:.+]] = ppl.gather %[[FLAT]]
// CHECK-NEXT:  ppl.output "r" %[[R]]
ppl.model @rows_then_columns_are_one_gather {
  %table = ppl.input "table" : tensor<3x5xf64>
  %i = ppl.data "i" : tensor<4x1xi64>
  %j = ppl.data "j" : tensor<4x1xi64>
  %rows = ppl.gather %table[%i] axis 0 : tensor<3x5xf64>[tensor<4x1xi64>] -> tensor<4x5xf64>
  %r = ppl.gather %rows[%j] axis 1 : tensor<4x5xf64>[tensor<4x1xi64>] -> tensor<4x1xf64>
  ppl.output "r" %r : tensor<4x1xf64>
}

// CHECK-LABEL: @slice_of_one_part_is_a_view
// CHECK-NOT:   ppl.assemble
// CHECK:       ppl.slice %b axis 0 from 1 length 2
ppl.model @slice_of_one_part_is_a_view {
  %a = ppl.input "a" : tensor<2xf64>
  %b = ppl.input "b" : tensor<3xf64>
  %both = ppl.assemble %a, %b axis 0 at 0, 2 : tensor<2xf64>, tensor<3xf64> -> tensor<5xf64>
  %r = ppl.slice %both axis 0 from 3 length 2 : tensor<5xf64> -> tensor<2xf64>
  ppl.output "r" %r : tensor<2xf64>
}

// CHECK-LABEL: @padded_parts_are_joined
// CHECK:       %[[R:.+]] = ppl.assemble %a, %b axis 0 at 0, 2
// CHECK-NEXT:  ppl.output "r" %[[R]]
ppl.model @padded_parts_are_joined {
  %a = ppl.input "a" : tensor<2xf64>
  %b = ppl.input "b" : tensor<3xf64>
  %front = ppl.assemble %a axis 0 at 0 : tensor<2xf64> -> tensor<5xf64>
  %back = ppl.assemble %b axis 0 at 2 : tensor<3xf64> -> tensor<5xf64>
  %r = arith.addf %back, %front : tensor<5xf64>
  ppl.output "r" %r : tensor<5xf64>
}

// CHECK-LABEL: @a_step_writes_each_element_once
// CHECK:       ppl.recurrence
// CHECK-NOT:   ppl.assemble
// CHECK:       arith.addf {{.*}} : tensor<1xf64>
// CHECK-NOT:   ppl.assemble
// CHECK:       %[[NEXT:.+]] = ppl.assemble {{.*}} axis 0 at 0, 1, 2 :
// CHECK-NEXT:  ppl.yield next(%[[NEXT]]
ppl.model @a_step_writes_each_element_once {
  %u = ppl.input "u" : tensor<3xf64>
  %r = ppl.recurrence (%c = %u : tensor<3xf64>) {
    %old = ppl.slice %c axis 0 from 1 length 2 : tensor<3xf64> -> tensor<2xf64>
    %fresh = math.sin %old : tensor<2xf64>
    %inner = ppl.assemble %fresh axis 0 at 1 : tensor<2xf64> -> tensor<3xf64>
    %next = ppl.assemble %old, %inner axis 0 at 0, 0 : tensor<2xf64>, tensor<3xf64> -> tensor<3xf64>
    ppl.yield next(%next : tensor<3xf64>)
  } -> tensor<9x3xf64>
  ppl.output "r" %r : tensor<9x3xf64>
}

// CHECK-LABEL: @neighbours_move_as_one
// CHECK:       %[[KEPT:.+]] = ppl.slice %{{.+}} axis 0 from 0 length 2
// CHECK:       %[[NEXT:.+]] = ppl.assemble %{{.+}}, %[[KEPT]] axis 0 at 0, 1 :
// CHECK-NEXT:  ppl.yield next(%[[NEXT]]
ppl.model @neighbours_move_as_one {
  %u = ppl.input "u" : tensor<3xf64>
  %r = ppl.recurrence (%c = %u : tensor<3xf64>) {
    %one = ppl.slice %c axis 0 from 0 length 1 : tensor<3xf64> -> tensor<1xf64>
    %two = ppl.slice %c axis 0 from 1 length 1 : tensor<3xf64> -> tensor<1xf64>
    %three = ppl.slice %c axis 0 from 2 length 1 : tensor<3xf64> -> tensor<1xf64>
    %fresh = math.sin %three : tensor<1xf64>
    %next = ppl.assemble %fresh, %one, %two axis 0 at 0, 1, 2 : tensor<1xf64>, tensor<1xf64>, tensor<1xf64> -> tensor<3xf64>
    ppl.yield next(%next : tensor<3xf64>)
  } -> tensor<9x3xf64>
  ppl.output "r" %r : tensor<9x3xf64>
}
