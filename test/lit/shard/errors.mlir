// RUN: ppl-opt %s --ppl-shard="plate=rows" --split-input-file --verify-diagnostics
// RUN: not ppl-opt %examples/mixture.mlir --ppl-shard 2>&1 | FileCheck %s --check-prefix=NO-PLATE
// RUN: not ppl-opt %examples/mixture.mlir --ppl-shard="plate=rows part=all" 2>&1 | FileCheck %s --check-prefix=PART
// RUN: not ppl-opt %examples/mixture.mlir --ppl-shard="plate=row" 2>&1 | FileCheck %s --check-prefix=NAME
// NO-PLATE: --ppl-shard needs plate=NAME
// PART: --ppl-shard needs part=rows or part=rest
// NAME: the model has no plate 'row'; did you mean 'rows'?

ppl.model @sum {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  // expected-error @below {{this combines several rows}}
  %total = ppl.sum %y over [0] : tensor<?xf64> -> tensor<f64>
  %d = ppl.dist Normal(loc = %total : tensor<f64>, scale = 1.0)
  %seen = ppl.sample "y" from %d in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
}

// -----

ppl.model @running {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  %unit = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %unit in %rows : tensor<?xf64>
  // expected-error @below {{this combines several rows}}
  %walk = ppl.cumsum %z axis 0 : tensor<?xf64> -> tensor<?xf64>
  %d = ppl.dist Normal(loc = %walk : tensor<?xf64>, scale = 1.0)
  %seen = ppl.sample "y" from %d in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
}

// -----

ppl.model @position {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  // expected-error @below {{this depends on the position of a row}}
  %i = ppl.iota sizes(%n) : tensor<?xi64>
  %t = arith.sitofp %i : tensor<?xi64> to tensor<?xf64>
  %d = ppl.dist Normal(loc = %t : tensor<?xf64>, scale = 1.0)
  %seen = ppl.sample "y" from %d in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
}

// -----

ppl.model @count {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  // expected-error @below {{this uses the number of rows}}
  %count = arith.sitofp %n : tensor<i64> to tensor<f64>
  %d = ppl.dist Normal(loc = %count : tensor<f64>, scale = 1.0)
  %seen = ppl.sample "y" from %d in %rows observed(%y : tensor<?xf64>) : tensor<?xf64>
}

// -----

ppl.model @assumed {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  // expected-error @below {{this uses the number of rows}}
  ppl.assume %n : tensor<i64> is dense<8> : tensor<i64>
  ppl.factor "f" (%y : tensor<?xf64>) in %rows
}

// -----

ppl.model @steps {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  ppl.factor "f" (%y : tensor<?xf64>) in %rows
  // expected-error @below {{this combines several rows}}
  ppl.scan %t < %n {
    ppl.yield
  }
}

// -----

ppl.model @bounds {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  %d = ppl.dist Uniform(low = 0.0, high = %y : tensor<?xf64>)
  // expected-error @below {{the bounds of this latent read the rows}}
  %z = ppl.sample "z" from %d in %rows : tensor<?xf64>
}

// -----

ppl.model @fixed {
  // expected-error @below {{its size is not that of an axis of the data}}
  %rows = ppl.plate "rows" size 8 dim -1
  %y = ppl.data "y" : tensor<8xf64>
  ppl.factor "f" (%y : tensor<8xf64>) in %rows
}

// -----

ppl.model @sequential {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  // expected-error @below {{it is a sequential loop}}
  %rows = ppl.plate "rows" size %n iteration 1
  ppl.factor "f" (%y : tensor<?xf64>) in %rows
}

// -----

ppl.model @paired {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  %rows = ppl.plate "rows" size %n dim -1
  ppl.factor "f" (%y : tensor<?xf64>) in %rows
  %eight = ppl.plate "eight" size 8 dim -1
  // expected-error @below {{its rows are paired here with an axis of a fixed size}}
  ppl.factor "g" (%y : tensor<?xf64>) in %eight
}

// -----

ppl.model @square {
  %y = ppl.data "y" : tensor<?xf64>
  %n = ppl.size %y[0] : tensor<?xf64>
  // expected-error @below {{'pairs' has its rows along two axes}}
  %rows = ppl.plate "rows" size %n dim -1
  %columns = ppl.plate "columns" size %n dim -2
  %pairs = ppl.data "pairs" : tensor<?x?xf64>
  ppl.factor "f" (%pairs : tensor<?x?xf64>) in %rows, %columns
}

// -----

ppl.model @no_rows {
  %n = ppl.data "N" : tensor<i64>
  // expected-error @below {{no entry of the data has an element for each of its rows}}
  %rows = ppl.plate "rows" size %n dim -1
  %unit = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %z = ppl.sample "z" from %unit in %rows : tensor<?xf64>
}

// -----

ppl.model @states {
  %y = ppl.data "y" : tensor<?x2xf64>
  %n = ppl.size %y[0] : tensor<?x2xf64>
  %rows = ppl.plate "rows" size %n dim -2
  %items = ppl.plate "items" size 2 dim -1
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin in %items enumerate : tensor<2xf64>
  %d = ppl.dist Normal(loc = %z : tensor<2xf64>, scale = 1.0)
  // expected-error @below {{this reads a site that is summed out in another plate}}
  %seen = ppl.sample "y" from %d in %rows, %items observed(%y : tensor<?x2xf64>) : tensor<?x2xf64>
}
