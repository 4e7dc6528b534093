// RUN: split-file %s %t
// RUN: ppl-opt %t/model.mlir --ppl-shard="plate=rows" -o %t/rows.mlir
// RUN: FileCheck %s --check-prefix=ROWS --implicit-check-not='"a"' --input-file=%t/rows.mlir
// RUN: ppl-opt %t/model.mlir --ppl-shard="plate=rows part=rest" -o %t/rest.mlir
// RUN: FileCheck %s --check-prefix=REST --implicit-check-not=Poisson --input-file=%t/rest.mlir

// ROWS: %[[N:.*]] = ppl.data "rows of rows"
// ROWS: ppl.sample "shared 0" from %{{.*}} : tensor<f64>
// ROWS-NOT: math.exp
// ROWS: ppl.plate "rows" size %[[N]]
// ROWS: ppl.sample "y" {{.*}} observed

// REST: %[[A:.*]] = ppl.sample "a"
// REST: %[[RATE:.*]] = math.exp %[[A]]
// REST: ppl.deterministic "shared 0" (%[[RATE]] :

// At a = 0, the prior is -0.9189, and the two rows are -1 and 2 log 2 - 2 - log 2 = -1.3069.
// RUN: ppl-run density %t/model.mlir --data %t/both.json --at %t/a.json | FileCheck %s --check-prefix=WHOLE
// RUN: ppl-run density %t/rest.mlir --data %t/both.json --at %t/a.json | FileCheck %s --check-prefix=PRIOR
// RUN: ppl-run density %t/rows.mlir --data %t/second.json --at %t/shared.json | FileCheck %s --check-prefix=SECOND
// WHOLE: "log_density": -3.2257
// PRIOR: "log_density": -0.9189
// SECOND: "log_density": -1.3068

// RUN: ppl-opt %t/scan.mlir --ppl-shard="plate=rows" | FileCheck %s --check-prefix=SCAN-ROWS
// RUN: ppl-opt %t/scan.mlir --ppl-shard="plate=rows part=rest" | FileCheck %s --check-prefix=SCAN-REST

// The rows need no carry of the walk, and take its steps as a site in the scan.
// SCAN-ROWS: ppl.scan %{{[^ ]*}} < 3 {
// SCAN-ROWS: ppl.sample "shared 0"
// SCAN-ROWS: ppl.sample "y"

// SCAN-REST: %[[STEPS:.*]] = ppl.scan {{.*}} carrying
// SCAN-REST: ppl.sample "walk"
// SCAN-REST-NOT: ppl.sample
// SCAN-REST: ppl.deterministic "shared 0" (%[[STEPS]] : tensor<3xf64>)

//--- both.json
{"x": [1.0, 2.0], "y": [0, 2], "rows of rows": 2}
//--- second.json
{"x": [2.0], "y": [2], "rows of rows": 1}
//--- a.json
{"a": 0}
//--- shared.json
{"shared 0": 1}

//--- model.mlir
ppl.model @counts {
  %x = ppl.data "x" : tensor<?xf64>
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %unit = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %a = ppl.sample "a" from %unit : tensor<f64>
  %rate = math.exp %a : tensor<f64>
  %rates = ppl.broadcast %rate sizes(%n) : tensor<f64> -> tensor<?xf64>
  %mean = arith.mulf %rates, %x : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  %d = ppl.dist Poisson(rate = %mean : tensor<?xf64>)
  %seen = ppl.sample "y" from %d in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
}

//--- scan.mlir
ppl.model @panel {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  %zero = arith.constant dense<0.0> : tensor<f64>
  ppl.scan %t < 3 carrying(%before = %zero : tensor<f64>) {
    %step = ppl.dist Normal(loc = %before : tensor<f64>, scale = 1.0)
    %walk = ppl.sample "walk" from %step : tensor<f64>
    %d = ppl.dist Normal(loc = %walk : tensor<f64>, scale = 1.0)
    %seen = ppl.sample "y" from %d in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
    ppl.yield next(%walk : tensor<f64>)
  }
}
