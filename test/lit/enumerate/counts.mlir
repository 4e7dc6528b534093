// The sum over a count is a polynomial, and no loop runs over its table.
// RUN: ppl-opt %s --ppl-compile=until=function --ppl-simplify | FileCheck %s --check-prefix=SERIES
// RUN: ppl-opt %s --ppl-compile=until=loops | FileCheck %s --check-prefix=HORNER
// SERIES: ppl.kernel "log_power_series"
// HORNER: "horner"

// With x = 0 the 16 counts weigh 2⁻ⁿ / 16, and a standard normal adds -log(2π) / 2.
// RUN: echo '{"x": 0}' > %t.json
// RUN: ppl-run density %s --at %t.json | FileCheck %s --check-prefix=DENSITY
// DENSITY: "log_density": -2.9983953337899
ppl.model @unseen {
  %unit = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %unit : tensor<f64>
  %even = arith.constant dense<1.0> : tensor<16xf64>
  %counts = ppl.dist Categorical(probs = %even : tensor<16xf64>)
  %n = ppl.sample "n" from %counts enumerate : tensor<i64>
  %trials = arith.sitofp %n : tensor<i64> to tensor<f64>
  %seen = ppl.dist Binomial(total_count = %trials : tensor<f64>, logits = %x : tensor<f64>)
  %none = arith.constant dense<0.0> : tensor<f64>
  %y = ppl.sample "y" from %seen observed(%none : tensor<f64>) : tensor<f64>
}
