// RUN: ppl-opt %s --ppl-simplify | FileCheck %s

// CHECK-LABEL: @large_product_stays
// CHECK:       ppl.matmul
ppl.model @large_product_stays {
  %a = ppl.input "a" : tensor<24x24xf64>
  %r = ppl.matmul %a, %a : tensor<24x24xf64>, tensor<24x24xf64> -> tensor<24x24xf64>
  ppl.output "r" %r : tensor<24x24xf64>
}

// CHECK-LABEL: @product_with_a_small_matrix_is_expanded
// CHECK-NOT:   ppl.matmul
// CHECK:       ppl.sum
ppl.model @product_with_a_small_matrix_is_expanded {
  %a = ppl.data "a" : tensor<1000x16xf64>
  %b = ppl.input "b" : tensor<16x16xf64>
  %r = ppl.matmul %a, %b : tensor<1000x16xf64>, tensor<16x16xf64> -> tensor<1000x16xf64>
  ppl.output "r" %r : tensor<1000x16xf64>
}

// CHECK-LABEL: @thin_product_is_expanded
// CHECK-NOT:   ppl.matmul
// CHECK:       ppl.sum
ppl.model @thin_product_is_expanded {
  %a = ppl.data "a" : tensor<1000x100xf64>
  %b = ppl.input "b" : tensor<100x7xf64>
  %r = ppl.matmul %a, %b : tensor<1000x100xf64>, tensor<100x7xf64> -> tensor<1000x7xf64>
  ppl.output "r" %r : tensor<1000x7xf64>
}

// CHECK-LABEL:   @tiny_matrices_are_unrolled
// CHECK-NOT:     ppl.cholesky
// CHECK-COUNT-4: math.sqrt
// CHECK-NOT:     {{ppl.cholesky|ppl.solve_triangular|math.sqrt}}
// CHECK:         ppl.output
ppl.model @tiny_matrices_are_unrolled {
  %a = ppl.input "a" : tensor<50x4x4xf64>
  %b = ppl.input "b" : tensor<50x4x1xf64>
  %L = ppl.cholesky %a : tensor<50x4x4xf64> -> tensor<50x4x4xf64>
  %r = ppl.solve_triangular %L, %b : tensor<50x4x4xf64>, tensor<50x4x1xf64> -> tensor<50x4x1xf64>
  ppl.output "r" %r : tensor<50x4x1xf64>
}

// CHECK-LABEL: @larger_matrices_stay
// CHECK:       ppl.cholesky
// CHECK:       ppl.solve_triangular
ppl.model @larger_matrices_stay {
  %a = ppl.input "a" : tensor<7x7xf64>
  %L = ppl.cholesky %a : tensor<7x7xf64> -> tensor<7x7xf64>
  %r = ppl.solve_triangular %L, %a : tensor<7x7xf64>, tensor<7x7xf64> -> tensor<7x7xf64>
  ppl.output "r" %r : tensor<7x7xf64>
}
