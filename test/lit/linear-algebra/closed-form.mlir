// A normal density and its gradient take one factorisation, one inverse and two solves of a vector.

// RUN: %python -c "print('{\"x\": ' + str([1.0] * 20) + '}')" > %t.json
// RUN: ppl-opt %s --ppl-compile="data=%t.json until=loops" | FileCheck %s --implicit-check-not=loop.call
// CHECK-DAG: loop.call {{.*}}cholesky{{[^_]}}
// CHECK-DAG: loop.call {{.*}}cholesky_inverse
// CHECK-DAG: loop.call {{.*}}solve_triangular
// CHECK-DAG: loop.call {{.*}}solve_triangular

ppl.model @normal {
  %matrix = ppl.input "matrix" : tensor<20x20xf64>
  %x = ppl.data "x" : tensor<20xf64>
  %L = ppl.cholesky %matrix : tensor<20x20xf64> -> tensor<20x20xf64>
  %d = ppl.dist MultivariateNormal(loc = 0.0, scale_tril = %L : tensor<20x20xf64>)
  %y = ppl.sample "y" from %d observed(%x : tensor<20xf64>) : tensor<20xf64>
}
