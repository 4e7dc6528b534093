// A logistic regression's value and gradient are one vector loop over the rows, with no call in it.

// RUN: %python -c "import json; print(json.dumps({'X': [[1, i, -i] for i in range(1027)], 'y': [1] * 1027}))" > %t.json

// The value's softplus and the gradient's sigmoid share the only loop over the rows.
// DEFINE: %{one-loop} = FileCheck %s --check-prefix=LOOPS --implicit-check-not="< 1027" --implicit-check-not=loop.call
// RUN: ppl-opt %s --ppl-compile="data=%t.json until=loops width=8" | %{one-loop}
// RUN: ppl-opt %s --ppl-compile="data=%t.json until=loops width=4" | %{one-loop}
// LOOPS: {{^}}    loop.for %{{.+}} < 1027 lanes
// LOOPS-DAG: {{^}}      %{{.+}} = ppl.sigmoid
// LOOPS-DAG: {{^}}      loop.store {{.+}} by log1p
// LOOPS: loop.return

// An intrinsic, which is one instruction, is no call.
// RUN: ppl-opt %s --ppl-compile="data=%t.json until=vectors width=8" | FileCheck %s
// RUN: ppl-opt %s --ppl-compile="data=%t.json until=vectors width=4" | FileCheck %s
// CHECK-NOT:   func.func
// CHECK-LABEL: func.func @logistic
// CHECK-NOT:   {{scf\.|call @|math\.(exp|log)|ppl\.}}
// CHECK:       scf.for
// CHECK-NOT:   {{scf\.|call @|math\.(exp|log)|ppl\.|arith\.(add|mul|div)f .* : f64}}
// CHECK:       math.fma {{.+}} : vector<{{[0-9]+}}xf64>
// CHECK-NOT:   {{scf\.|call @|math\.(exp|log)|ppl\.|arith\.(add|mul|div)f .* : f64}}
// The only branch is the rare one that empties the running product.
// CHECK:       llvm.intr.expect
// CHECK-NEXT:  scf.if
// CHECK-NEXT:  vector.store
// CHECK:       scf.for
// CHECK-NOT:   {{scf\.|call @|math\.(exp|log)|ppl\.|arith\.(add|mul|div)f .* : f64}}
// CHECK:       {{^}}    }{{$}}
// CHECK-NOT:   {{scf\.|call @|math\.(exp|log)|ppl\.}}
// CHECK:       scf.for
// CHECK-NOT:   {{call @|math\.(exp|log)|ppl\.}}
// CHECK:       return
// CHECK-NOT:   func.func

ppl.model @logistic version 1 {
  %X = ppl.data "X" : tensor<?x3xf64>
  %outcome = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %X[0] : tensor<?x3xf64>
  %coefficients = ppl.plate "coefficients" size 3 dim -1
  %prior = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %beta = ppl.sample "beta" from %prior in %coefficients : tensor<3xf64>
  %rows = ppl.plate "rows" size %n dim -1
  %eta = ppl.matmul %X, %beta : tensor<?x3xf64>, tensor<3xf64> -> tensor<?xf64>
  %d = ppl.dist Bernoulli(logits = %eta : tensor<?xf64>)
  %y = ppl.sample "y" from %d in %rows observed(%outcome : tensor<?xf64>) : tensor<?xf64>
}
