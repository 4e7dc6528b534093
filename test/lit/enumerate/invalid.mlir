// RUN: ppl-opt %s --ppl-enumerate --split-input-file --verify-diagnostics

ppl.model @m {
  %counts = ppl.dist Poisson(rate = 1.0)
  // expected-error @+1 {{site 'k': the site is marked to be summed out, which needs a finite support}}
  %k = ppl.sample "k" from %counts enumerate : tensor<f64>
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %rows = ppl.plate "rows" size 3 dim -1
  %z = ppl.sample "z" from %coin in %rows enumerate : tensor<3xf64>
  // expected-error @+1 {{site 'z': this sum mixes the elements of the enumerated site along plate 'rows'}}
  %total = ppl.sum %z over [0] : tensor<3xf64> -> tensor<f64>
  ppl.factor "f" (%total : tensor<f64>)
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %rows = ppl.plate "rows" size 3 dim -1
  %z = ppl.sample "z" from %coin in %rows enumerate : tensor<3xf64>
  %others = ppl.plate "others" size 3 dim -1
  // expected-error @+1 {{site 'f': the site depends on the enumerated site 'z', but not element by element in its plate 'rows'}}
  ppl.factor "f" (%z : tensor<3xf64>) in %others
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin enumerate : tensor<f64>
  %wide = ppl.broadcast %z : tensor<f64> -> tensor<3xf64>
  // expected-error @+1 {{site 'f': the site takes part in enumeration and has the batch shape [3], whose dim -1 belongs to no plate}}
  ppl.factor "f" (%wide : tensor<3xf64>)
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %rows = ppl.plate "rows" size 3 dim -1
  %z = ppl.sample "z" from %coin in %rows enumerate : tensor<3xf64>
  %columns = ppl.plate "columns" size 2 dim -2
  %w = ppl.sample "w" from %coin in %columns enumerate : tensor<2x1xf64>
  %a = ppl.broadcast %z : tensor<3xf64> -> tensor<2x3xf64>
  %b = ppl.broadcast %w : tensor<2x1xf64> -> tensor<2x3xf64>
  %ab = arith.mulf %a, %b : tensor<2x3xf64>
  // expected-error @+1 {{site 'f': the site ties together the enumerated sites 'w' in 'columns', 'z' in 'rows'}}
  ppl.factor "f" (%ab : tensor<2x3xf64>) in %rows, %columns
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin enumerate : tensor<f64>
  %two = arith.constant dense<2.0> : tensor<f64>
  // expected-error @+1 {{site 'f': the site is summed together with 'z', but has another scale}}
  ppl.factor "f" (%z : tensor<f64>) scale(%two : tensor<f64>)
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %rows = ppl.plate "rows" size 3 dim -1
  %each = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf64>
  // expected-error @+1 {{so it must be one number, but its shape is [3]}}
  %z = ppl.sample "z" from %coin in %rows enumerate scale(%each : tensor<3xf64>) : tensor<3xf64>
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %rows = ppl.plate "rows" size 200000000 dim -1
  // expected-error @+1 {{the enumerated sites 'z' needs a table of 4e+08 elements, and the limit is 268435456}}
  %z = ppl.sample "z" from %coin in %rows enumerate : tensor<200000000xf64>
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin enumerate : tensor<f64>
  %below = ppl.dist Uniform(low = -1.0, high = %z : tensor<f64>)
  // expected-error @+1 {{site 'x': the support of the site depends on an enumerated site}}
  %x = ppl.sample "x" from %below : tensor<f64>
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin enumerate : tensor<f64>
  %counts = ppl.dist Poisson(rate = %z : tensor<f64>)
  // expected-error @+1 {{site 'k': the site depends on an enumerated one, and is neither continuous nor enumerated}}
  %k = ppl.sample "k" from %counts : tensor<f64>
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  // expected-error @+1 {{site 'z': a site of a guide cannot be summed out}}
  %z = ppl.sample "z" from %coin enumerate subtracted : tensor<f64>
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %zero = arith.constant dense<0.0> : tensor<f64>
  // expected-error @+1 {{a carry of the scan depends both on an enumerated site and on itself}}
  ppl.scan %t < 5 carrying(%count = %zero : tensor<f64>) {
    %z = ppl.sample "z" from %coin enumerate : tensor<f64>
    %more = arith.addf %count, %z : tensor<f64>
    ppl.yield next(%more : tensor<f64>)
  }
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  // expected-error @+1 {{of the states that a scan has enumerated, only the last can be used after it}}
  %all = ppl.scan %t < 5 {
    %z = ppl.sample "z" from %coin enumerate : tensor<f64>
    ppl.yield outputs(%z : tensor<f64>)
  } -> tensor<5xf64>
  %total = ppl.sum %all over [0] : tensor<5xf64> -> tensor<f64>
  ppl.factor "f" (%total : tensor<f64>)
}

// -----

ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %zero = arith.constant dense<0.0> : tensor<f64>
  ppl.scan %i < 5 carrying(%end = %zero : tensor<f64>) {
    ppl.factor "f" (%end : tensor<f64>)
    // expected-error @+1 {{a scan carries on the states that a scan inside it has enumerated}}
    %all = ppl.scan %t < 5 {
      %z = ppl.sample "z" from %coin enumerate : tensor<f64>
      ppl.yield outputs(%z : tensor<f64>)
    } -> tensor<5xf64>
    %tail = ppl.slice %all axis 0 from 4 length 1 : tensor<5xf64> -> tensor<1xf64>
    %last = ppl.reshape %tail : tensor<1xf64> -> tensor<f64>
    ppl.yield next(%last : tensor<f64>)
  }
}

// -----

// expected-error @+1 {{only sites and checks can depend on a site that is summed out}}
ppl.model @m {
  %coin = ppl.dist Bernoulli(probs = 0.5)
  %z = ppl.sample "z" from %coin enumerate : tensor<f64>
  ppl.output "z" %z : tensor<f64>
}
