// A chain of bits that keep their value with probability p, from 0. A bit that is set doubles the
// weight of its path. With p = 1/2 the steps are independent, and the total is (3/2)^n.
ppl.model @chain version 1 {
  %n = ppl.data "n" : tensor<i64>
  %flat = ppl.dist Uniform(low = 0.0, high = 1.0)
  %p = ppl.sample "p" from %flat : tensor<f64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %one = arith.constant dense<1.0> : tensor<f64>
  %q = arith.subf %one, %p : tensor<f64>
  ppl.scan %t < %n carrying(%before = %zero : tensor<f64>) {
    %set = arith.cmpf oeq, %before, %one : tensor<f64>
    %chance = arith.select %set, %p, %q : tensor<i1>, tensor<f64>
    %coin = ppl.dist Bernoulli(probs = %chance : tensor<f64>)
    %z = ppl.sample "z" from %coin enumerate : tensor<f64>
    %bonus = math.log1p %z : tensor<f64>
    ppl.factor "bonus" (%bonus : tensor<f64>)
    ppl.yield next(%z : tensor<f64>)
  }
}
