// RUN: ppl-opt %s --ppl-fuse-loops=width=4 | ppl-opt | FileCheck %s --implicit-check-not=loop.for

// The work before and after joins the loop, so no array has the steps.
// CHECK-LABEL: @the_plate_goes_outermost
// CHECK:       loop.for %{{.+}} < 5 {
// CHECK-NOT:   loop.local : memref<{{9|45}}xf64>
// CHECK:       loop.for %{{.+}} < 9 sequential {
// CHECK:       math.exp
// CHECK:       math.sin
ppl.model @the_plate_goes_outermost {
  %u = ppl.input "u" : tensor<5xf64>
  %w = ppl.input "w" : tensor<9x5xf64>
  %e = math.exp %w : tensor<9x5xf64>
  %r = ppl.recurrence (%c = %u : tensor<5xf64>, %x = %e : tensor<9x5xf64>) {
    %next = arith.mulf %c, %x : tensor<5xf64>
    ppl.yield next(%next : tensor<5xf64>)
  } -> tensor<9x5xf64>
  %s = math.sin %r : tensor<9x5xf64>
  %total = ppl.sum %s over [0, 1] : tensor<9x5xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// CHECK-LABEL: @work_on_numbers_keeps_a_loop_for_its_lanes
// CHECK:       loop.for %{{.+}} < 9 sequential {
// CHECK:       loop.for %{{.+}} < 9 {
// CHECK:       math.sin
ppl.model @work_on_numbers_keeps_a_loop_for_its_lanes {
  %u = ppl.input "u" : tensor<f64>
  %r = ppl.recurrence (%c = %u : tensor<f64>) {
    %next = arith.mulf %c, %c : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<9xf64>
  %s = math.sin %r : tensor<9xf64>
  ppl.output "s" %s : tensor<9xf64>
}

// Both functions of the carry are computed where they are needed, so one array is saved, not two.
// CHECK-LABEL: @the_least_is_saved_between_sweeps
// CHECK:       loop.for %{{.+}} < 5 {
// CHECK:       loop.local : memref<9xf64>
// CHECK-NOT:   loop.local : memref<9xf64>
// CHECK:       loop.for %{{.+}} < 9 sequential {
// CHECK:       loop.for %{{.+}} < 9 sequential backwards {
// CHECK-DAG:   math.sin
// CHECK-DAG:   math.cos
ppl.model @the_least_is_saved_between_sweeps {
  %u = ppl.input "u" : tensor<5xf64>
  %r = ppl.recurrence (%c = %u : tensor<5xf64>) {
    %next = arith.mulf %c, %c : tensor<5xf64>
    ppl.yield next(%next : tensor<5xf64>)
  } -> tensor<9x5xf64>
  %sin = math.sin %r : tensor<9x5xf64>
  %cos = math.cos %r : tensor<9x5xf64>
  %back = ppl.recurrence backwards (%c = %u : tensor<5xf64>, %a = %sin : tensor<9x5xf64>, %b = %cos : tensor<9x5xf64>) {
    %scaled = arith.mulf %c, %a : tensor<5xf64>
    %next = arith.addf %scaled, %b : tensor<5xf64>
    ppl.yield next(%next : tensor<5xf64>)
  } -> tensor<9x5xf64>
  %total = ppl.sum %back over [0, 1] : tensor<9x5xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// A step stores one element, and the window starts one place earlier each time.
// CHECK-LABEL: @a_window_is_a_delay_line
// CHECK:       %[[LINE:.+]] = loop.local : memref<12xf64>
// CHECK:       loop.for %[[K:.+]] < 3 {
// CHECK:       loop.store %{{.+}}, %[[LINE]][9 + 1 * %[[K]]]
// CHECK:       loop.for %[[T:.+]] < 9 sequential {
// CHECK:       loop.load %[[LINE]][11 + -1 * %[[T]]]
// CHECK:       loop.store %{{.+}}, %[[LINE]][8 + -1 * %[[T]]]
// CHECK:       loop.for %{{.+}} < 9 {
// CHECK:       loop.for %{{.+}} < 3 {
ppl.model @a_window_is_a_delay_line {
  %u = ppl.input "u" : tensor<3xf64>
  %r = ppl.recurrence (%c = %u : tensor<3xf64>) {
    %oldest = ppl.slice %c axis 0 from 2 length 1 : tensor<3xf64> -> tensor<1xf64>
    %fresh = math.sin %oldest : tensor<1xf64>
    %kept = ppl.slice %c axis 0 from 0 length 2 : tensor<3xf64> -> tensor<2xf64>
    %next = ppl.assemble %fresh, %kept axis 0 at 0, 1 : tensor<1xf64>, tensor<2xf64> -> tensor<3xf64>
    ppl.yield next(%next : tensor<3xf64>)
  } -> tensor<9x3xf64>
  ppl.output "r" %r : tensor<9x3xf64>
}

// A step touches one of the 50 elements, and there is no copy of the others.
// CHECK-LABEL: @a_few_changes_are_made_in_place
// CHECK:       loop.for %{{.+}} < 50 {
// CHECK:       loop.store %{{.+}}, %[[CARRY:[0-9]+]][
// CHECK:       loop.for %{{.+}} < 9 sequential {
// CHECK:       %[[OLD:.+]] = loop.load %[[CARRY]][0 + 1 * %[[AT:.+]]]
// CHECK:       %[[NEW:.+]] = arith.addf %[[OLD]],
// CHECK:       loop.store %[[NEW]], %[[CARRY]][0 + 1 * %[[AT]]] :
// CHECK:       loop.for %{{.+}} < 9 {
ppl.model @a_few_changes_are_made_in_place {
  %u = ppl.input "u" : tensor<50xf64>
  %places = ppl.data "places" : tensor<9x1xi64>
  %r:2 = ppl.recurrence (%c = %u : tensor<50xf64>, %i = %places : tensor<9x1xi64>) {
    %old = ppl.gather %c[%i] axis 0 : tensor<50xf64>[tensor<1xi64>] -> tensor<1xf64>
    %change = math.sin %old : tensor<1xf64>
    %all = ppl.scatter_add %change[%i] axis 0 : tensor<1xf64>[tensor<1xi64>] -> tensor<50xf64>
    %next = arith.addf %c, %all : tensor<50xf64>
    ppl.yield next(%next : tensor<50xf64>) outputs(%change : tensor<1xf64>)
  } -> tensor<9x50xf64>, tensor<9x1xf64>
  ppl.output "r" %r#1 : tensor<9x1xf64>
}
